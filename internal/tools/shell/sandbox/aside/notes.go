package aside

import (
	"io/fs"
	"path/filepath"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"github.com/chela/chela/internal/workspace"
)

// changedNotes lists the memory files that have changed since the commands began.
func (w *Watch) changedNotes() (paths []string) {
	for _, name := range []string{"MEMORY.md", "memory.md", "memory"} {
		top, _ := workspace.RealPath(filepath.Join(w.place.Roots[0], name)) // a loop of links holds no note
		var movedIn []string
		_ = filepath.WalkDir(top, func(path string, entry fs.DirEntry, err error) error { // the callback never fails
			var stat unix.Stat_t
			recent := err == nil && unix.Lstat(path, &stat) == nil && time.Unix(stat.Ctim.Unix()).After(w.since.Add(-clockSlack))
			// A directory that was renamed has a newer change time than its last entry, and its files keep their old ones.
			if recent && entry.IsDir() && stat.Ctim != stat.Mtim {
				movedIn = append(movedIn, path)
			} else if real, _ := workspace.RealPath(path); recent && !entry.IsDir() || slices.ContainsFunc(movedIn, func(dir string) bool { return workspace.Contains(dir, path) }) {
				paths = append(paths, real)
			}
			return nil
		})
	}
	return paths
}
