package memory

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"github.com/chela/chela/internal/text"
	"github.com/chela/chela/internal/workspace"
)

const (
	maxNote = 16 << 20
	// settled is how old a change must be for a later one to get another time stamp.
	settled = 50 * time.Millisecond
	// A watched tree is still scanned again after this many times the scan's own duration,
	// for what no event reports, such as a change from another machine.
	rescanFactor = 10_000
	// scanShare is how many entries of a directory one goroutine looks at.
	scanShare = 512
)

// places are the files and directories that hold an agent's notes.
type places struct {
	workspace string
	roots     []workspace.Path
	// outside names the usual places that are links out of the workspace, and so are not used.
	outside []string
}

// placesOf resolves the usual places in a workspace and the user's extra ones, which may be anywhere.
func placesOf(dir string, extra []string) (places, error) {
	base, err := workspace.RealPath(dir)
	if err != nil {
		return places{}, err
	}
	p := places{workspace: base}
	for _, path := range extra {
		if !filepath.IsAbs(path) {
			path = filepath.Join(base, path)
		}
		if path, err = workspace.RealPath(path); err != nil {
			return p, err
		}
		p.roots = append(p.roots, workspace.Path{Real: path, Base: filepath.Dir(path)})
	}
	for _, name := range []string{"MEMORY.md", "memory"} {
		path, err := workspace.RealPath(filepath.Join(base, name))
		switch _, covered := p.rootOf(path); {
		case err != nil:
			return p, err
		case covered:
		case workspace.Contains(base, path):
			p.roots = append(p.roots, workspace.Path{Real: path, Base: base})
		default:
			p.outside = append(p.outside, name+" is a link out of the workspace; memory.search.extraPaths can add its target")
		}
	}
	return p, nil
}

func (p places) rootOf(path string) (workspace.Path, bool) {
	if i := slices.IndexFunc(p.roots, func(root workspace.Path) bool { return workspace.Contains(root.Real, path) }); i >= 0 {
		return p.roots[i], true
	}
	return workspace.Path{}, false
}

func (p places) name() string {
	name := "notes"
	for _, root := range p.roots {
		name += "\n" + root.Real
	}
	return name
}

func isNote(name string) bool { return strings.EqualFold(filepath.Ext(name), ".md") }

// text reads the note at a real path in one of the places.
func (p places) text(ctx context.Context, path string) (string, error) {
	root, _ := p.rootOf(path)
	data, err := workspace.Path{Real: path, Base: root.Base}.ReadFile(ctx, maxNote)
	return strings.ToValidUTF8(strings.ReplaceAll(text.Decode(data), "\r\n", "\n"), "\uFFFD"), err
}

func (p places) reader(ctx context.Context) reader {
	return func(path string) (string, int64, error) {
		var info unix.Stat_t
		if unix.Lstat(path, &info) != nil || info.Mode&unix.S_IFMT != unix.S_IFREG {
			return "", 0, fs.ErrNotExist
		}
		stamp := fileStamp(path, &info)
		if time.Since(time.Unix(info.Ctim.Unix())).Abs() < settled {
			stamp = 0
		}
		content, err := p.text(ctx, path)
		return content, stamp, err
	}
}

func fileStamp(path string, info *unix.Stat_t) int64 {
	return stampOf(hashOf(path) + info.Ctim.Nano()*31 + info.Mtim.Nano()*961 + info.Size)
}

// scan stamps every note. Links below the roots are not followed. visit hears of each directory before it is listed.
func (p places) scan(visit func(dir string)) (found stamps, problems []string) {
	found = stamps{}
	var walk func(dir string, entries []entry)
	walk = func(dir string, entries []entry) {
		for _, e := range entries {
			path := dir + e.name
			if e.err == nil && e.kind == unix.S_IFREG && isNote(path) {
				found[path] = e.stamp
			} else if e.err == nil && e.kind == unix.S_IFDIR {
				visit(path)
				var below []entry
				below, e.err = entriesOf(path)
				walk(path+"/", below)
			}
			if e.err != nil && !errors.Is(e.err, fs.ErrNotExist) {
				problems = append(problems, fmt.Sprintf("%s: %v", path, e.err))
			}
		}
	}
	for _, root := range p.roots {
		walk("", []entry{entryOf(unix.AT_FDCWD, root.Real, root.Real)})
	}
	return found, problems
}

