// Package workers runs at most one goroutine for each queue, and only while that queue has work.
package workers

import "sync"

// Group is a set of workers by key. The zero Group is ready for use.
type Group[K comparable] struct {
	mu sync.Mutex
	// woken has a key for each worker, and says whether it was woken since it last ran dry.
	woken   map[K]bool
	closed  bool
	running sync.WaitGroup
}

// Wake has step called until it reports that there is no more to do. A worker that
// is already at it looks once more before it ends, so no work is left behind.
func (g *Group[K]) Wake(key K, step func() (more bool)) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.closed {
		return
	}
	if g.woken == nil {
		g.woken = map[K]bool{}
	}
	_, working := g.woken[key]
	if g.woken[key] = working; working {
		return
	}
	g.running.Go(func() {
		for more := true; more; {
			more = step() || g.again(key)
		}
	})
}

// again reports whether a worker that has run dry was woken meanwhile, and otherwise forgets it.
func (g *Group[K]) again(key K) bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.woken[key] {
		g.woken[key] = false
		return true
	}
	delete(g.woken, key)
	return false
}

// Close starts no more workers, and waits for those that run.
func (g *Group[K]) Close() {
	g.mu.Lock()
	g.closed = true
	g.mu.Unlock()
	g.running.Wait()
}
