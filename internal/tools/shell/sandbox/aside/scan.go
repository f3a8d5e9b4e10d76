package aside

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/chela/chela/internal/protect"
	"github.com/chela/chela/internal/tools/shell/sandbox/gitconfig"
	"github.com/chela/chela/internal/workspace"
)

const (
	// maxContent is the largest file that can be put back as it was.
	maxContent = 4 << 20
	// maxChildren is how many of the workspace's folders are searched for a repository at each command.
	maxChildren = 32
	maxLinks    = 40
	// settled is the age from which a file cannot change again without its time changing too.
	settled = 2 * time.Second
)

// item is a protected file, or a link on the way to one.
type item struct {
	mode fs.FileMode
	// content is a link's target. It is nil for a file that is too large.
	content   []byte
	gitConfig bool

	inode         uint64
	size          int64
	changed, seen time.Time
}

func (i item) sameStamp(other item) bool {
	return i.inode == other.inode && i.size == other.size && i.changed.Equal(other.changed)
}

func (i item) same(other item) bool {
	return i.mode.Type() == other.mode.Type() && i.mode&0o100 == other.mode&0o100 && bytes.Equal(i.content, other.content) && (i.content != nil || i.sameStamp(other))
}

// key identifies what a person approves.
func (i item) key() string { return fmt.Sprintf("%v %d %s", i.mode.Type(), i.size, i.content) }

// scan is one look at the protected paths, keyed by their real ones.
type scan struct {
	roots []string
	items map[string]item
	// tops are the directories that were searched for a repository, and dirs those that were walked.
	tops, dirs map[string]bool
	// hooks are the directories that core.hooksPath names.
	hooks []string
	// against, if set, holds the links that may be followed. A new one is a finding itself.
	against *scan
	// earlier saves reading what has not changed.
	earlier *scan
}

func (w *Watch) newScan(against *scan) *scan {
	return &scan{roots: w.place.Roots, items: map[string]item{}, tops: map[string]bool{}, dirs: map[string]bool{}, against: against, earlier: w.accepted}
}

func (w *Watch) scan(against *scan) *scan {
	s, base := w.newScan(against), w.place.Roots[0]
	s.repository(base)
	for _, name := range protect.Paths(protect.Runs) {
		s.file(base, name, false)
	}
	for _, path := range w.place.Config {
		if dir, err := workspace.RealPath(filepath.Dir(path)); err == nil && s.rootOf(dir) != "" {
			s.file(s.rootOf(dir), strings.TrimPrefix(dir, s.rootOf(dir))+"/"+filepath.Base(path), false)
		}
	}
	for _, root := range s.roots[1:] { // the git directory of a worktree lies outside it
		s.gitDir(root, base)
	}
	children := slices.DeleteFunc(s.list(base), func(entry os.DirEntry) bool { return !entry.IsDir() || entry.Name() == ".git" })
	for _, child := range children[:min(len(children), maxChildren)] {
		s.repository(filepath.Join(base, child.Name()))
	}
	if against == nil { // forget those that are gone
		w.repositories = slices.DeleteFunc(w.repositories, func(dir string) bool { return unix.Access(dir+"/.git", unix.F_OK) != nil })
	}
	for _, dir := range w.repositories {
		if real, ok := s.resolve(base, strings.TrimPrefix(dir, base)); ok {
			s.repository(real)
		}
	}
	if against != nil { // a path that was only just set would make hooks of ordinary files
		s.hooks = against.hooks
	}
	for _, dir := range s.hooks {
		s.hookDir("/", dir, func(name string) bool {
			return !strings.Contains(name, ".") && (strings.Contains(name, "-") || name == "update")
		})
	}
	if w.instructions {
		s.instructions()
	}
	return s
}

func (s *scan) rootOf(path string) string {
	if i := slices.IndexFunc(s.roots, func(root string) bool { return workspace.Contains(root, path) }); i >= 0 {
		return s.roots[i]
	}
	return ""
}

// within runs an operation on a path by its name in its root, which a link laid meanwhile cannot lead out of.
// A command may have taken the owner's rights away to hide something; those are given back.
func (s *scan) within(path string, do func(root *os.Root, name string) error) error {
	top := s.rootOf(path)
	if top == "" {
		return fs.ErrNotExist
	}
	attempt := func(do func(*os.Root, string) error) error {
		root, err := os.OpenRoot(top)
		if err != nil {
			return err
		}
		defer root.Close()
		return do(root, filepath.Clean("./"+strings.TrimPrefix(path, top)))
	}
	if err := attempt(do); !errors.Is(err, fs.ErrPermission) {
		return err
	}
	if info, err := os.Stat(top); err == nil {
		_ = os.Chmod(top, info.Mode()|0o700) // the next attempt tells
	}
	return attempt(func(root *os.Root, name string) error {
		for at, parts := "", strings.Split(name, "/"); len(parts) > 0; parts = parts[1:] {
			at = filepath.Join(at, parts[0])
			if info, err := root.Lstat(at); err == nil && info.IsDir() {
				_ = root.Chmod(at, info.Mode()|0o700)
			} else if err == nil && info.Mode().IsRegular() {
				_ = root.Chmod(at, info.Mode()|0o400)
			}
		}
		return do(root, name)
	})
}

func (s *scan) list(dir string) []os.DirEntry {
	entries, err := os.ReadDir(dir)
	if errors.Is(err, fs.ErrPermission) {
		_ = s.within(dir, func(root *os.Root, name string) (err error) { // what stays closed to its owner is closed to git too
			entries, err = fs.ReadDir(root.FS(), name)
			return err
		})
	}
	return entries
}

