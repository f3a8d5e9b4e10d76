package wire

import "sync"

const memoSize = 2000

// Memo remembers the latest few thousand facts that could be asked for again. The zero Memo is ready.
type Memo[V any] struct {
	mu           sync.Mutex
	newer, older map[string]V
}

// Get returns what was put under a key, or the zero value.
func (m *Memo[V]) Get(key string) V {
	m.mu.Lock()
	defer m.mu.Unlock()
	if value, ok := m.newer[key]; ok {
		return value
	}
	return m.older[key]
}

// Put remembers a value.
func (m *Memo[V]) Put(key string, value V) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.newer == nil || len(m.newer) >= memoSize {
		m.newer, m.older = map[string]V{}, m.newer
	}
	m.newer[key] = value
}
