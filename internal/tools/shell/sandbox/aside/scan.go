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
	"github.com/chela/chela/internal/workspace"
)

const (
	// maxContent is the largest file that can be put back as it was.
	maxContent = 4 << 20
	// maxChildren is how many of the workspace's folders are searched for a repository at each command.
	maxChildren = 32
	// maxListed is the size on disk above which a workspace's top is too long to list at each command.
	maxListed = 64 << 10
	maxLinks  = 40
	// settled is the age from which a file cannot change again without its time changing too.
	settled = time.Second + clockSlack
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
	listings   map[string]listing
	// hooks are the directories that core.hooksPath names.
	hooks []string
	// against, if set, holds the links that may be followed. A new one is a finding itself.
	against *scan
	// earlier saves reading what has not changed.
	earlier *scan
}

func (w *Watch) newScan(against *scan) *scan {
	return &scan{roots: w.place.Roots, items: map[string]item{}, tops: map[string]bool{}, dirs: map[string]bool{}, listings: map[string]listing{}, against: against, earlier: w.accepted}
}

func (w *Watch) scan(against *scan) *scan {
	s, base := w.newScan(against), w.place.Roots[0]
	var children []string
	if stamp, _ := stampOf(base); stamp.size <= maxListed {
		for _, entry := range s.list(base) {
			if entry.IsDir() && entry.Name() != ".git" && len(children) < maxChildren {
				children = append(children, filepath.Join(base, entry.Name()))
			}
		}
	}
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
	for _, child := range children {
		s.repository(child)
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
		s.hookDir("/", dir, protect.IsHookName)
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

// listing is a directory's entries, with the stamp that it had before they were read.
type listing struct {
	item
	entries []os.DirEntry
}

func stampOf(path string) (found item, kind uint32) {
	var stat unix.Stat_t
	_ = unix.Lstat(path, &stat) // what is not there is of no kind
	found = item{mode: fs.FileMode(stat.Mode & 0o777), inode: stat.Ino, size: stat.Size, changed: time.Unix(stat.Ctim.Unix()), seen: time.Now()}
	return found, uint32(stat.Mode & unix.S_IFMT) //nolint:unconvert // the type varies by platform
}

// stillIs reports whether what was read earlier cannot have changed.
func (i item) stillIs(now item) bool { return i.sameStamp(now) && i.seen.Sub(i.changed) > settled }

func (s *scan) list(dir string) []os.DirEntry {
	if known, ok := s.listings[dir]; ok {
		return known.entries
	}
	stamp, kind := stampOf(dir)
	if kind != unix.S_IFDIR {
		return nil
	}
	known := s.earlier.listings[dir]
	if !known.stillIs(stamp) {
		entries, err := os.ReadDir(dir)
		if errors.Is(err, fs.ErrPermission) {
			err = s.within(dir, func(root *os.Root, name string) (err error) {
				entries, err = fs.ReadDir(root.FS(), name)
				return err
			})
		}
		if err != nil {
			return entries
		}
		known = listing{stamp, entries}
	}
	s.listings[dir] = known
	return known.entries
}

// lacks answers from a directory's listing, if there is one, which saves a system call for each absent name.
func (s *scan) lacks(dir, name string) bool {
	known, ok := s.listings[dir]
	return ok && name != ".." && !slices.ContainsFunc(known.entries, func(entry os.DirEntry) bool { return strings.EqualFold(entry.Name(), name) })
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
		if s.lacks(at, part) {
			return "", false
		}
		target, err := os.Readlink(next)
		if errors.Is(err, unix.EINVAL) { // not a link
			at = next
			continue
		}
		if links++; err != nil || links > maxLinks {
			return "", false
		}
		if s.rootOf(next) != "" {
			link, _ := stampOf(next)
			link.mode, link.content = fs.ModeSymlink, []byte(target)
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
	found, kind := stampOf(path)
	if kind != unix.S_IFREG {
		return item{}, false
	}
	if known := s.earlier.items[path]; known.stillIs(found) {
		return known, true
	}
	_ = s.within(path, func(root *os.Root, name string) error { // without content it is known by its stamp
		file, err := root.OpenFile(name, os.O_RDONLY|unix.O_NONBLOCK, 0)
		if err == nil {
			defer file.Close()
			found.content, err = workspace.Path{Real: path}.ReadAll(file, found.size, maxContent)
		}
		return err
	})
	return found, true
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