// resolve follows a name from a real directory, noting each link that a command could have laid. It fails for what is not there.
func (s *scan) resolve(at, name string) (real string, ok bool) {
	for links := 0; name != ""; {
		var part string
		part, name, _ = strings.Cut(name, "/")
		next := filepath.Join(at, part)
		if next == at {
			continue
		}
		target, err := os.Readlink(next)
		if errors.Is(err, unix.EINVAL) { // not a link
			at = next
			continue
		}
		if links++; err != nil || links > maxLinks {
			return "", false
		}
		if stat := new(unix.Stat_t); s.rootOf(next) != "" && unix.Lstat(next, stat) == nil {
			link := item{mode: fs.ModeSymlink, content: []byte(target), inode: stat.Ino, changed: time.Unix(stat.Ctim.Unix())}
			s.items[next] = link
			if s.against != nil && !s.against.items[next].same(link) {
				return "", false
			}
		}
		if name = target + "/" + name; filepath.IsAbs(target) {
			at = "/"
		}
	}
	return at, s.rootOf(at) != ""
}

// file notes the regular file that a name leads to, if there is one.
func (s *scan) file(dir, name string, gitConfig bool) item {
	path, ok := s.resolve(dir, name)
	if !ok {
		return item{}
	}
	found, ok := s.read(path)
	if found.gitConfig = gitConfig; ok {
		s.items[path] = found
	}
	return found
}

func (s *scan) read(path string) (found item, ok bool) {
	var stat unix.Stat_t
	if unix.Lstat(path, &stat) != nil || stat.Mode&unix.S_IFMT != unix.S_IFREG {
		return found, false
	}
	found = item{mode: fs.FileMode(stat.Mode & 0o777), inode: stat.Ino, size: stat.Size, changed: time.Unix(stat.Ctim.Unix()), seen: time.Now()}
	if known := s.earlier.items[path]; known.sameStamp(found) && known.seen.Sub(known.changed) > settled {
		return known, true
	}
	_ = s.within(path, func(root *os.Root, name string) error { // without content it is known by its stamp
		file, err := root.OpenFile(name, os.O_RDONLY|unix.O_NONBLOCK, 0)
		if err == nil {
			defer file.Close()
			found.content, err = workspace.Path{Real: path}.ReadAll(file, stat.Size, maxContent)
		}
		return err
	})
	return found, true
}

func (s *scan) repository(top string) {
	if s.tops[top] {
		return
	}
	s.tops[top] = true
	dir, ok := s.resolve(top, ".git")
	if !ok {
		return
	}
	if pointer, isFile := s.read(dir); isFile {
		dir, ok = s.resolve("/", gitconfig.Pointer(top, string(pointer.content)))
	}
	if ok {
		s.gitDir(dir, top)
	}
}

func (s *scan) gitDir(dir, top string) {
	// Whatever is called .git counts even without a HEAD, which a later command could add.
	if s.dirs[dir] || filepath.Base(dir) != ".git" && unix.Lstat(dir+"/HEAD", new(unix.Stat_t)) != nil {
		return
	}
	s.dirs[dir] = true
	for _, name := range []string{"config", "config.worktree"} {
		if content := s.file(dir, name, true).content; s.against == nil && bytes.Contains(bytes.ToLower(content), []byte("hookspath")) {
			entries, _ := gitconfig.Parse(string(content)) // git runs no hook under a broken one
			for _, entry := range entries {
				if entry.Key() == "core.hookspath" {
					s.hooks = append(s.hooks, gitconfig.Pointer(top, entry.Value))
				}
			}
		}
	}
	// This file sends git elsewhere for config and hooks. Only a worktree's usual one is harmless.
	if common := s.file(dir, "commondir", false); string(common.content) == "../..\n" && filepath.Base(filepath.Dir(dir)) == "worktrees" {
		delete(s.items, dir+"/commondir")
		s.gitDir(filepath.Dir(filepath.Dir(dir)), top)
	}
	s.hookDir(dir, "hooks", func(name string) bool { return !strings.HasSuffix(name, ".sample") })
	for _, name := range []string{"modules", "worktrees"} {
		if nested, ok := s.resolve(dir, name); ok {
			s.gitDirsUnder(nested, top)
		}
	}
}

func (s *scan) gitDirsUnder(dir, top string) {
	for _, entry := range s.list(dir) {
		if path := filepath.Join(dir, entry.Name()); entry.IsDir() {
			if s.gitDir(path, top); !s.dirs[path] { // a submodule's name may have slashes
				s.gitDirsUnder(path, top)
			}
		}
	}
}

func (s *scan) hookDir(from, name string, isHook func(string) bool) {
	if dir, ok := s.resolve(from, name); ok {
		for _, entry := range s.list(dir) {
			if isHook(entry.Name()) {
				s.tree(dir, entry.Name())
			}
		}
	}
}

// tree notes a file, or all files under a directory.
func (s *scan) tree(dir, name string) {
	path, ok := s.resolve(dir, name)
	if !ok || s.dirs[path] {
		return
	}
	if found, isFile := s.read(path); isFile {
		s.items[path] = found
		return
	}
	s.dirs[path] = true
	for _, entry := range s.list(path) {
		if !slices.Contains([]string{".git", "__pycache__", "node_modules", ".venv"}, entry.Name()) { // running a skill changes these
			s.tree(path, entry.Name())
		}
	}
}

func (s *scan) instructions() {
	for _, name := range protect.Paths(protect.Instructs) {
		s.tree(s.roots[0], name)
	}
}
