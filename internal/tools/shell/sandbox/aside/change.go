package aside

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/chela/chela/internal/atomicfile"
	"github.com/chela/chela/internal/gitconfig"
	"github.com/chela/chela/internal/text"
	"github.com/chela/chela/internal/workspace"
)

// The files in the directory of one kept change.
const (
	recordFile   = "change.json"
	contentFile  = "content"
	replacedFile = "replaced"
)

// change is the record of something that was set aside. The file as the command left it lies beside it.
type change struct {
	Root, Path string
	Mode       fs.FileMode
	// Key is what the approval covers from then on.
	Key string
	// Entries, if any, are all that was taken out of a git config file.
	Entries []gitconfig.Entry
}

func digest(path, key string) string {
	return fmt.Sprintf("%x", sha256.Sum256([]byte(path+"\x00"+key)))
}

func (k *Keeper) approvalPath(digest string) string { return filepath.Join(k.Dir, "approved", digest) }

func (k *Keeper) approved(path, key string) bool {
	_, err := os.Stat(k.approvalPath(digest(path, key)))
	return err == nil
}

// setAside keeps what is at a path, and puts back what was there. Of a git config only the keys that run programs go.
func (w *Watch) setAside(path string, found, before item) error {
	s := w.newScan(nil)
	record, what := change{Root: s.rootOf(path), Path: path, Mode: found.mode, Key: digest(path, found.key())}, w.name(path)
	if entries, err := gitconfig.Parse(string(found.content)); found.gitConfig && found.content != nil && err == nil {
		if before.content, record.Entries = w.disarm(path, string(found.content), entries, before); len(record.Entries) == 0 {
			w.accepted.items[path] = found
			return nil
		}
		before.mode, before.size = found.mode, int64(len(before.content))
		var settings []string
		for _, entry := range record.Entries {
			settings = append(settings, entry.Key()+"="+entry.Value)
		}
		what = strings.Join(settings, ", ") + " in " + what
	}
	kept := filepath.Join(w.keeper.Dir, time.Now().Format("20060102-150405-")+rand.Text()[:6])
	encoded, _ := json.Marshal(record) // plain values always encode
	if err := atomicfile.Write(filepath.Join(kept, recordFile), encoded, 0o600); err != nil {
		return err
	}
	if err := s.within(path, func(root *os.Root, name string) error {
		if err := copyOut(root, name, found, filepath.Join(kept, contentFile)); err != nil {
			return err
		}
		if before.content == nil {
			return root.Remove(name)
		}
		return replace(root, name, before.mode, before.content)
	}); err != nil {
		return err
	}
	if before.content != nil {
		w.accepted.items[path] = before
	}
	id, err := w.keeper.File(w.caller, what+", changed while a command ran in "+w.place.Roots[0], path, kept)
	if err != nil {
		id = fmt.Sprintf("unknown, %v; it is kept in %s", err, kept)
	}
	w.news = append(w.news, fmt.Sprintf("%s (id %s)", text.Shorten(what, 300), id))
	return nil
}

// disarm cuts the new entries that run programs out of a config, and puts back those that they replaced.
func (w *Watch) disarm(path, content string, entries []gitconfig.Entry, before item) (rest []byte, taken []gitconfig.Entry) {
	old, _ := gitconfig.Parse(string(before.content)) // a broken one had nothing in force
	holds := func(list []gitconfig.Entry, entry gitconfig.Entry) bool {
		return slices.ContainsFunc(list, func(other gitconfig.Entry) bool { return other.Text() == entry.Text() })
	}
	from := 0
	rest = []byte{}
	for _, entry := range entries {
		if entry.Runs() && !holds(old, entry) && !w.keeper.approved(path, entry.Text()) {
			rest, from, taken = append(rest, strings.TrimRight(content[from:entry.Start], " \t")...), entry.End, append(taken, entry)
		}
	}
	rest = append(rest, content[from:]...)
	for _, entry := range old {
		if !holds(entries, entry) && slices.ContainsFunc(taken, func(other gitconfig.Entry) bool { return other.Key() == entry.Key() }) {
			rest = appendEntry(rest, entry)
		}
	}
	return rest, taken
}

// appendEntry leaves an empty line first, which also ends a last line that asks to be continued.
func appendEntry(content []byte, entry gitconfig.Entry) []byte {
	if len(content) > 0 && content[len(content)-1] != '\n' {
		content = append(content, '\n')
	}
	return append(content, "\n"+entry.Text()...)
}

func copyOut(root *os.Root, name string, found item, to string) error {
	if found.content != nil {
		return atomicfile.Write(to, found.content, 0o600)
	}
	source, err := root.OpenFile(name, os.O_RDONLY|unix.O_NONBLOCK, 0)
	if err != nil {
		return err
	}
	defer source.Close()
	target, err := os.OpenFile(to, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	_, err = io.Copy(target, source)
	return errors.Join(err, target.Sync(), target.Close())
}

// replace puts a file or a link in place, whole or not at all.
func replace(root *os.Root, name string, mode fs.FileMode, content []byte) (err error) {
	draft := name + ".chela-" + rand.Text()[:8]
	if mode&fs.ModeSymlink != 0 {
		err = root.Symlink(string(content), draft)
	} else {
		var file *os.File
		if file, err = root.OpenFile(draft, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600); err != nil {
			return err
		}
		_, err = file.Write(content)
		err = errors.Join(err, file.Chmod(mode), file.Sync(), file.Close())
	}
	if err == nil {
		err = root.Rename(draft, name)
	}
	if err != nil {
		_ = root.Remove(draft) // it may never have been made
	}
	return err
}

// Restore carries out the change that is kept in a directory. What it replaces is kept there in turn.
func (k *Keeper) Restore(kept string) error {
	var record change
	encoded, err := os.ReadFile(filepath.Join(kept, recordFile))
	if err != nil {
		return err
	}
	content, err := os.ReadFile(filepath.Join(kept, contentFile))
	if err := errors.Join(err, json.Unmarshal(encoded, &record)); err != nil {
		return err
	}
	if dir, err := workspace.RealPath(filepath.Dir(record.Path)); err != nil || dir != filepath.Dir(record.Path) {
		return errors.New("a link now stands where its directory was")
	}
	s := &scan{roots: []string{record.Root}, earlier: &scan{}}
	current, exists := s.read(record.Path)
	digests := []string{record.Key}
	if len(record.Entries) > 0 {
		if current.content == nil {
			return errors.New("its repository is gone")
		}
		content, digests = slices.Clone(current.content), nil
		for _, entry := range record.Entries {
			content, digests = appendEntry(content, entry), append(digests, digest(record.Path, entry.Text()))
		}
	}
	for _, approved := range digests { // first, or a running watch would take it back again
		if err := atomicfile.Write(k.approvalPath(approved), nil, 0o600); err != nil {
			return err
		}
	}
	return s.within(record.Path, func(root *os.Root, name string) error {
		if exists {
			if err := copyOut(root, name, current, filepath.Join(kept, replacedFile)); err != nil {
				return err
			}
		}
		if err := root.MkdirAll(filepath.Dir(name), 0o755); err != nil {
			return err
		}
		return replace(root, name, record.Mode, content)
	})
}
