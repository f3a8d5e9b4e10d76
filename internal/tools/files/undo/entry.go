package undo

import (
	"bytes"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/chela/chela/internal/text"
	"github.com/chela/chela/internal/workspace"
	"github.com/chela/chela/tool"
)

// entry is a path as it will be once the steps planned so far are done.
type entry struct {
	exists   bool
	planned  bool // it is not on disk yet
	identity Identity
	modified time.Time
	links    uint64
	// The content is what source holds on disk before the offset from, then data.
	source workspace.Path
	from   int64
	data   []byte
}

func load(path workspace.Path) (*entry, error) {
	root, name, err := path.Root()
	var info fs.FileInfo
	if err == nil {
		defer root.Close()
		info, err = root.Lstat(name)
	}
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) {
		return &entry{}, nil
	}
	if err != nil {
		return nil, path.Explain(err)
	}
	found := &entry{exists: true, identity: Identity{Mode: info.Mode()}, modified: info.ModTime(), source: path}
	if stat, ok := info.Sys().(*syscall.Stat_t); ok {
		found.identity.UID, found.identity.GID, found.links = int(stat.Uid), int(stat.Gid), uint64(stat.Nlink) //nolint:unconvert // the type varies by platform
	}
	if info.Mode().IsRegular() {
		found.from = info.Size()
	} else if info.Mode()&fs.ModeSymlink != 0 {
		found.identity.Link, err = root.Readlink(name)
	}
	return found, err
}

func (e *entry) isFile() bool { return e.exists && e.identity.Mode.IsRegular() }

func (e *entry) size() int64 { return e.from + int64(len(e.data)) }

// read returns the content from an offset to the end.
func (e *entry) read(offset int64) ([]byte, error) {
	if offset >= e.from {
		return e.data[offset-e.from:], nil
	}
	if e.size()-offset > MaxFile {
		return nil, tool.Errorf(tool.TooLarge, "%s is %s, over the limit of %s for a change; use exec", e.source, text.Size(e.size()), text.Size(MaxFile))
	}
	earlier, err := e.readDisk(offset, e.from-offset)
	if err != nil {
		return nil, err
	}
	e.from, e.data = offset, append(earlier, e.data...)
	return e.data, nil
}

func (e *entry) readDisk(offset, length int64) ([]byte, error) {
	root, name, err := e.source.Root()
	if err != nil {
		return nil, e.source.Explain(err)
	}
	defer root.Close()
	file, err := root.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, e.source.Explain(err)
	}
	defer file.Close()
	data := make([]byte, length)
	if _, err = file.ReadAt(data, offset); errors.Is(err, io.EOF) {
		return nil, tool.Errorf(tool.Conflict, "%s shrank while it was being read; try again", e.source)
	}
	return data, e.source.Explain(err)
}

// renameWouldDamage reports whether a new file could not stand in for this one: it has
// other names, another owner, or attributes, or its name cannot be replaced.
func (e *entry) renameWouldDamage() bool {
	if e.planned {
		return false
	}
	path := e.source.Real
	foreign := os.Geteuid() != 0 && (e.identity.UID != os.Geteuid() || e.identity.GID != os.Getegid())
	return e.links > 1 || foreign || hasAttributes(path) || isMountPoint(path) ||
		unix.Access(filepath.Dir(path), unix.W_OK) != nil || inheritsACL(filepath.Dir(path))
}

func hasAttributes(path string) bool {
	names := make([]byte, 256)
	size, err := unix.Llistxattr(path, names)
	if err != nil {
		return errors.Is(err, unix.ERANGE)
	}
	for name := range bytes.SplitSeq(names[:size], []byte{0}) {
		// The system gives these two to a new file by itself.
		if own := string(name); own != "" && own != "security.selinux" && own != "com.apple.provenance" {
			return true
		}
	}
	return false
}

func inheritsACL(dir string) bool {
	size, err := unix.Getxattr(dir, "system.posix_acl_default", nil)
	return err == nil && size > 0
}
