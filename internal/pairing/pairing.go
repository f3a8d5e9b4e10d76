// Package pairing records who has asked to be let in, and who has been: people on
// chat channels, and devices. Nothing is cached, so another process's change holds at once.
package pairing

import (
	"crypto/rand"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/chela/chela/internal/store"
	"github.com/chela/chela/internal/text"
)

const (
	// Life is how long a request waits for an answer.
	Life = time.Hour
	// MaxPending is how many requests may wait on one account.
	MaxPending = 3
)

// ErrFull is the answer to a request when MaxPending others are waiting.
var ErrFull = errors.New("too many pairing requests are waiting")

// Entry is a request or, once approved, a pairing.
type Entry struct {
	// Kind is a channel's name, or "node".
	Kind    string `json:"kind"`
	Account string `json:"account,omitempty"`
	// ID is what the other side has proved itself to be: a sender's id, or the hash of a device's key.
	ID string `json:"id"`
	// Name is what it calls itself. It proves nothing.
	Name string `json:"name,omitempty"`
	// Data is whatever else its kind keeps, such as a public key. It is not shown.
	Data     string `json:"-"`
	Code     string `json:"code"`
	Approved bool   `json:"approved"`
	// AtMs is when it asked, or was approved.
	AtMs int64 `json:"atMs"`
}

func (e *Entry) fields() []any {
	return []any{&e.Kind, &e.Account, &e.ID, &e.Name, &e.Data, &e.Code, &e.Approved, &e.AtMs}
}

const columns = "kind, account, id, name, data, code, approved, at_ms"

// Book holds the entries.
type Book struct{ store *store.Store }

// New returns the book in a store.
func New(db *store.Store) Book { return Book{db} }

func oldest() int64 { return time.Now().Add(-Life).UnixMilli() }

// Request returns the entry for a Kind, Account and ID, approved or not. If there is
// none it makes a request with a code, and reports that as fresh.
func (b Book) Request(asking Entry) (entry Entry, fresh bool, err error) {
	err = b.store.Write(func(tx *store.Tx) error {
		if _, err := tx.Exec("DELETE FROM pairing WHERE NOT approved AND at_ms < ?", oldest()); err != nil {
			return err
		}
		var found bool
		if entry, found, err = get(tx, asking.Kind, asking.Account, asking.ID); found || err != nil {
			return err
		}
		var waiting int
		if _, err := tx.Get([]any{&waiting}, "SELECT count(*) FROM pairing WHERE kind = ? AND account = ? AND NOT approved", asking.Kind, asking.Account); err != nil {
			return err
		}
		if waiting >= MaxPending {
			return ErrFull
		}
		entry, fresh = asking, true
		entry.Code, entry.Approved, entry.AtMs = newCode(), false, time.Now().UnixMilli()
		return put(tx, entry)
	})
	return entry, fresh, err
}

// Put stores an entry as it is given, in place of any with its Kind, Account and ID.
func (b Book) Put(entry Entry) error {
	entry.AtMs = time.Now().UnixMilli()
	return b.store.Durable(func(tx *store.Tx) error { return put(tx, entry) })
}

func put(db store.Querier, e Entry) error {
	_, err := db.Exec("INSERT OR REPLACE INTO pairing ("+columns+") VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
		e.Kind, e.Account, e.ID, text.Shorten(e.Name, 100), e.Data, e.Code, e.Approved, e.AtMs)
	return err
}

// Get returns a pairing, or a request that is still waiting.
func (b Book) Get(kind, account, id string) (entry Entry, found bool, err error) {
	return get(b.store, kind, account, id)
}

func get(db store.Querier, kind, account, id string) (entry Entry, found bool, err error) {
	found, err = db.Get(entry.fields(), "SELECT "+columns+" FROM pairing WHERE kind = ? AND account = ? AND id = ? AND (approved OR at_ms >= ?)", kind, account, id, oldest())
	return entry, found, err
}

// List returns the waiting requests and then the pairings, of one kind or, for "", of all.
func (b Book) List(kind string) ([]Entry, error) {
	return store.All(b.store, (*Entry).fields,
		"SELECT "+columns+" FROM pairing WHERE ?1 IN ('', kind) AND (approved OR at_ms >= ?2) ORDER BY approved, kind, at_ms", kind, oldest())
}

// Approve lets in whoever was given a code. kind may be "".
func (b Book) Approve(kind, code string) (Entry, error) {
	return b.answer("UPDATE pairing SET approved = 1, at_ms = unixepoch() * 1000"+waitingWithCode, kind, code)
}

// Reject drops a request. Whoever made it may ask again. kind may be "".
func (b Book) Reject(kind, code string) (Entry, error) {
	return b.answer("DELETE FROM pairing"+waitingWithCode, kind, code)
}

const waitingWithCode = " WHERE ?1 IN ('', kind) AND code = ?2 AND NOT approved AND at_ms >= ?3 RETURNING " + columns

func (b Book) answer(query, kind, code string) (entry Entry, err error) {
	err = b.store.Durable(func(tx *store.Tx) error {
		found, err := tx.Get(entry.fields(), query, kind, strings.ToUpper(strings.TrimSpace(code)), oldest())
		if err == nil && !found {
			err = fmt.Errorf("no request with the code %s is waiting; a code lasts an hour", code)
		}
		return err
	})
	return entry, err
}

// Revoke ends the pairings of an id, on every account, and returns them. kind may be "".
func (b Book) Revoke(kind, id string) (revoked []Entry, err error) {
	err = b.store.Durable(func(tx *store.Tx) error {
		revoked, err = store.All(tx, (*Entry).fields, "DELETE FROM pairing WHERE ?1 IN ('', kind) AND id = ?2 AND approved RETURNING "+columns, kind, id)
		if err == nil && len(revoked) == 0 {
			err = fmt.Errorf("nobody with the id %s is paired", id)
		}
		return err
	})
	return revoked, err
}

// newCode returns 8 characters that cannot be misread for one another.
func newCode() string {
	const alphabet = "ABCDEFGHJKLMNPQRSTUVWXYZ23456789" // 32, so that every byte maps evenly
	var code [8]byte
	rand.Read(code[:])
	for i, b := range code {
		code[i] = alphabet[int(b)%len(alphabet)]
	}
	return string(code[:])
}
