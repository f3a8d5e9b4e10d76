package approval

import (
	"context"
	"crypto/rand"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/chela/chela/internal/store"
	"github.com/chela/chela/internal/text"
	"github.com/chela/chela/tool"
)

const (
	// Lifetime is how long a question waits for its answer, and an answer for its call.
	Lifetime = 30 * time.Minute
	// The answer may come from another process, so a waiter looks this often.
	pollEvery  = 100 * time.Millisecond
	maxWaiting = 200
)

// Pending is something that waits for a person: a call, or a change that was set aside.
type Pending struct {
	tool.Request
	AtMs int64 `json:"createdAtMs"`
	// ExpiresMs is 0 for what was set aside, which waits for ever.
	ExpiresMs int64 `json:"expiresAtMs,omitempty"`
	// Rules are what allow-always stores.
	Rules []Rule `json:"rules,omitempty"`
	Aside *Aside `json:"aside,omitempty"`

	decision tool.Decision
}

// Aside is a change that a command made and that was taken back until a person approves it.
type Aside struct {
	// Path is the file that was changed.
	Path string `json:"path"`
	// Kept is where the change is kept. The desk never removes it.
	Kept string `json:"kept"`
	// Data is whatever else Restore needs.
	Data json.RawMessage `json:"data,omitempty"`
}

// Desk holds the pending approvals and the stored rules of all chela processes that share a store.
type Desk struct {
	// Restore puts back what was set aside. If it fails, the item stays pending.
	Restore func(Aside) error

	db *store.Store
}

// NewDesk returns the desk of a store, without touching the disk.
func NewDesk(db *store.Store) *Desk { return &Desk{db: db} }

// List returns what waits for a decision, oldest first.
func (d *Desk) List() ([]Pending, error) {
	return selectPending(d.db, `decision = '' AND (expires_ms = 0 OR expires_ms > ?)`, time.Now().UnixMilli())
}

// SetAside files a change of the caller's for chela approvals, and returns its id. summary is one line for a person.
func (d *Desk) SetAside(caller tool.Caller, summary string, aside Aside) (id string, err error) {
	item := Pending{Aside: &aside, Request: tool.Request{Tool: "exec", Agent: caller.Agent, Session: caller.Session, Summary: text.Visible(summary)}}
	err = insert(d.db, &item, "", "")
	return item.ID, err
}

// Resolve records a person's decision. An allowed call goes through if it is waiting,
// and otherwise when it is made again; an allowed change is restored at once.
func (d *Desk) Resolve(id string, decision tool.Decision) (item Pending, err error) {
	if item, err = d.decide(strings.ToLower(strings.TrimSpace(id)), decision); err != nil || item.Aside == nil || decision == tool.Deny {
		return item, err
	}
	if err = errors.ErrUnsupported; d.Restore != nil {
		err = d.Restore(*item.Aside)
	}
	if err != nil {
		_, reopening := d.db.Exec(`UPDATE approvals SET decision = '' WHERE id = ?`, item.ID)
		return item, errors.Join(fmt.Errorf("cannot restore %s: %w", item.Aside.Path, err), reopening)
	}
	return item, nil
}

func (d *Desk) decide(id string, decision tool.Decision) (item Pending, err error) {
	err = d.db.Write(func(tx *store.Tx) error {
		if item, err = find(tx, id); err != nil {
			return err
		}
		if item.decision != "" {
			return tool.Errorf(tool.Conflict, "approval %s was already answered: %s", id, item.decision)
		}
		if !slices.Contains(item.Choices(), decision) {
			return tool.Errorf(tool.Invalid, "approval %s takes one of %v, not %q", id, item.Choices(), decision)
		}
		if decision == tool.AllowAlways {
			if err := addRules(tx, item.Rules); err != nil {
				return err
			}
		}
		if item.Aside == nil {
			item.ExpiresMs = time.Now().Add(Lifetime).UnixMilli()
		}
		_, err := tx.Exec(`UPDATE approvals SET decision = ?, expires_ms = ? WHERE id = ?`, string(decision), item.ExpiresMs, id)
		return err
	})
	return item, err
}

