package migrate

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/chela/chela/internal/text"
)

// isCarried reports whether a folder at the top of OpenClaw's home is copied.
func isCarried(name string) bool {
	return name == "skills" || name == "workspace" || strings.HasPrefix(name, "workspace-") && name != "workspace-attestations"
}

// folders copies skills and workspaces, memory included. A workspace elsewhere is used where it is.
func (m *migration) folders() error {
	entries, err := os.ReadDir(m.source)
	if err != nil {
		return err
	}
	for _, entry := range entries {
		from, err := filepath.EvalSymlinks(filepath.Join(m.source, entry.Name()))
		if !isCarried(entry.Name()) || err != nil {
			continue
		}
		to := filepath.Join(m.cfg.Home, entry.Name())
		if count, err := m.copyTree(from, to); err != nil {
			return err
		} else if count > 0 {
			m.carried("%s into %s", text.Count(count, "file"), to)
		}
	}
	return nil
}

func (m *migration) copyTree(from, to string) (count int, err error) {
	kept := 0
	err = filepath.WalkDir(from, func(path string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		target := to + strings.TrimPrefix(path, from)
		info, err := entry.Info()
		switch _, absent := os.Lstat(target); {
		case err != nil:
			return err
		case entry.IsDir() && !m.dryRun:
			return os.MkdirAll(target, info.Mode().Perm()|0o700)
		case entry.IsDir() || !info.Mode().IsRegular() && info.Mode()&fs.ModeSymlink == 0:
			return nil
		case absent == nil:
			kept++
			return nil
		}
		if count++; m.dryRun {
			return nil
		}
		if link, err := os.Readlink(path); err == nil {
			return os.Symlink(link, target)
		}
		return errors.Join(copyFile(path, target, info.Mode().Perm()), os.Chtimes(target, info.ModTime(), info.ModTime()))
	})
	if kept > 0 {
		m.left("%s that %s already has", text.Count(kept, "file"), to)
	}
	return count, err
}

// copyFile names the copy only once it is whole, since a second run passes over what exists.
func copyFile(from, to string, mode fs.FileMode) error {
	source, err := os.Open(from)
	if err != nil {
		return err
	}
	defer source.Close()
	draft, err := os.CreateTemp(filepath.Dir(to), ".chela-*.tmp")
	if err != nil {
		return err
	}
	defer os.Remove(draft.Name())
	_, err = io.Copy(draft, source)
	if err := errors.Join(err, draft.Chmod(mode), draft.Close()); err != nil {
		return err
	}
	return os.Rename(draft.Name(), to)
}
