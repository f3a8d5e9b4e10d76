package undo

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"time"

	"golang.org/x/sys/unix"
)

// lock lets one change run at a time, across all of a user's chela processes. Its
// file's first byte is set during a change, so finding it set on getting the lock
// means that a process died halfway.
type lock struct {
	path string
	turn chan struct{}

	opening sync.Mutex
	file    *os.File
}

func (l *lock) open() (*os.File, error) {
	l.opening.Lock()
	defer l.opening.Unlock()
	if l.file != nil {
		return l.file, nil
	}
	err := os.MkdirAll(filepath.Dir(l.path), 0o700)
	if err == nil {
		l.file, err = os.OpenFile(l.path, os.O_RDWR|os.O_CREATE, 0o600)
	}
	return l.file, err
}

func (l *lock) acquire(ctx context.Context) (release func(), err error) {
	file, err := l.open()
	if err != nil {
		return nil, fmt.Errorf("cannot keep undo data: %w", err)
	}
	select {
	case l.turn <- struct{}{}:
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	// A blocking flock could not be cancelled.
	for pause := 100 * time.Microsecond; ; pause = min(2*pause, 5*time.Millisecond) {
		err = unix.Flock(int(file.Fd()), unix.LOCK_EX|unix.LOCK_NB)
		if errors.Is(err, unix.EWOULDBLOCK) {
			time.Sleep(pause)
			if err = ctx.Err(); err == nil {
				continue
			}
		}
		if err != nil {
			<-l.turn
			return nil, err
		}
		return func() {
			_ = unix.Flock(int(file.Fd()), unix.LOCK_UN) // cannot fail on a held lock
			<-l.turn
		}, nil
	}
}

// busy reports whether a change is under way, or was when its process died.
func (l *lock) busy() bool {
	file, err := l.open()
	if err != nil {
		return false
	}
	var flag [1]byte
	n, _ := file.ReadAt(flag[:], 0) // a new file is empty
	return n == 1 && flag[0] == 1
}

func (l *lock) markBusy(durable bool) error {
	if _, err := l.file.WriteAt([]byte{1}, 0); err != nil || !durable {
		return err
	}
	return l.file.Sync()
}

func (l *lock) markIdle() {
	_, _ = l.file.WriteAt([]byte{0}, 0) // a flag left set costs one look at the journal
}

func (l *lock) close() error {
	l.opening.Lock()
	defer l.opening.Unlock()
	if l.file == nil {
		return nil
	}
	return l.file.Close()
}
