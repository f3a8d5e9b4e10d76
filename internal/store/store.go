// Package store is chela's one SQLite database. It opens on first use, and
// several chela processes may share it. Each feature keeps its own queries.
package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"sync"

	_ "modernc.org/sqlite" // the driver registers itself
)

// FileName is the database's name in chela's state directory.
const FileName = "state.db"

// Store is the database. It has one connection, so goroutines take turns instead
// of sleeping on SQLite's busy timer. A callback must therefore not use the Store
// again, only the Tx that it is given. Statements are short and cannot be cancelled.
type Store struct {
	path string
	warn func(string)

	mu     sync.Mutex
	db     *sql.DB
	tx     *Tx
	closed bool

	later queue
}

// New returns the store in a state directory, without touching the disk.
// warn hears of writes that failed after their caller had moved on.
func New(dir string, warn func(string)) *Store {
	return &Store{path: filepath.Join(dir, FileName), warn: warn}
}

// Exec runs one statement and returns how many rows it changed.
func (s *Store) Exec(query string, args ...any) (changed int64, err error) {
	err = s.with(func(tx *Tx) error {
		changed, err = tx.Exec(query, args...)
		return err
	})
	return changed, err
}

// Get scans the first row of a query into the pointers, and reports whether there was one.
func (s *Store) Get(into []any, query string, args ...any) (found bool, err error) {
	err = s.with(func(tx *Tx) error {
		found, err = tx.Get(into, query, args...)
		return err
	})
	return found, err
}

// Each calls row for each row of a query.
func (s *Store) Each(row func(Scan) error, query string, args ...any) error {
	return s.with(func(tx *Tx) error { return tx.Each(row, query, args...) })
}

// Write runs change in one transaction. Once it returns, the change survives a
// killed process, though not yet a loss of power.
func (s *Store) Write(change func(*Tx) error) error {
	return s.with(func(tx *Tx) error { return tx.atomically(change) })
}

// Durable is Write with a sync: the change survives a loss of power too.
func (s *Store) Durable(change func(*Tx) error) error {
	return s.with(func(tx *Tx) error {
		if err := tx.script("PRAGMA synchronous = FULL"); err != nil {
			return err
		}
		return errors.Join(tx.atomically(change), tx.script("PRAGMA synchronous = NORMAL"))
	})
}

// Close writes what is queued and closes the database.
func (s *Store) Close() error {
	s.Flush()
	s.mu.Lock()
	defer s.mu.Unlock()
	s.closed = true
	return s.disconnect()
}

func (s *Store) with(use func(*Tx) error) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed {
		return errors.New("the store is closed")
	}
	if s.tx == nil {
		if err := s.connect(); err != nil {
			return errors.Join(fmt.Errorf("cannot open %s: %w", s.path, err), s.disconnect())
		}
	}
	return use(s.tx)
}

func (s *Store) connect() (err error) {
	if err := s.create(); err != nil {
		return err
	}
	if s.db, s.tx, err = open(s.path); err != nil {
		return err
	}
	if err := s.tx.script("PRAGMA synchronous = NORMAL; PRAGMA foreign_keys = ON; PRAGMA journal_size_limit = 8388608"); err != nil {
		return err
	}
	return migrate(s.tx)
}

// create builds a new database aside and links it into place. Processes that start
// together then never race to switch it to WAL, which SQLite does not wait for.
func (s *Store) create() error {
	if _, err := os.Stat(s.path); !errors.Is(err, os.ErrNotExist) {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(s.path), 0o700); err != nil {
		return err
	}
	draft, err := os.CreateTemp(filepath.Dir(s.path), FileName+".new-") // mode 0600
	if err != nil {
		return err
	}
	defer os.Remove(draft.Name())
	defer draft.Close()
	db, tx, err := open(draft.Name())
	if err != nil {
		return err
	}
	if err = tx.script("PRAGMA synchronous = OFF; PRAGMA journal_mode = MEMORY"); err == nil {
		err = errors.Join(migrate(tx), tx.script("PRAGMA journal_mode = WAL"))
	}
	if err := errors.Join(err, tx.close(), db.Close(), draft.Sync(), draft.Close()); err != nil {
		return err
	}
	if err := os.Link(draft.Name(), s.path); !errors.Is(err, os.ErrExist) {
		return err
	}
	return nil
}

func open(path string) (*sql.DB, *Tx, error) {
	name := url.URL{Scheme: "file", Path: path, RawQuery: "_pragma=busy_timeout(15000)"}
	db, err := sql.Open("sqlite", name.String())
	if err != nil {
		return nil, nil, err
	}
	conn, err := db.Conn(context.Background())
	if err != nil {
		return nil, nil, errors.Join(err, db.Close())
	}
	return db, &Tx{conn: conn, prepared: map[string]*sql.Stmt{}}, nil
}

func (s *Store) disconnect() error {
	if s.tx == nil {
		return nil
	}
	err := errors.Join(s.tx.close(), s.db.Close())
	s.db, s.tx = nil, nil
	return err
}
