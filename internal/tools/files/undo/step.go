package undo

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"io/fs"
	"slices"

	"github.com/chela/chela/internal/workspace"
	"github.com/chela/chela/tool"
)

// Kind is what a step does. The names are part of the stored format.
type Kind string

// The kinds of step.
const (
	Create    Kind = "create"    // a new file, or a link
	Replace   Kind = "replace"   // new content, by renaming a new file over the old
	Overwrite Kind = "overwrite" // new content from Offset to the end, in place
	Remove    Kind = "remove"
	Rename    Kind = "rename"
	MakeDir   Kind = "mkdir"
	RemoveDir Kind = "rmdir"
)

// Step is one operation on one path, with what is needed to take it back.
type Step struct {
	Kind Kind   `json:"kind"`
	Path string `json:"path"`
	// To is where a Rename leads.
	To string `json:"to,omitempty"`
	// Temp is where new content waits until all of a change's content is on disk.
	Temp string `json:"temp,omitempty"`
	// Old stood at Offset, and New stands there now. A Replace keeps only the lines that differ.
	Offset   int64  `json:"offset,omitempty"`
	Old, New []byte `json:"-"`
	// Sum is the SHA-256 of the whole content after a Create or a Replace.
	Sum string `json:"sum,omitempty"`
	// Identity is nil for a new file, which gets the usual mode and owner.
	Identity *Identity `json:"identity,omitempty"`

	content []byte
}

// Identity is what a file has besides its content.
type Identity struct {
	Mode fs.FileMode `json:"mode"`
	UID  int         `json:"uid"`
	GID  int         `json:"gid"`
	// Link is a symbolic link's target.
	Link string `json:"link,omitempty"`
}

func sum(content []byte) string {
	digest := sha256.Sum256(content)
	return hex.EncodeToString(digest[:])
}

// differing returns the lines of each version that lie between their common start and end.
func differing(before, after []byte) (offset int, old, changed []byte) {
	shorter := min(len(before), len(after))
	for offset < shorter && before[offset] == after[offset] {
		offset++
	}
	offset = bytes.LastIndexByte(before[:offset], '\n') + 1
	tail := 0
	for tail < shorter-offset && before[len(before)-1-tail] == after[len(after)-1-tail] {
		tail++
	}
	if lineEnd := bytes.IndexByte(before[len(before)-tail:], '\n'); lineEnd >= 0 {
		tail -= lineEnd + 1
	} else {
		tail = 0
	}
	return offset, before[offset : len(before)-tail], after[offset : len(after)-tail]
}

// reverse plans the opposite of a step. It fails with tool.Conflict unless the
// path is as the step left it or, with torn, as the step could have left it halfway.
func (d *Draft) reverse(step Step, torn bool) error {
	path := d.path(step.Path)
	now, err := d.entry(path)
	if err != nil {
		return err
	}
	changed := tool.Errorf(tool.Conflict, "%s has changed since", path)
	switch step.Kind {
	case Create, Replace:
		return d.reverseContent(step, path, now, changed)
	case Overwrite:
		if !now.isFile() || now.size() < step.Offset || now.size() > step.Offset+int64(max(len(step.Old), len(step.New))) {
			return changed
		}
		tail, err := now.read(step.Offset)
		if err != nil {
			return err
		}
		if !bytes.Equal(tail, step.New) && (!torn || !blendOf(tail, step.Old, step.New)) {
			return changed
		}
		d.overwrite(path, now, step.Offset, tail, step.Old)
	case Remove:
		if now.exists {
			return changed
		}
		return d.create(path, step.Old, step.Identity)
	case Rename:
		moved, err := d.entry(d.path(step.To))
		if err != nil {
			return err
		}
		if now.exists || !moved.exists {
			return changed
		}
		return d.rename(d.path(step.To), path)
	case MakeDir:
		d.removeDirIfEmpty(path, now)
	}
	return nil
}

func (d *Draft) reverseContent(step Step, path workspace.Path, now *entry, changed error) error {
	if step.Identity != nil && step.Identity.Link != "" && now.identity.Link == step.Identity.Link {
		return d.remove(path)
	}
	if !now.isFile() || now.size() > MaxFile {
		return changed
	}
	content, err := now.read(0)
	switch {
	case err != nil:
		return err
	case sum(content) != step.Sum:
		return changed
	case step.Kind == Create:
		return d.remove(path)
	}
	return d.write(path, slices.Concat(content[:step.Offset], step.Old, content[int(step.Offset)+len(step.New):]))
}

// blendOf reports whether an interrupted write of one version over the other could give content.
// After a loss of power, blocks that were never written read as zeros.
func blendOf(content, a, b []byte) bool {
	for i, c := range content {
		if c != 0 && (i >= len(a) || c != a[i]) && (i >= len(b) || c != b[i]) {
			return false
		}
	}
	return len(content) >= min(len(a), len(b))
}
