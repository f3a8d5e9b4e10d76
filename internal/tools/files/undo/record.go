package undo

import (
	"encoding/json"
	"fmt"
	"strings"
	"time"

	"github.com/chela/chela/internal/store"
	"github.com/chela/chela/internal/workspace"
	"github.com/chela/chela/tool"
)

const (
	keptFor   = 7 * 24 * time.Hour
	keptBytes = 512 << 20
	// Pruning reads every change's size, so small changes do it only now and then.
	pruneEvery, pruneAbove = 256, 1 << 20

	maxNamed      = 5
	selectChanges = "SELECT id, at_ms, workspace, tool, summary, state, undoes FROM changes "
)

// Change is one call's change to files.
type Change struct {
	ID        int64  `json:"id"`
	AtMs      int64  `json:"atMs"`
	Workspace string `json:"workspace"`
	Tool      string `json:"tool"`
	// Summary names the files.
	Summary string `json:"summary"`
	// State is "done" or "undone".
	State string `json:"state"`
	// Undoes is the id of the change that this one took back, or 0.
	Undoes int64 `json:"undoes,omitempty"`
}

// List returns the latest changes in a workspace, newest first.
func (j *Journal) List(dir string, limit int) ([]Change, error) {
	base, err := workspace.RealPath(dir)
	if err != nil {
		return nil, err
	}
	return j.changes(selectChanges+"WHERE workspace = ? AND state IN ('done', 'undone') ORDER BY id DESC LIMIT ?", base, limit)
}

// Steps returns what a change did, in order.
func (j *Journal) Steps(id int64) (steps []Step, err error) {
	err = j.db.Each(func(scan store.Scan) error {
		var step Step
		var encoded []byte
		if err := scan(&encoded, &step.Old, &step.New); err != nil {
			return err
		}
		err := json.Unmarshal(encoded, &step)
		steps = append(steps, step)
		return err
	}, "SELECT step, old, new FROM change_steps WHERE change_id = ? ORDER BY position", id)
	return steps, err
}

func (j *Journal) changes(query string, args ...any) ([]Change, error) {
	return store.All(j.db, func(c *Change) []any {
		return []any{&c.ID, &c.AtMs, &c.Workspace, &c.Tool, &c.Summary, &c.State, &c.Undoes}
	}, query, args...)
}

func (j *Journal) undoable(dir string, id int64) (Change, error) {
	base, err := workspace.RealPath(dir)
	if err != nil {
		return Change{}, err
	}
	found, err := j.changes(selectChanges+`WHERE id = ?1 OR ?1 = 0 AND workspace = ?2 AND state = 'done' AND undoes = 0
		ORDER BY id DESC LIMIT 1`, id, base)
	switch {
	case err != nil:
		return Change{}, err
	case len(found) == 0 && id == 0:
		return Change{}, tool.Errorf(tool.NotFound, "there is no change to undo in %s", base)
	case len(found) == 0:
		return Change{}, tool.Errorf(tool.NotFound, "there is no change %d; changes are kept for 7 days", id)
	case found[0].State != "done":
		return Change{}, tool.Errorf(tool.Conflict, "change %d is already %s", id, found[0].State)
	}
	return found[0], nil
}

func (c *Change) insert(tx *store.Tx, steps []Step) error {
	size := 0
	for _, step := range steps {
		size += len(step.Old) + len(step.New)
	}
	_, err := tx.Get([]any{&c.ID}, `INSERT INTO changes (at_ms, workspace, tool, summary, state, undoes, bytes)
		VALUES (?, ?, ?, ?, 'pending', ?, ?) RETURNING id`, time.Now().UnixMilli(), c.Workspace, c.Tool, c.Summary, c.Undoes, size)
	if err != nil {
		return err
	}
	for position, step := range steps {
		encoded, _ := json.Marshal(step) // plain values always encode
		if _, err := tx.Exec("INSERT INTO change_steps VALUES (?, ?, ?, ?, ?)", c.ID, position, string(encoded), step.Old, step.New); err != nil {
			return err
		}
	}
	if c.ID%pruneEvery != 0 && size < pruneAbove {
		return nil
	}
	_, err = tx.Exec(`DELETE FROM changes WHERE state != 'pending' AND id IN (
		SELECT id FROM (SELECT id, at_ms, sum(bytes) OVER (ORDER BY id DESC) AS total FROM changes) WHERE at_ms < ? OR total > ?)`,
		time.Now().Add(-keptFor).UnixMilli(), keptBytes)
	return err
}

func (c *Change) markDone(tx *store.Tx) error {
	_, err := tx.Exec("UPDATE changes SET state = 'done' WHERE id = ?", c.ID)
	// Undoing an undo brings back what that had undone, and so on down the chain.
	for id, undone := c.Undoes, true; id != 0 && err == nil; undone = !undone {
		var found bool
		found, err = tx.Get([]any{&id}, "UPDATE changes SET state = iif(?, 'undone', 'done') WHERE id = ? RETURNING undoes", undone, id)
		if !found {
			break
		}
	}
	return err
}

func (d *Draft) summary() string {
	var names []string
	seen := map[string]bool{}
	for _, step := range d.steps {
		if step.Kind != MakeDir && step.Kind != RemoveDir && !seen[step.Path] {
			seen[step.Path] = true
			names = append(names, d.path(step.Path).String())
		}
	}
	if len(names) > maxNamed {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:maxNamed], ", "), len(names)-maxNamed)
	}
	return strings.Join(names, ", ")
}

// Latest returns the latest changes in all workspaces, newest first.
func (j *Journal) Latest(limit int) ([]Change, error) {
	return j.changes(selectChanges+"WHERE state IN ('done', 'undone') ORDER BY id DESC LIMIT ?", limit)
}
