// Package workspace is the one file boundary. A path is first resolved, so that
// policy can judge where it really leads, and the boundary is then enforced again
// by the kernel when the file is opened.
package workspace

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/chela/chela/internal/text"
	"github.com/chela/chela/tool"
)

const maxLinks = 40

// Path is a resolved path. It need not exist.
type Path struct {
	// Real is absolute and passes through no link.
	Real string
	// Base is the workspace's real path.
	Base string
}

// Resolve finds where a caller's path leads, following every link.
func Resolve(ctx context.Context, name string) (Path, error) { return resolve(ctx, name, true) }

// ResolveEntry is Resolve, but a link at the end stands for itself.
func ResolveEntry(ctx context.Context, name string) (Path, error) { return resolve(ctx, name, false) }

func resolve(ctx context.Context, name string, followLast bool) (Path, error) {
	if strings.TrimSpace(name) == "" || strings.ContainsRune(name, 0) {
		return Path{}, tool.Errorf(tool.Invalid, "%q is not a path", name)
	}
	base, err := RealPath(tool.CallerOf(ctx).Workspace)
	if err != nil {
		return Path{}, err
	}
	if home, err := os.UserHomeDir(); err == nil && (name == "~" || strings.HasPrefix(name, "~/")) {
		name = home + name[1:]
	}
	if first, _, more := strings.Cut(name, "/"); more && slices.Contains([]string{"TMPDIR", "HOME", "PWD"}, strings.Trim(first, "${}")) && first[0] == '$' {
		return Path{}, tool.Errorf(tool.Invalid, "%s is not expanded in a path: give the real path, or use exec. For a folder of that very name, write ./%s", first, name)
	}
	from := base
	if filepath.IsAbs(name) {
		from = "/"
	}
	found, err := walk(from, name, followLast)
	return Path{Real: found, Base: base}, err
}

// RealPath resolves the links in an absolute path whose end need not exist.
func RealPath(path string) (string, error) {
	if !filepath.IsAbs(path) {
		return "", fmt.Errorf("%q is not an absolute path", path)
	}
	return walk("/", path, true)
}

// walk follows name from a real directory. Unlike filepath.EvalSymlinks it passes
// over what is missing, so it also tells where a new file or a dangling link would land.
func walk(at, name string, followLast bool) (string, error) {
	rest := name
	for links := 0; rest != ""; {
		var part string
		part, rest, _ = strings.Cut(rest, "/")
		next := filepath.Join(at, part)
		if next == at || part == ".." || rest == "" && !followLast {
			at = next
			continue
		}
		target, err := os.Readlink(next)
		if err != nil { // not a link; opening it will report anything worse
			at = next
			continue
		}
		if links++; links > maxLinks {
			return "", tool.Errorf(tool.Invalid, "%s leads through a loop of links", name)
		}
		if filepath.IsAbs(target) {
			at = "/"
		}
		rest = strings.TrimSuffix(target+"/"+rest, "/")
	}
	return at, nil
}

// Contains reports whether path is dir or lies under it. Both must be clean and absolute.
func Contains(dir, path string) bool {
	rest, ok := strings.CutPrefix(path, dir)
	return ok && (rest == "" || rest[0] == '/' || dir == "/")
}

// Inside reports whether the path is in the workspace.
func (p Path) Inside() bool { return Contains(p.Base, p.Real) }

// String gives the path as a caller would write it: relative inside the workspace.
func (p Path) String() string {
	if !p.Inside() {
		return p.Real
	}
	relative, _ := filepath.Rel(p.Base, p.Real) // both are absolute
	return relative
}

// Dir returns the path's directory.
func (p Path) Dir() Path { return Path{Real: filepath.Dir(p.Real), Base: p.Base} }

// Act declares a read or a write of the path.
func (p Path) Act(kind tool.ActKind) tool.Act { return tool.Act{Kind: kind, Target: p.Real} }

