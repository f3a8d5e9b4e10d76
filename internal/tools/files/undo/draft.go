package undo

import (
	"bytes"
	"context"
	"crypto/rand"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"golang.org/x/sys/unix"

	"github.com/chela/chela/internal/text"
	"github.com/chela/chela/internal/workspace"
	"github.com/chela/chela/tool"
)

// MaxFile is the largest file that can be rewritten or removed. Appending has no limit.
const MaxFile = 64 << 20

// Draft collects the steps of one change without touching the disk. Its reads see its own writes.
type Draft struct {
	base    string
	entries map[string]*entry
	steps   []Step
}

func newDraft(base string) *Draft { return &Draft{base: base, entries: map[string]*entry{}} }

// Stat describes a path in a draft.
type Stat struct {
	Exists   bool
	Size     int64
	Modified time.Time
}

// Stat describes a path that the call may write.
func (d *Draft) Stat(ctx context.Context, path workspace.Path) (Stat, error) {
	found, err := d.permitted(ctx, path)
	if err != nil {
		return Stat{}, err
	}
	return Stat{found.exists, found.size(), found.modified}, nil
}

// Read returns a regular file's content. The caller must not change it.
func (d *Draft) Read(ctx context.Context, path workspace.Path) ([]byte, error) {
	found, err := d.file(ctx, path)
	if err != nil {
		return nil, err
	}
	return found.read(0)
}

// ReadStart returns at most the first limit bytes of a regular file of any size.
func (d *Draft) ReadStart(ctx context.Context, path workspace.Path, limit int64) ([]byte, error) {
	found, err := d.file(ctx, path)
	if err != nil {
		return nil, err
	}
	if found.from > limit {
		return found.readDisk(0, limit)
	}
	return found.read(0)
}

// Write gives a file this content, creating it and its directories if need be.
func (d *Draft) Write(ctx context.Context, path workspace.Path, content []byte) error {
	if err := path.Permit(ctx, tool.WriteFile); err != nil {
		return err
	}
	return d.write(path, content)
}

// Append adds to the end of a regular file.
func (d *Draft) Append(ctx context.Context, path workspace.Path, content []byte) error {
	found, err := d.file(ctx, path)
	if err == nil {
		err = found.checkWritable(path)
	}
	if err == nil {
		d.overwrite(path, found, found.size(), nil, content)
	}
	return err
}

// Remove deletes a regular file or a link.
func (d *Draft) Remove(ctx context.Context, path workspace.Path) error {
	if err := path.Permit(ctx, tool.WriteFile); err != nil {
		return err
	}
	return d.remove(path)
}

// Rename moves a regular file to a path where nothing is.
func (d *Draft) Rename(ctx context.Context, from, to workspace.Path) error {
	if _, err := d.file(ctx, from); err != nil {
		return err
	}
	if err := to.Permit(ctx, tool.WriteFile); err != nil {
		return err
	}
	return d.rename(from, to)
}

func (d *Draft) path(resolved string) workspace.Path {
	return workspace.Path{Real: resolved, Base: d.base}
}

func (d *Draft) entry(path workspace.Path) (found *entry, err error) {
	if found = d.entries[path.Real]; found == nil {
		if found, err = load(path); err == nil {
			d.entries[path.Real] = found
		}
	}
	return found, err
}

func (d *Draft) permitted(ctx context.Context, path workspace.Path) (*entry, error) {
	if err := path.Permit(ctx, tool.WriteFile); err != nil {
		return nil, err
	}
	return d.entry(path)
}

func (d *Draft) file(ctx context.Context, path workspace.Path) (*entry, error) {
	found, err := d.permitted(ctx, path)
	if err != nil {
		return nil, err
	}
	return found, found.checkFile(path)
}

func (e *entry) checkFile(path workspace.Path) error {
	switch {
	case !e.exists:
		return path.Explain(fs.ErrNotExist)
	case e.identity.Mode.IsDir():
		return tool.Errorf(tool.Invalid, "%s is a directory", path)
	case !e.isFile():
		return tool.Errorf(tool.Invalid, "%s is a link, pipe, socket or device, not a regular file", path)
	}
	return nil
}

// checkWritable keeps a rename from getting round a file's own protection.
func (e *entry) checkWritable(path workspace.Path) error {
	if e.planned {
		return nil
	}
	if err := unix.Access(e.source.Real, unix.W_OK); err != nil && err != unix.ETXTBSY { //nolint:errorlint // a bare errno
		return tool.Errorf(tool.Denied, "%s cannot be written: %w", path, err)
	}
	return nil
}

