// Package calllog is the record of every call, whichever door it came by.
package calllog

import (
	"encoding/json"
	"time"

	"github.com/chela/chela/internal/store"
	"github.com/chela/chela/tool"
)

const (
	keptFor   = 30 * 24 * time.Hour
	keptCalls = 100_000
)

// Entry is one call.
type Entry struct {
	ID      int64     `json:"id"`
	At      time.Time `json:"at"`
	Door    tool.Door `json:"door"`
	Agent   string    `json:"agent"`
	Session string    `json:"session,omitempty"`
	Tool    string    `json:"tool"`
	// Args holds no secret and no long text.
	Args json.RawMessage `json:"args"`
	// Decision is "allowed", "approved", "denied", "needs-approval" or "invalid".
	Decision   string  `json:"decision"`
	Error      string  `json:"error,omitempty"`
	DurationMs float64 `json:"durationMs"`
}

// Log reads and writes the record.
type Log struct{ db *store.Store }

// New returns the log that lives in a store.
func New(db *store.Store) Log { return Log{db} }

// Add records a call without making it wait for the disk.
func (l Log) Add(e Entry) {
	l.db.Later(`INSERT INTO calls (at_ms, door, agent, session, tool, args, decision, error, duration_us) VALUES (?,?,?,?,?,?,?,?,?)`,
		e.At.UnixMilli(), string(e.Door), e.Agent, e.Session, e.Tool, string(e.Args), e.Decision, e.Error, int64(e.DurationMs*1000))
	// Ids follow time, so looking at the two oldest rows on each call keeps the log pruned.
	l.db.Later(`DELETE FROM calls WHERE id <= (SELECT min(id) FROM calls) + 1 AND (at_ms < ? OR id <= (SELECT max(id) FROM calls) - ?)`,
		e.At.Add(-keptFor).UnixMilli(), keptCalls)
	if e.Door == tool.DoorCLI {
		go l.db.Flush() // the next command may read the log, in another process
	}
}

// Last returns the newest limit calls that came after the call with that id, oldest first.
func (l Log) Last(limit int, after int64) ([]Entry, error) {
	l.db.Flush()
	var entries []Entry
	err := l.db.Each(func(scan store.Scan) error {
		var e Entry
		var at, micros int64
		var args string
		err := scan(&e.ID, &at, &e.Door, &e.Agent, &e.Session, &e.Tool, &args, &e.Decision, &e.Error, &micros)
		e.At, e.Args, e.DurationMs = time.UnixMilli(at), json.RawMessage(args), float64(micros)/1000
		entries = append(entries, e)
		return err
	}, `SELECT * FROM (SELECT id, at_ms, door, agent, session, tool, args, decision, error, duration_us
		FROM calls WHERE id > ? ORDER BY id DESC LIMIT ?) ORDER BY id`, after, limit)
	return entries, err
}
