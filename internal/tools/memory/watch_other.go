//go:build !linux

package memory

// watcher knows nothing on this system, so each search scans the notes.
type watcher struct{}

func newWatcher() *watcher { return nil }

func (*watcher) add(string) {}

func (*watcher) changes() (notes []string, complete bool) { return nil, false }

func (*watcher) close() {}