func (d *Draft) write(path workspace.Path, content []byte) error {
	if len(content) > MaxFile {
		return tool.Errorf(tool.TooLarge, "%s would be %s, over the limit of %s", path, text.Size(int64(len(content))), text.Size(MaxFile))
	}
	found, err := d.entry(path)
	if err != nil {
		return err
	}
	if !found.exists {
		return d.create(path, content, nil)
	}
	if err := found.checkFile(path); err != nil {
		return err
	}
	before, err := found.read(0)
	if err != nil || bytes.Equal(before, content) {
		return err
	}
	if err := found.checkWritable(path); err != nil {
		return err
	}
	offset, old, changed := differing(before, content)
	if found.renameWouldDamage() {
		d.overwrite(path, found, int64(offset), before[offset:], content[offset:])
		return nil
	}
	step := Step{Kind: Replace, Path: path.Real, Offset: int64(offset), Old: old, New: changed, Sum: sum(content), content: content}
	if found.identity.Mode != 0 || !found.planned {
		step.Identity = &found.identity
	}
	step.Temp = d.tempFor(path)
	d.steps, found.data = append(d.steps, step), content
	return nil
}

// overwrite plans to replace tail, which is the entry's content from offset on.
func (d *Draft) overwrite(path workspace.Path, found *entry, offset int64, tail, content []byte) {
	if !bytes.Equal(tail, content) {
		d.steps = append(d.steps, Step{Kind: Overwrite, Path: path.Real, Offset: offset, Old: tail, New: content})
		kept := offset - found.from
		found.data = append(found.data[:kept:kept], content...)
	}
}

func (d *Draft) create(path workspace.Path, content []byte, identity *Identity) error {
	if err := d.makeDir(path.Dir()); err != nil {
		return err
	}
	d.steps = append(d.steps, Step{
		Kind: Create, Path: path.Real, Temp: d.tempFor(path), New: content, Sum: sum(content), Identity: identity, content: content,
	})
	created := &entry{exists: true, planned: true, data: content}
	if identity != nil {
		created.identity = *identity
	}
	d.entries[path.Real] = created
	return nil
}

func (d *Draft) remove(path workspace.Path) error {
	found, err := d.entry(path)
	if err != nil {
		return err
	}
	step := Step{Kind: Remove, Path: path.Real, Identity: &found.identity}
	if found.identity.Link == "" {
		if err := found.checkFile(path); err != nil {
			return err
		}
		if step.Old, err = found.read(0); err != nil {
			return err
		}
	}
	if found.planned && found.identity.Mode == 0 {
		step.Identity = nil
	}
	d.steps, d.entries[path.Real] = append(d.steps, step), &entry{}
	return nil
}

func (d *Draft) rename(from, to workspace.Path) error {
	taken, err := d.entry(to)
	if err != nil {
		return err
	}
	if taken.exists {
		return tool.Errorf(tool.Conflict, "%s already exists", to)
	}
	if err := d.makeDir(to.Dir()); err != nil {
		return err
	}
	d.steps = append(d.steps, Step{Kind: Rename, Path: from.Real, To: to.Real})
	d.entries[to.Real], d.entries[from.Real] = d.entries[from.Real], &entry{}
	return nil
}

func (d *Draft) makeDir(dir workspace.Path) error {
	if dir.Real == d.base {
		return nil
	}
	found, err := d.entry(dir)
	switch {
	case err != nil || found.identity.Mode.IsDir():
		return err
	case found.exists:
		return tool.Errorf(tool.Invalid, "%s is a file, so nothing can be put under it", dir)
	}
	if err := d.makeDir(dir.Dir()); err != nil {
		return err
	}
	d.steps = append(d.steps, Step{Kind: MakeDir, Path: dir.Real})
	d.entries[dir.Real] = &entry{exists: true, planned: true, identity: Identity{Mode: fs.ModeDir}}
	return nil
}

// removeDirIfEmpty leaves a directory alone if anything else has been put into it.
func (d *Draft) removeDirIfEmpty(dir workspace.Path, found *entry) {
	children, err := os.ReadDir(dir.Real)
	if err != nil || !found.identity.Mode.IsDir() {
		return
	}
	for _, child := range children {
		if known := d.entries[filepath.Join(dir.Real, child.Name())]; known == nil || known.exists {
			return
		}
	}
	d.steps, d.entries[dir.Real] = append(d.steps, Step{Kind: RemoveDir, Path: dir.Real}), &entry{}
}

// tempFor names a temporary file in the nearest directory that is already on disk.
func (d *Draft) tempFor(path workspace.Path) string {
	dir := filepath.Dir(path.Real)
	for known := d.entries[dir]; known != nil && known.planned; known = d.entries[dir] {
		dir = filepath.Dir(dir)
	}
	return filepath.Join(dir, ".chela-"+rand.Text()[:10]+".tmp")
}
