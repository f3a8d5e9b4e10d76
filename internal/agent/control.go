package agent

import (
	"context"
	"errors"

	"github.com/chela/chela/internal/store"
	"github.com/chela/chela/internal/tools/sessions"
	"github.com/chela/chela/tool"
)

// Stop ends the turn and the subagents of a session, given by its full key, in whichever process they run.
// Posts that wait are kept for its next turn. It reports whether a turn was running.
func (r *Runner) Stop(key string) (wasRunning bool, err error) {
	err = r.Dismiss(key)
	_, hushErr := r.host.Store.Exec(`UPDATE session_inbox SET wake = 0 WHERE session = ? AND post IS NOT NULL`, key)
	err = errors.Join(err, hushErr)
	if t := r.running(key); t != nil {
		t.cancel(ErrStopped)
		return true, err
	}
	unlock, lockErr := r.locks.try(turnLock + key)
	if unlock != nil {
		defer unlock()
	}
	_, stopErr := r.host.Store.Exec(`UPDATE sessions SET stop = 1, resumable = 0 WHERE key = ?`, key)
	return unlock == nil && lockErr == nil, errors.Join(err, lockErr, stopErr)
}

// Dismiss ends the subagents of a session, given by its full key. News that waits then starts no turn, unless a chat expects one.
func (r *Runner) Dismiss(key string) error { return r.dismissSince(key, 0) }

func (r *Runner) dismissSince(key string, startedMs int64) error {
	children, err := r.sessions.Children(key, 0)
	for _, child := range children {
		if child.StartedAt >= startedMs {
			_, killErr := r.kill(child.Session, true)
			err = errors.Join(err, killErr)
		}
	}
	_, hushErr := r.host.Store.Exec(`UPDATE session_inbox SET wake = 0
		WHERE session = ? AND post IS NOT NULL AND post ->> '$.caller.chat' IS NULL AND post ->> '$.fromUser' IS NULL`, key)
	return errors.Join(err, hushErr)
}

// Reset stops a session, given by its full key, and starts a new conversation under that key:
// with no history, no news, no model override and no mark of outside content.
func (r *Runner) Reset(ctx context.Context, key string) error {
	if _, err := r.Stop(key); err != nil {
		return err
	}
	unlock, err := r.locks.wait(ctx, turnLock+key)
	if err != nil {
		return err
	}
	defer unlock()
	r.host.Exits(key)
	err = r.host.Store.Write(func(tx *store.Tx) error {
		_, forget := tx.Exec(`UPDATE transcript SET live = 0 WHERE session = ? AND live`, key)
		_, drop := tx.Exec(`UPDATE session_inbox SET post = NULL WHERE session = ? AND NOT wake`, key)
		_, start := tx.Exec(`UPDATE sessions SET revision = ?2, first_message = (SELECT coalesce(max(id), 0) + 1 FROM transcript),
			status = 'done', resumable = 0, model_override = '', started_ms = ?3, updated_ms = ?3,
			input_tokens = 0, output_tokens = 0, cache_read = 0, cache_write = 0, context_tokens = 0, cost = 0 WHERE key = ?1`, key, NewName(), now())
		return errors.Join(forget, drop, start)
	})
	if err != nil {
		return err
	}
	return r.host.Marks.Clear(key)
}

// SetModel makes a session, given by its full key, use a model from now on, and returns that model's
// full name. "default" gives it its agent's again.
func (r *Runner) SetModel(key, ref string) (string, error) {
	agentID, override := sessions.AgentOf(key), ""
	if ref == "default" {
		ref = ""
	}
	target, err := r.host.Models.Resolve(r.host.Dispatcher().Config, agentID, ref)
	if err != nil {
		return "", tool.Errorf(tool.Invalid, "The model is unchanged: %w", err)
	}
	if ref != "" {
		override = target.Ref()
	}
	r.host.Store.Flush()
	_, err = r.host.Store.Exec(`INSERT INTO sessions (key, agent, caller, status, model_override, started_ms, updated_ms)
		VALUES (?1, ?2, ?3, 'done', ?4, ?5, ?5) ON CONFLICT (key) DO UPDATE SET model_override = ?4`,
		key, agentID, encode(tool.Caller{Door: tool.DoorAgent, Agent: agentID, Session: key}), override, now())
	return target.Ref(), err
}

// Yield ends a session's turn after the present calls, and reports whether one is running here.
func (r *Runner) Yield(key, message string) bool {
	t := r.running(key)
	if t != nil {
		t.yield.Store(&message)
	}
	return t != nil
}

// Working reports whether a turn of a session is running, in any process.
func (r *Runner) Working(key string) bool {
	unlock, _ := r.locks.try(turnLock + key) // if that fails, the stored state is all there is to go by
	if unlock != nil {
		unlock()
	}
	return unlock == nil
}
