package approval

import (
	"crypto/rand"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"github.com/chela/chela/internal/store"
	"github.com/chela/chela/internal/workspace"
)

const maxRemembered = 4096

const (
	sessionIsMarked = `SELECT 1 FROM marked_sessions WHERE session = ?`
	fileIsMarked    = `SELECT 1 FROM marked_files WHERE path = ?`
	markFamily      = `WITH RECURSIVE family (session) AS (
		SELECT ? UNION SELECT other FROM session_links JOIN family USING (session)
	) INSERT OR IGNORE INTO marked_sessions SELECT session FROM family`
)

// Marks records which sessions have seen outside content, and which notes they wrote.
// Where the record cannot be read, everything counts as marked.
type Marks struct {
	db *store.Store
	// stampFile changes with every change by any process, so answers can be remembered until then.
	stampFile string

	mu      sync.Mutex
	stamp   string
	answers map[[2]string]bool
}

// NewMarks returns the marks of a state directory, without touching the disk.
func NewMarks(db *store.Store, home string) *Marks {
	return &Marks{db: db, stampFile: filepath.Join(home, store.FileName+"-marks")}
}

// Mark records that a session has seen outside content, and so have those linked to it.
func (m *Marks) Mark(session string) error {
	if marked, err := m.ask(sessionIsMarked, session); session == "" || marked && err == nil {
		return nil
	}
	return m.change(func(tx *store.Tx) error {
		_, err := tx.Exec(markFamily, session)
		return err
	})
}

// Marked reports whether a session has seen outside content. The empty session never has.
func (m *Marks) Marked(session string) bool {
	marked, err := m.ask(sessionIsMarked, session)
	return marked || err != nil
}

// Link makes two sessions share their mark, the one they have and any that comes later.
func (m *Marks) Link(child, parent string) error {
	if child == "" || parent == "" {
		return nil
	}
	return m.change(func(tx *store.Tx) error {
		if _, err := tx.Exec(`INSERT OR IGNORE INTO session_links VALUES (?1, ?2), (?2, ?1)`, child, parent); err != nil {
			return err
		}
		marked, err := tx.Get([]any{new(int)}, `SELECT 1 FROM marked_sessions WHERE session IN (?, ?)`, child, parent)
		if marked {
			_, err = tx.Exec(markFamily, child)
		}
		return err
	})
}

// Clear starts a session afresh, with no mark and no links.
func (m *Marks) Clear(session string) error {
	return m.change(func(tx *store.Tx) error {
		if _, err := tx.Exec(`DELETE FROM session_links WHERE session = ?1 OR other = ?1`, session); err != nil {
			return err
		}
		_, err := tx.Exec(`DELETE FROM marked_sessions WHERE session = ?`, session)
		return err
	})
}

// MarkFiles records that a marked session changed files, given by their real paths.
// Only what can serve as memory is recorded: Markdown.
func (m *Marks) MarkFiles(paths ...string) error {
	for _, path := range paths {
		if marked, err := m.ask(fileIsMarked, path); !isNote(path) || marked && err == nil {
			continue
		}
		if err := m.change(func(tx *store.Tx) error {
			_, err := tx.Exec(`INSERT OR IGNORE INTO marked_files VALUES (?)`, path)
			return err
		}); err != nil {
			return err
		}
	}
	return nil
}

// FileMarked reports whether a marked session wrote the note at a real path.
func (m *Marks) FileMarked(path string) bool {
	marked, err := m.ask(fileIsMarked, path)
	return marked || err != nil
}

// TrustFile takes a note's mark away, and reports whether it had one.
func (m *Marks) TrustFile(path string) (had bool, err error) {
	err = m.change(func(tx *store.Tx) error {
		removed, err := tx.Exec(`DELETE FROM marked_files WHERE path = ?`, path)
		had = removed > 0
		return err
	})
	return had, err
}

func isNote(path string) bool { return strings.EqualFold(filepath.Ext(path), ".md") }

// isMemory reports whether a real path is MEMORY.md or a note under memory/ in a workspace.
func isMemory(base, path string) bool {
	if !isNote(path) {
		return false
	}
	for _, name := range []string{"MEMORY.md", "memory.md", "memory"} {
		if place, err := workspace.RealPath(filepath.Join(base, name)); err == nil && workspace.Contains(place, path) {
			return true
		}
	}
	return false
}

func (m *Marks) ask(query, key string) (bool, error) {
	if key == "" {
		return false, nil
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	stamp, _ := os.ReadFile(m.stampFile) // it is missing until the first change
	if m.answers == nil || string(stamp) != m.stamp || len(m.answers) >= maxRemembered {
		m.stamp, m.answers = string(stamp), map[[2]string]bool{}
	}
	if found, known := m.answers[[2]string{query, key}]; known {
		return found, nil
	}
	found, err := m.db.Get([]any{new(int)}, query, key)
	if err == nil {
		m.answers[[2]string{query, key}] = found
	}
	return found, err
}

func (m *Marks) change(write func(*store.Tx) error) error {
	if err := m.db.Write(write); err != nil {
		return err
	}
	return os.WriteFile(m.stampFile, []byte(rand.Text()), 0o600)
}
