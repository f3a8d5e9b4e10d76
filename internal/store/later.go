package store

import (
	"sync"
	"time"
)

const (
	// gatherFor is how long a statement waits for others to share its transaction. One that was
	// written at once would hold the connection just when the next call needs it.
	gatherFor = 20 * time.Millisecond
	// maxQueued bounds memory when the disk cannot keep up.
	maxQueued = 1024
)

type statement struct {
	query string
	args  []any
}

type queue struct {
	mu      sync.Mutex
	waiting []statement
	writing sync.Mutex // held while a batch is on its way, which keeps batches in order
	failing bool
}

// Later runs a statement in the background, in order with other such statements.
// It is for records that a call should not wait for. Whoever reads them calls Flush first.
func (s *Store) Later(query string, args ...any) {
	s.later.mu.Lock()
	s.later.waiting = append(s.later.waiting, statement{query, args})
	queued := len(s.later.waiting)
	s.later.mu.Unlock()
	switch {
	case queued == 1:
		time.AfterFunc(gatherFor, s.Flush)
	case queued >= maxQueued:
		s.Flush()
	}
}

// Flush returns once everything given to Later so far is written.
func (s *Store) Flush() {
	s.later.writing.Lock()
	defer s.later.writing.Unlock()
	s.later.mu.Lock()
	batch := s.later.waiting
	s.later.waiting = nil
	s.later.mu.Unlock()
	if len(batch) == 0 {
		return
	}
	err := s.Write(func(tx *Tx) error {
		for _, each := range batch {
			if _, err := tx.Exec(each.query, each.args...); err != nil {
				return err
			}
		}
		return nil
	})
	if err != nil && !s.later.failing {
		s.warn("calls are not being recorded: " + err.Error())
	}
	s.later.failing = err != nil
}
