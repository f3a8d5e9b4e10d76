package undo

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"syscall"

	"github.com/chela/chela/internal/workspace"
	"github.com/chela/chela/tool"
)

// apply carries a draft out. All new content is on disk before any file is
// touched, so a full disk usually stops a change while there is nothing to take back.
func (d *Draft) apply(fault func(Step) error) error {
	for _, step := range d.steps {
		if step.Temp != "" {
			if err := d.inRoot(step.Temp, step.stage); err != nil {
				return d.path(step.Path).Explain(err)
			}
		}
	}
	var dirs []string
	for _, step := range d.steps {
		err := fault(step)
		if err == nil {
			err = d.do(step)
		}
		if err != nil {
			return d.path(step.Path).Explain(err)
		}
		if step.Kind != Overwrite {
			dirs = append(dirs, filepath.Dir(step.Path))
		}
		if step.To != "" {
			dirs = append(dirs, filepath.Dir(step.To))
		}
	}
	slices.Sort(dirs)
	for _, dir := range slices.Compact(dirs) {
		if opened, err := os.Open(dir); err == nil {
			_ = opened.Sync() // some file systems cannot sync a directory
			opened.Close()
		}
	}
	return nil
}

func (d *Draft) inRoot(path string, use func(root *os.Root, name string) error) error {
	root, name, err := d.path(path).Root()
	if err != nil {
		return err
	}
	defer root.Close()
	return use(root, name)
}

func (d *Draft) do(step Step) error {
	switch step.Kind {
	case Create, Replace:
		return d.move(step.Temp, step.Path)
	case Rename:
		return d.move(step.Path, step.To)
	case Overwrite:
		return d.inRoot(step.Path, step.overwrite)
	case MakeDir:
		return d.inRoot(step.Path, func(root *os.Root, name string) error { return root.Mkdir(name, 0o777) })
	}
	return d.inRoot(step.Path, (*os.Root).Remove)
}

func (d *Draft) move(from, to string) error {
	shared := d.base
	if !workspace.Contains(shared, from) || !workspace.Contains(shared, to) {
		for shared = filepath.Dir(from); !workspace.Contains(shared, to); {
			shared = filepath.Dir(shared)
		}
	}
	root, err := os.OpenRoot(shared)
	if err != nil {
		return err
	}
	defer root.Close()
	return root.Rename(workspace.Path{Real: from, Base: shared}.String(), workspace.Path{Real: to, Base: shared}.String())
}

// stage writes a step's content to its temporary file.
func (s Step) stage(root *os.Root, name string) error {
	mode := fs.FileMode(0o666)
	if s.Identity != nil {
		if s.Identity.Link != "" {
			return root.Symlink(s.Identity.Link, name)
		}
		mode = 0o600
	}
	file, err := root.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if err != nil {
		return err
	}
	defer file.Close()
	if _, err := file.Write(s.content); err != nil {
		return err
	}
	if s.Identity != nil {
		// A file whose owner cannot be kept is overwritten in place; only a restored one gets here.
		_ = file.Chown(s.Identity.UID, s.Identity.GID)
		if err := file.Chmod(s.Identity.Mode); err != nil && !errors.Is(err, errors.ErrUnsupported) {
			return err
		}
	}
	return file.Sync()
}

func (s Step) overwrite(root *os.Root, name string) error {
	flags := os.O_WRONLY | syscall.O_NONBLOCK
	if len(s.Old) == 0 {
		flags |= os.O_APPEND // another program may be appending too
	}
	file, err := root.OpenFile(name, flags, 0)
	if err != nil {
		return err
	}
	defer file.Close()
	if len(s.Old) == 0 {
		_, err = file.Write(s.New)
	} else if _, err = file.WriteAt(s.New, s.Offset); err == nil {
		err = file.Truncate(s.Offset + int64(len(s.New)))
	}
	if err != nil {
		return err
	}
	return file.Sync()
}

// rollBack takes back whatever part of the steps was done. A path that is not as a
// step left it is passed over: the step never ran, or someone has changed it since.
func rollBack(base string, steps []Step) error {
	removeTemps(base, steps)
	draft := newDraft(base)
	for _, step := range slices.Backward(steps) {
		if err := draft.reverse(step, true); err != nil && tool.CodeOf(err) != tool.Conflict {
			return err
		}
	}
	err := draft.apply(func(Step) error { return nil })
	if err != nil {
		removeTemps(base, draft.steps)
	}
	return err
}

func removeTemps(base string, steps []Step) {
	for _, step := range steps {
		if step.Temp != "" {
			_ = newDraft(base).inRoot(step.Temp, (*os.Root).Remove) // most are gone already
		}
	}
}
