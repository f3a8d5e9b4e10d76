package agent

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"time"

	"golang.org/x/sys/unix"
)

// The kinds of lock that a session has. The kernel frees them when a process dies, which is how a crash is told.
const (
	turnLock = "turn " // a turn is running
	seatLock = "seat " // someone answers its news
)

// locks are named locks that hold across processes. Within one, waiters get their turn in order.
type locks struct {
	dir    string
	mu     *sync.Mutex
	queues map[string]*queue
}

type queue struct {
	turn  chan struct{}
	users int
}

func newLocks(home string) locks {
	return locks{filepath.Join(home, "locks"), &sync.Mutex{}, map[string]*queue{}}
}

// try takes a lock if it is free, and otherwise returns nil.
func (l locks) try(name string) (unlock func(), err error) {
	sum := sha256.Sum256([]byte(name))
	path := filepath.Join(l.dir, hex.EncodeToString(sum[:16]))
	for {
		file, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE, 0o600)
		if errors.Is(err, os.ErrNotExist) {
			if err = os.MkdirAll(l.dir, 0o700); err == nil {
				file, err = os.OpenFile(path, os.O_RDWR|os.O_CREATE, 0o600)
			}
		}
		if err != nil {
			return nil, fmt.Errorf("cannot lock the session: %w", err)
		}
		if err := unix.Flock(int(file.Fd()), unix.LOCK_EX|unix.LOCK_NB); errors.Is(err, unix.EWOULDBLOCK) {
			return nil, file.Close()
		} else if err != nil {
			return nil, errors.Join(fmt.Errorf("cannot lock the session: %w", err), file.Close())
		}
		// Unlocking removes the file, so this one may be the last holder's.
		held, _ := file.Stat()
		if named, err := os.Stat(path); err == nil && os.SameFile(held, named) {
			return func() {
				_ = os.Remove(path) // a file that stays is only litter
				file.Close()
			}, nil
		}
		file.Close()
	}
}

// wait takes a lock as soon as it is free.
func (l locks) wait(ctx context.Context, name string) (unlock func(), err error) {
	line := l.join(name, 1)
	select {
	case line.turn <- struct{}{}:
	case <-ctx.Done():
		l.join(name, -1)
		return nil, context.Cause(ctx)
	}
	leave := func() { <-line.turn; l.join(name, -1) }
	for pause := time.Millisecond; ; pause = min(2*pause, 50*time.Millisecond) { // a blocking flock could not be cancelled
		if err = context.Cause(ctx); err == nil {
			unlock, err = l.try(name)
		}
		if err != nil {
			leave()
			return nil, err
		}
		if free := unlock; free != nil {
			return func() { free(); leave() }, nil
		}
		time.Sleep(pause)
	}
}

func (l locks) join(name string, users int) *queue {
	l.mu.Lock()
	defer l.mu.Unlock()
	line := l.queues[name]
	if line == nil {
		line = &queue{turn: make(chan struct{}, 1)}
		l.queues[name] = line
	}
	if line.users += users; line.users == 0 {
		delete(l.queues, name)
	}
	return line
}
