// Package undo makes changes to files whole or not at all, and keeps what is needed to take them back.
package undo

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/chela/chela/internal/store"
	"github.com/chela/chela/internal/workspace"
	"github.com/chela/chela/tool"
)

// Journal is the one way by which tools change users' files. It is safe for concurrent use.
type Journal struct {
	db   *store.Store
	lock lock
	warn func(string)
	// stuck is the last failure to roll back, which is reported once.
	stuck string
	// fault lets a test fail a step.
	fault func(Step) error
}

// New returns the journal of a state directory, without touching the disk.
func New(db *store.Store, stateDir string, warn func(string)) *Journal {
	return &Journal{
		db: db, warn: warn, fault: func(Step) error { return nil },
		lock: lock{path: filepath.Join(stateDir, "files.lock"), turn: make(chan struct{}, 1)},
	}
}

// Close releases the journal's lock file.
func (j *Journal) Close() error { return j.lock.close() }

// Change lets plan draft a change in the caller's workspace, then makes it. No
// other change runs meanwhile. It returns the change's id, or 0 if nothing differed.
func (j *Journal) Change(ctx context.Context, toolName string, plan func(*Draft) error) (int64, error) {
	base, err := workspace.RealPath(tool.CallerOf(ctx).Workspace)
	if err != nil {
		return 0, err
	}
	release, err := j.begin(ctx)
	if err != nil {
		return 0, err
	}
	defer release()
	draft := newDraft(base)
	if err := plan(draft); err != nil || len(draft.steps) == 0 {
		return 0, err
	}
	return j.commit(Change{Tool: toolName}, draft)
}

// Undo takes a change back: the one with that id or, for 0, the workspace's
// latest. It refuses if that would destroy anything done since.
func (j *Journal) Undo(ctx context.Context, dir string, id int64) (Change, error) {
	release, err := j.begin(ctx)
	if err != nil {
		return Change{}, err
	}
	defer release()
	change, err := j.undoable(dir, id)
	if err != nil {
		return change, err
	}
	steps, err := j.Steps(change.ID)
	if err != nil {
		return change, err
	}
	draft := newDraft(change.Workspace)
	for _, step := range slices.Backward(steps) {
		if err := draft.reverse(step, false); err != nil {
			return change, fmt.Errorf("change %d was not undone, and no file was touched: %w", change.ID, err)
		}
	}
	_, err = j.commit(Change{Tool: "undo", Undoes: change.ID}, draft)
	return change, err
}

// Recover rolls back a change whose process died halfway. When there is none it costs one system call.
func (j *Journal) Recover(ctx context.Context) error {
	if !j.lock.busy() {
		return nil
	}
	release, err := j.begin(ctx)
	if err == nil {
		release()
	}
	return err
}

func (j *Journal) begin(ctx context.Context) (release func(), err error) {
	if release, err = j.lock.acquire(ctx); err != nil || !j.lock.busy() {
		return release, err
	}
	if err := j.finishPending(); err == nil {
		j.stuck = ""
		j.lock.markIdle()
	} else if j.stuck != err.Error() {
		j.stuck = err.Error()
		j.warn("an interrupted change cannot be rolled back yet: " + j.stuck)
	}
	return release, nil
}

func (j *Journal) finishPending() error {
	pending, err := j.changes(selectChanges + "WHERE state = 'pending' ORDER BY id DESC")
	if err != nil {
		return err
	}
	for _, change := range pending {
		steps, err := j.Steps(change.ID)
		if err != nil {
			return err
		}
		// The end of an atomic change is not synced, so one that landed may have been acknowledged.
		if isAtomic(steps) && landed(change.Workspace, steps) {
			err = j.db.Durable(change.markDone)
		} else {
			err = j.abandon(change, steps)
			if err == nil {
				j.warn(fmt.Sprintf("rolled back an interrupted %s: %s", change.Tool, change.Summary))
			}
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func landed(base string, steps []Step) bool {
	return len(steps) > 0 && newDraft(base).reverse(steps[len(steps)-1], false) == nil
}

// isAtomic reports whether no moment of the change leaves old content only in the journal.
func isAtomic(steps []Step) bool {
	files := 0
	for _, step := range steps {
		if step.Kind == Overwrite && len(step.Old) > 0 {
			return false
		}
		if step.Kind != MakeDir {
			files++
		}
	}
	return files <= 1
}

func (j *Journal) commit(change Change, draft *Draft) (int64, error) {
	change.Workspace, change.Summary = draft.base, draft.summary()
	atomic, write := isAtomic(draft.steps), j.db.Durable
	if atomic {
		write = j.db.Write
	}
	err := j.lock.markBusy(!atomic)
	if err == nil {
		err = write(func(tx *store.Tx) error { return change.insert(tx, draft.steps) })
	}
	if err != nil {
		return 0, fmt.Errorf("cannot keep undo data: %w", err)
	}
	if err = draft.apply(j.fault); err == nil {
		err = write(change.markDone)
	}
	if err != nil {
		if failed := j.abandon(change, draft.steps); failed != nil {
			return 0, fmt.Errorf("%w; the rollback is not complete (%w), and the next call will finish it", err, failed)
		}
		change.ID = 0
	}
	if j.stuck == "" {
		j.lock.markIdle()
	}
	return change.ID, err
}

func (j *Journal) abandon(change Change, steps []Step) error {
	if _, err := os.Stat(change.Workspace); !errors.Is(err, fs.ErrNotExist) {
		if err := rollBack(change.Workspace, steps); err != nil {
			return err
		}
	}
	return j.db.Durable(func(tx *store.Tx) error {
		_, err := tx.Exec("UPDATE changes SET state = 'rolled-back' WHERE id = ?", change.ID)
		return err
	})
}