// Wait returns the decision on a request once someone has resolved it, in any process.
// It fails when the request expires or lapses. An Approver that shows a request in a
// chat or on a page ends with it.
func (d *Desk) Wait(ctx context.Context, id string) (tool.Decision, error) {
	for {
		if item, err := find(d.db, id); err != nil || item.decision != "" {
			return item.decision, err
		}
		select {
		case <-ctx.Done():
			return "", context.Cause(ctx)
		case <-time.After(pollEvery):
		}
	}
}

// LapseNode voids the questions and unused answers about commands on a node, as tool.Command.Node names it.
func (d *Desk) LapseNode(node string) error {
	_, err := d.db.Exec(`UPDATE approvals SET expires_ms = 1 WHERE node = ? AND node != ''`, node)
	return err
}

// open returns the live request for a call, answered or not, and files item if there is none.
func (d *Desk) open(item Pending, call, node string) (Pending, error) {
	now := time.Now()
	err := d.db.Write(func(tx *store.Tx) error {
		live, err := selectPending(tx, `call = ? AND NOT spent AND expires_ms > ?`, call, now.UnixMilli())
		if err != nil {
			return err
		}
		if len(live) > 0 {
			item = live[0]
			return nil
		}
		if _, err := tx.Exec(`DELETE FROM approvals WHERE expires_ms BETWEEN 1 AND ?`, now.Add(-Lifetime).UnixMilli()); err != nil {
			return err
		}
		var waiting int
		if _, err := tx.Get([]any{&waiting}, `SELECT count(*) FROM approvals WHERE decision = '' AND expires_ms > ?`, now.UnixMilli()); err != nil {
			return err
		}
		if waiting >= maxWaiting {
			return tool.Errorf(tool.TooLarge, "this needs approval, but %d requests are waiting already; chela approvals list shows them", waiting)
		}
		item.ExpiresMs = now.Add(Lifetime).UnixMilli()
		return insert(tx, &item, call, node)
	})
	return item, err
}

// spend uses a decision up, and returns it. It returns "" if there is none, or another call was quicker.
func (d *Desk) spend(id string) (decision tool.Decision, err error) {
	_, err = d.db.Get([]any{&decision},
		`UPDATE approvals SET spent = 1 WHERE id = ? AND decision != '' AND NOT spent AND expires_ms > ? RETURNING decision`, id, time.Now().UnixMilli())
	return decision, err
}

func insert(db store.Querier, item *Pending, call, node string) error {
	var random [4]byte
	rand.Read(random[:])
	item.ID, item.AtMs = hex.EncodeToString(random[:]), time.Now().UnixMilli()
	body, err := json.Marshal(item)
	if err != nil {
		return err
	}
	_, err = db.Exec(`INSERT INTO approvals VALUES (?, ?, ?, '', 0, ?, ?, ?)`, item.ID, call, node, item.AtMs, item.ExpiresMs, string(body))
	return err
}

func find(db store.Querier, id string) (Pending, error) {
	found, err := selectPending(db, `id = ?`, id)
	switch {
	case err != nil:
		return Pending{}, err
	case len(found) == 0:
		return Pending{}, tool.Errorf(tool.NotFound, "there is no approval %q; chela approvals list shows what waits", id)
	case found[0].ExpiresMs != 0 && found[0].ExpiresMs <= time.Now().UnixMilli():
		return Pending{}, tool.Errorf(tool.Timeout, "approval %s has expired; the call must be made again", id)
	}
	return found[0], nil
}

func selectPending(db store.Querier, where string, args ...any) (all []Pending, err error) {
	err = db.Each(func(scan store.Scan) error {
		var item Pending
		var body []byte
		var expires int64
		if err := errors.Join(scan(&body, &item.decision, &expires), json.Unmarshal(body, &item)); err != nil {
			return err
		}
		item.ExpiresMs = expires
		all = append(all, item)
		return nil
	}, `SELECT body, decision, expires_ms FROM approvals WHERE `+where+` ORDER BY rowid`, args...)
	return all, err
}
