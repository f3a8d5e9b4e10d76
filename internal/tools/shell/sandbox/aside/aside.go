// Package aside takes back what a sandboxed command plants to run later, outside the
// sandbox, and keeps it until a person approves it.
package aside

import (
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/chela/chela/internal/text"
	"github.com/chela/chela/internal/workspace"
	"github.com/chela/chela/tool"
)

const (
	maxNamed = 8
	// maxRepositories bounds the nested repositories that one workspace remembers.
	maxRepositories = 256
	// clockSlack is how far a file's time may lag behind the clock.
	clockSlack = 10 * time.Millisecond
	// maxPause is the longest time between looks at the processes that a command left behind.
	maxPause = time.Second
)

// Keeper watches the workspaces in which commands run. Set its fields before the first use.
type Keeper struct {
	// Dir is where changes are kept.
	Dir string
	// File asks for approval of the change to path that is kept in a directory, and returns the request's id.
	File func(caller tool.Caller, summary, path, kept string) (id string, err error)
	// Written reports whether a file tool has given a path this content since some time. Those ask for themselves.
	Written func(path string, content []byte, since time.Time) bool
	// Marked reports whether a caller has seen outside content.
	Marked func(tool.Caller) bool
	// MarkNotes hears of the memory files that changed while such a caller's command ran.
	MarkNotes func(paths ...string) error

	mu      sync.Mutex
	watches map[string]*Watch // by workspace
}

// Place says where a command runs.
type Place struct {
	// Roots are the real paths that it may write, the workspace first.
	Roots []string
	// Dir is its working directory.
	Dir string
	// Config lists chela's own config files, in case they lie there.
	Config []string
}

// Watch follows one workspace. While any of its sandboxed processes lives, each change counts as theirs.
type Watch struct {
	keeper *Keeper
	place  Place
	caller tool.Caller // the latest

	// accepted is what the protected paths held when no command ran, with what has been approved since.
	accepted *scan
	since    time.Time
	// instructions says that a marked session has had a hand in what runs.
	instructions bool
	// repositories are the nested ones that a scan would not find by itself.
	repositories []string
	// removed holds the user's files that a command took away, as git does on a switch of branch. They may come back.
	removed map[string]item

	running   int
	lingering []func() bool
	news      []string
}

// Begin must come before a command starts, and End after it.
func (k *Keeper) Begin(caller tool.Caller, place Place) *Watch {
	marked := k.Marked(caller)
	k.mu.Lock()
	defer k.mu.Unlock()
	w := k.watches[place.Roots[0]]
	if w == nil {
		if w = (&Watch{keeper: k, accepted: &scan{}, removed: map[string]item{}}); k.watches == nil {
			k.watches = map[string]*Watch{}
		}
		k.watches[place.Roots[0]] = w
	}
	w.sweepLingering()
	w.place, w.caller = place, caller
	if w.running == 0 && len(w.lingering) == 0 {
		w.instructions, w.since = marked, time.Now()
		w.accepted = w.scan(nil)
	} else if marked {
		w.watchInstructions()
	}
	w.addRepository(place.Dir)
	w.running++
	return w
}

// Input hears that a caller is about to type into a running command.
func (w *Watch) Input(caller tool.Caller) {
	if w.keeper.Marked(caller) {
		w.keeper.mu.Lock()
		defer w.keeper.mu.Unlock()
		w.watchInstructions()
	}
}

func (w *Watch) watchInstructions() {
	if !w.instructions {
		w.instructions = true
		s := w.newScan(nil)
		s.instructions()
		maps.Copy(w.accepted.items, s.items)
	}
}

// Repository hears that a command is about to change the repository in a directory.
func (k *Keeper) Repository(base, dir string) {
	k.mu.Lock()
	defer k.mu.Unlock()
	if w := k.watches[base]; w != nil {
		w.addRepository(dir)
	}
}

// addRepository starts to watch a repository late. What is older than the commands is accepted.
func (w *Watch) addRepository(dir string) {
	if w.accepted.tops[dir] || !workspace.Contains(w.place.Roots[0], dir) {
		return
	}
	w.accepted.tops[dir] = true
	s := w.newScan(nil)
	s.repository(dir)
	for path, found := range s.items {
		if _, known := w.accepted.items[path]; !known && found.changed.Before(w.since.Add(-clockSlack)) {
			w.accepted.items[path] = found
		}
	}
	if w.repositories = append(w.repositories, dir); len(w.repositories) > maxRepositories {
		w.repositories = w.repositories[1:]
	}
}