// entry is what a scan needs to know of a directory's entry.
type entry struct {
	name  string
	kind  uint32
	stamp int64
	err   error
}

func entryOf(dir int, name, path string) entry {
	var info unix.Stat_t
	err := unix.Fstatat(dir, name, &info, unix.AT_SYMLINK_NOFOLLOW)
	return entry{name, uint32(info.Mode & unix.S_IFMT), fileStamp(path, &info), err} //nolint:unconvert // Mode is narrower on macOS
}

// entriesOf looks at a large directory on all cores: these system calls are most of an unwatched search's time.
func entriesOf(path string) ([]entry, error) {
	dir, err := os.OpenFile(path, os.O_RDONLY|unix.O_DIRECTORY|unix.O_NOFOLLOW, 0)
	if err != nil {
		return nil, err
	}
	defer dir.Close()
	names, err := dir.Readdirnames(0)
	names = slices.DeleteFunc(names, func(name string) bool { return name == ".git" || name == "node_modules" })
	entries, descriptor := make([]entry, len(names)), int(dir.Fd())
	var looking sync.WaitGroup
	for start := 0; start < len(names); start += scanShare {
		looking.Go(func() {
			for i := start; i < min(start+scanShare, len(names)); i++ {
				entries[i] = entryOf(descriptor, names[i], path+"/"+names[i])
			}
		})
	}
	looking.Wait()
	return entries, err
}

// identity changes when a root directory comes, goes or is replaced, which no watch reports.
func (p places) identity() (sum int64) {
	for _, root := range p.roots {
		var info unix.Stat_t
		if unix.Lstat(root.Real, &info) == nil && info.Mode&unix.S_IFMT == unix.S_IFDIR {
			sum += stampOf(hashOf(root.Real) + int64(info.Ino))
		}
	}
	return sum
}

// notebook keeps the index of some places current.
type notebook struct {
	turn     chan struct{} // held while it is refreshed
	watch    *watcher
	identity int64
	rescanAt time.Time
	problems []string
}

// refresh brings the index up to date, and says what could not be read. A process that will
// search again watches the directories, and then reads only the notes that events name.
func (n *notebook) refresh(ctx context.Context, c collection, p places, lasting bool) ([]string, error) {
	select {
	case n.turn <- struct{}{}:
		defer func() { <-n.turn }()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	changed, complete := n.watch.changes()
	started, identity := time.Now(), p.identity()
	var err error
	if complete && identity == n.identity && started.Before(n.rescanAt) {
		var single []string
		single, err = p.outdatedFiles(c)
		changed = append(changed, single...)
	} else {
		if n.watch == nil && lasting {
			n.watch = newWatcher()
		}
		var present stamps
		present, n.problems = p.scan(n.watch.add)
		n.identity, n.rescanAt = identity, started.Add(rescanFactor*time.Since(started))
		changed, err = c.outdated(present)
	}
	if err == nil {
		slices.Sort(changed)
		err = c.update(ctx, slices.Compact(changed), p.reader(ctx))
	}
	if err != nil {
		n.rescanAt = time.Time{} // the events are spent
		return nil, err
	}
	unread, err := c.problems()
	return slices.Concat(p.outside, n.problems, unread), err
}

// outdatedFiles names the roots that are single notes and differ from the index.
func (p places) outdatedFiles(c collection) (changed []string, err error) {
	for _, root := range p.roots {
		if !isNote(root.Real) {
			continue
		}
		var info unix.Stat_t
		var stamp int64
		indexed, err := c.db.Get([]any{&stamp}, `SELECT stamp FROM memory_documents WHERE collection = ? AND name = ?`, c.id, root.Real)
		if err != nil {
			return nil, err
		}
		if exists := unix.Lstat(root.Real, &info) == nil; exists != indexed || exists && stamp != fileStamp(root.Real, &info) {
			changed = append(changed, root.Real)
		}
	}
	return changed, nil
}