// Permit refuses a path outside the workspace unless the call declared it and policy cleared it.
func (p Path) Permit(ctx context.Context, kind tool.ActKind) error {
	if p.Inside() || tool.Cleared(ctx, kind, p.Real) {
		return nil
	}
	return tool.Errorf(tool.Denied, "%s is outside the workspace", p.Real)
}

// Root opens a directory that the path cannot escape from, and gives the path's
// name in it. The caller must have called Permit, and must close the root.
func (p Path) Root() (*os.Root, string, error) {
	dir, open := p.Base, os.OpenRoot
	if !p.Inside() {
		dir, open = filepath.Dir(p.Real), descend
	}
	root, err := open(dir)
	if err != nil {
		return nil, "", err
	}
	name, _ := filepath.Rel(dir, p.Real) // both are absolute
	return root, name, nil
}

// descend opens a real directory. From the first folder on the way that this user can write, it
// goes one step at a time, so that a link laid meanwhile cannot lead out of the folder that holds it.
func descend(dir string) (*os.Root, error) {
	at, rest := "/", strings.FieldsFunc(dir, func(r rune) bool { return r == '/' })
	for ; len(rest) > 0 && unix.Access(at, unix.W_OK) != nil; rest = rest[1:] {
		at = filepath.Join(at, rest[0])
	}
	root, err := os.OpenRoot(at)
	for ; err == nil && len(rest) > 0; rest = rest[1:] {
		parent := root
		root, err = parent.OpenRoot(rest[0])
		parent.Close()
	}
	return root, err
}

// Open opens a regular file or a directory for reading.
func (p Path) Open(ctx context.Context) (*os.File, fs.FileInfo, error) {
	if err := p.Permit(ctx, tool.ReadFile); err != nil {
		return nil, nil, err
	}
	root, name, err := p.Root()
	if err != nil {
		return nil, nil, p.Explain(err)
	}
	defer root.Close()
	// Without O_NONBLOCK, opening a FIFO would wait for a writer.
	file, err := root.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK|syscall.O_NOCTTY, 0)
	if err != nil {
		return nil, nil, p.Explain(err)
	}
	info, err := file.Stat()
	if err == nil && !info.Mode().IsRegular() && !info.IsDir() {
		err = tool.Errorf(tool.Invalid, "%s is a pipe, socket or device, not a regular file", p)
	}
	if err != nil {
		return nil, nil, errors.Join(err, file.Close())
	}
	return file, info, nil
}

// ReadFile returns a file's content, or refuses one of more than limit bytes.
func (p Path) ReadFile(ctx context.Context, limit int64) ([]byte, error) {
	file, info, err := p.Open(ctx)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return p.ReadAll(file, info.Size(), limit)
}

// ReadSmall returns a small file of settings, or "" for anything else. It is for chela's own use, and checks no boundary.
func ReadSmall(path string) string {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() || info.Size() > 1<<20 {
		return ""
	}
	content, _ := os.ReadFile(path) // unreadable is as good as empty
	return string(content)
}

// ReadAll reads the opened file, or refuses one of more than limit bytes.
func (p Path) ReadAll(file io.Reader, size, limit int64) ([]byte, error) {
	if size > limit {
		return nil, tool.Errorf(tool.TooLarge, "%s is %s, over the limit of %s", p, text.Size(size), text.Size(limit))
	}
	data := make([]byte, size)
	n, err := io.ReadFull(file, data)
	if err != nil && !errors.Is(err, io.ErrUnexpectedEOF) && !errors.Is(err, io.EOF) { // it may have just shrunk
		return nil, p.Explain(err)
	}
	return data[:n], nil
}

// Explain words an error from the file system for a model.
func (p Path) Explain(err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return tool.Errorf(tool.NotFound, "%s: %w", p, fs.ErrNotExist)
	}
	if errno, ok := errors.AsType[syscall.Errno](err); ok {
		return fmt.Errorf("%s: %w", p, errno)
	}
	return err
}

// Stat describes the path. The caller must have called Permit, unless the path is inside.
func (p Path) Stat() (fs.FileInfo, error) {
	root, name, err := p.Root()
	if err != nil {
		return nil, err
	}
	defer root.Close()
	return root.Lstat(name)
}