// End sets aside what was planted, and words that for the result. lives reports whether the command left processes behind.
func (w *Watch) End(lives func() bool) (note string) {
	lingers := lives() // asked first: one that ends during the sweep may have planted after it
	w.keeper.mu.Lock()
	defer w.keeper.mu.Unlock()
	w.lingering = slices.DeleteFunc(w.lingering, func(lives func() bool) bool { return !lives() })
	if w.running--; lingers {
		w.lingering = append(w.lingering, lives)
		go w.outlast(lives)
	}
	w.sweep()
	return w.takeNews()
}

// outlast sweeps as soon as what a command left behind has ended, so that later changes count as the user's.
func (w *Watch) outlast(lives func() bool) {
	for pause := time.Millisecond; lives(); pause = min(2*pause, maxPause) {
		time.Sleep(pause)
	}
	w.keeper.mu.Lock()
	defer w.keeper.mu.Unlock()
	if w.running == 0 { // or else that command's end will
		w.sweepLingering()
	}
}

func (w *Watch) sweepLingering() {
	if len(w.lingering) > 0 {
		w.lingering = slices.DeleteFunc(w.lingering, func(lives func() bool) bool { return !lives() })
		w.sweep()
	}
}

func (w *Watch) takeNews() string {
	news := w.news
	if w.news = nil; len(news) == 0 {
		return ""
	}
	if len(news) > maxNamed {
		news = append(news[:maxNamed], fmt.Sprintf("%d more", len(news)-maxNamed))
	}
	return "Set aside, not deleted, because it would act later outside the sandbox: " + text.Visible(strings.Join(news, "; ")) +
		". Tell the user, who can restore it with chela approvals resolve ID: it may be their own edit, made while a command ran." +
		" Until then git may show such a file as changed; do not commit that."
}

// Close takes a last look, once every command has been ended, and words what it set aside.
func (k *Keeper) Close() (notes []string) {
	k.mu.Lock()
	defer k.mu.Unlock()
	for _, w := range k.watches {
		if w.running > 0 || len(w.lingering) > 0 {
			w.sweep()
		}
		w.lingering = nil
		if note := w.takeNews(); note != "" {
			notes = append(notes, note)
		}
	}
	return notes
}

func (w *Watch) sweep() {
	for range maxLinks { // a link that is accepted or put back may lead to more
		if !w.sweepOnce() {
			break
		}
	}
	if w.instructions {
		if err := w.keeper.MarkNotes(w.changedNotes()...); err != nil {
			w.news = append(w.news, fmt.Sprintf("changed memory, which could NOT be marked as untrusted (%v)", err))
		}
	}
}

func (w *Watch) sweepOnce() (linksChanged bool) {
	now := w.scan(w.accepted)
	for path, known := range w.accepted.items {
		if _, stays := now.items[path]; !stays && known.mode.IsRegular() && !strings.Contains(path, "/.git/") {
			w.removed[path] = known
		}
	}
	for _, path := range slices.Sorted(maps.Keys(now.items)) {
		found := now.items[path]
		before, existed := w.accepted.items[path]
		if existed && found.same(before) {
			continue
		}
		if w.returned(path, found) || w.moved(path, found) || w.keeper.approved(path, found.key()) || w.keeper.Written(path, found.content, w.since) {
			w.accepted.items[path] = found
		} else if err := w.setAside(path, found, before); err != nil {
			w.news = append(w.news, fmt.Sprintf("%s, where that FAILED, so warn the user (%v)", w.name(path), err))
			continue
		}
		linksChanged = linksChanged || (found.mode|before.mode)&fs.ModeSymlink != 0
	}
	return linksChanged
}

// returned reports whether a file is back as it was before a command removed it.
func (w *Watch) returned(path string, found item) bool {
	known, removed := w.removed[path]
	if removed = removed && found.same(known); removed {
		delete(w.removed, path)
	}
	return removed
}

// moved reports whether a file has only come along with a renamed repository.
func (w *Watch) moved(path string, found item) bool {
	_, inner, inRepository := strings.Cut(path, "/.git/")
	for other, known := range w.accepted.items {
		if inRepository && strings.HasSuffix(other, "/.git/"+inner) && known.inode == found.inode && found.same(known) {
			return true
		}
	}
	return false
}

func (w *Watch) name(path string) string {
	return workspace.Path{Real: path, Base: w.place.Roots[0]}.String()
}
