package agent

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/chela/chela/internal/config"
	"github.com/chela/chela/internal/store"
	"github.com/chela/chela/internal/tools/sessions"
	"github.com/chela/chela/tool"
)

// maxReport bounds the part of a child's reply that goes to its parent.
const maxReport = 24_000

func isChild(key string) bool { return strings.Contains(key, ":subagent:") }

// Spawn starts a subagent. Its result, timeout or crash reaches the parent once.
func (r *Runner) Spawn(parent tool.Caller, task sessions.Task) (sessions.Child, error) {
	cfg := r.host.Dispatcher().Config
	caps := cfg.LoopFor(parent.Agent).Subagents
	child := sessions.Child{RunID: NewName(), Parent: sessions.Owner(parent), Name: task.Name, Task: task.Text, Status: sessions.Queued, StartedAt: now()}
	above, _, err := r.sessions.Child(child.Parent)
	if err != nil {
		return child, err
	}
	if child.Depth = above.Depth + 1; child.Depth > caps.MaxSpawnDepth {
		return child, tool.Errorf(tool.Denied, "Subagents may nest %d deep (subagents.maxSpawnDepth). Do the task yourself.", caps.MaxSpawnDepth)
	}
	first, err := r.childTurn(cfg, parent, task, child)
	if err != nil {
		return child, err
	}
	child.Session = first.Caller.Session
	if _, err := r.Reap(child.Parent); err != nil {
		return child, err
	}
	seat := r.Attend(child.Session) // from here on, a free seat means a dead child
	r.host.Store.Flush()
	err = r.host.Store.Write(func(tx *store.Tx) error {
		return enrol(tx, parent, first.Caller, child, task, caps.MaxChildrenPerAgent)
	})
	if err != nil {
		seat.vacate()
		return child, err
	}
	limit := time.Duration(caps.RunTimeoutSeconds) * time.Second
	run := &childRun{runner: r, seat: seat, first: first, task: task, limit: min(cmp.Or(task.Timeout, limit), limit), slots: r.slotsFor(caps.MaxConcurrent)}
	if err = r.host.Marks.Link(child.Session, parent.Session); err == nil && !r.background(run.run) {
		err = errClosed
	}
	if err != nil {
		_, endErr := r.conclude(child.Session, sessions.Failed, "")
		seat.vacate()
		return child, errors.Join(err, endErr)
	}
	return child, nil
}

// childTurn works out a child's agent, rights and model.
func (r *Runner) childTurn(cfg *config.Config, parent tool.Caller, task sessions.Task, child sessions.Child) (t Turn, err error) {
	caps, agentID := cfg.LoopFor(parent.Agent).Subagents, strings.ToLower(cmp.Or(task.Agent, parent.Agent))
	if allowed := sessions.Spawnable(cfg, parent.Agent); !slices.Contains(allowed, agentID) {
		return t, tool.Errorf(tool.Denied, "A subagent cannot run as %q. subagents.allowAgents permits: %s.", agentID, strings.Join(allowed, ", "))
	}
	key := sessions.Key(agentID, "subagent:"+child.RunID)
	t = Turn{Text: task.Text, Label: task.Name, Model: cmp.Or(task.Model, caps.Model.Primary), Fallbacks: caps.Model.Fallbacks, Thinking: cmp.Or(task.Thinking, caps.Thinking)}
	if t.Caller, err = r.complete(onBehalf(cfg, parent, agentID, key, childLimit(cfg, child.Depth == caps.MaxSpawnDepth))); err != nil {
		return t, err
	}
	if agentID == parent.Agent && parent.Door == tool.DoorAgent {
		t.Model = cmp.Or(t.Model, parent.Model)
	}
	if _, err := r.host.Models.Resolve(cfg, agentID, t.Model); err != nil {
		return t, tool.Errorf(tool.Invalid, "No subagent was started: %w", err)
	}
	return t, nil
}

func enrol(tx *store.Tx, parent, caller tool.Caller, child sessions.Child, task sessions.Task, most int) error {
	var active int
	var orphan bool
	if _, err := tx.Get([]any{&active, &orphan}, `SELECT count(*), EXISTS (SELECT 1 FROM subagents WHERE session = ?1 AND outcome = 'killed')
		FROM subagents WHERE parent = ?1 AND outcome = ''`, child.Parent); err != nil {
		return err
	}
	if orphan {
		return ErrStopped
	}
	if active >= most {
		return tool.Errorf(tool.TooLarge, "%d subagents are at work, which is the limit (subagents.maxChildrenPerAgent). Wait for one with sessions_yield.", active)
	}
	parent.Session = child.Parent
	_, err := tx.Exec(`INSERT INTO subagents (session, run, parent, requester, depth, name, task, started_ms) VALUES (?, ?, ?, ?, ?, ?, ?, ?)`,
		child.Session, child.RunID, child.Parent, encode(parent), child.Depth, child.Name, child.Task, child.StartedAt)
	if err == nil {
		_, err = tx.Exec(`INSERT INTO sessions (key, agent, caller, label, status, started_ms, updated_ms) VALUES (?1, ?2, ?3, ?4, 'queued', ?5, ?5)`,
			child.Session, caller.Agent, encode(caller), child.Name, child.StartedAt)
	}
	if err == nil && task.Fork {
		_, err = tx.Exec(`INSERT INTO transcript (session, at_ms, role, text, rest)
			SELECT ?, at_ms, role, text, rest FROM transcript WHERE session = ? AND live ORDER BY id`, child.Session, child.Parent)
	}
	return err
}

func (r *Runner) slotsFor(most int) chan struct{} {
	r.mu.Lock()
	defer r.mu.Unlock()
	if cap(r.slots) != most {
		r.slots = make(chan struct{}, most)
	}
	return r.slots
}

// childRun is the life of one subagent.
type childRun struct {
	runner *Runner
	seat   *Seat
	first  Turn
	task   sessions.Task
	limit  time.Duration
	slots  chan struct{}
}

func (c *childRun) run(ctx context.Context) {
	r, key := c.runner, c.first.Caller.Session
	ctx, cancel := context.WithCancelCause(ctx)
	r.mu.Lock()
	r.children[key] = cancel
	r.mu.Unlock()
	var watching sync.WaitGroup
	watching.Go(func() { c.watch(ctx, cancel) })

	// Its time runs from its first turn. It holds a slot only during turns, so waiting for its own children blocks none of them.
	var clock *time.Timer
	c.first.admit = func(ctx context.Context) (func(), error) {
		select {
		case c.slots <- struct{}{}:
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		}
		if clock == nil {
			clock = time.AfterFunc(c.limit, func() { cancel(fmt.Errorf("%w after %s", ErrTimeout, c.limit)) })
		}
		return func() { <-c.slots }, nil
	}
	r.warn(c.work(ctx))

	if clock != nil {
		clock.Stop()
	}
	cancel(nil)
	watching.Wait()
	r.mu.Lock()
	delete(r.children, key)
	r.mu.Unlock()
	c.seat.vacate()
}

func (c *childRun) work(ctx context.Context) error {
	r, key := c.runner, c.first.Caller.Session
	if c.ended() { // killed before it could be cancelled
		return nil
	}
	reply, failure := r.answer(ctx, c.first, !c.task.Fork)
	for failure == nil {
		if reply, failure = c.seat.settle(ctx, c.first, reply); failure != nil {
			break
		}
		report := cutMiddle(cmp.Or(reply.Text, "(It said nothing.)"), maxReport, "of the report; sessions_history has it")
		if _, err := r.conclude(key, sessions.Done, "has finished. Its report:\n"+report); !errors.Is(err, errUnanswered) {
			return errors.Join(err, c.discard(err == nil && len(reply.Text) <= maxReport))
		}
	}
	news := "did not finish: " + failure.Error()
	if reply.Text != "" {
		news += "\nIts last words:\n" + cutMiddle(reply.Text, maxReport, "of them")
	}
	_, err := r.conclude(key, r.statusOf(failure), news)
	return errors.Join(err, r.Dismiss(key))
}

func (c *childRun) discard(reported bool) (err error) {
	if c.task.Discard && reported {
		_, err = c.runner.host.Store.Exec(`DELETE FROM transcript WHERE session = ?`, c.first.Caller.Session)
	}
	return err
}

func (c *childRun) ended() bool {
	child, found, _ := c.runner.sessions.Child(c.first.Caller.Session) // a failing store is reported where it is written
	return found && !child.Active()
}

// watch notices a kill by another process.
func (c *childRun) watch(ctx context.Context, cancel context.CancelCauseFunc) {
	for {
		select {
		case <-time.After(4 * pollEvery):
			if c.ended() {
				cancel(ErrStopped)
			}
		case <-ctx.Done():
			return
		}
	}
}

// errUnanswered says that a child cannot be done, because a message has just come for it.
var errUnanswered = errors.New("a message is waiting")

// conclude ends a child's run and posts the news to its parent, in one step. Only the first call for a child does anything.
func (r *Runner) conclude(key, outcome, news string) (ended bool, err error) {
	var post Post
	r.host.Store.Flush()
	err = r.host.Store.Write(func(tx *store.Tx) error {
		var name string
		var unanswered bool
		ended, err = tx.Get([]any{sessions.JSON(&post.Caller), &name, &unanswered},
			`UPDATE subagents SET outcome = ?2, ended_ms = ?3 WHERE session = ?1 AND outcome = ''
			RETURNING requester, name, EXISTS (SELECT 1 FROM session_inbox WHERE session = ?1 AND post IS NOT NULL AND wake)`, key, outcome, now())
		switch {
		case !ended:
			return err
		case unanswered && outcome == sessions.Done:
			return errUnanswered
		}
		_, mark := tx.Exec(`UPDATE sessions SET status = ?2, stop = 1, updated_ms = ?3 WHERE key = ?1`, key, outcome, now())
		_, hush := tx.Exec(`UPDATE session_inbox SET wake = 0 WHERE session = ? AND post IS NOT NULL`, key)
		if err := errors.Join(mark, hush); err != nil || news == "" {
			return err
		}
		post.Key, post.Text = "result:"+key, fmt.Sprintf("Subagent %q (%s) %s", name, key, news)
		post.Wake = post.Caller.Door == tool.DoorAgent && outcome != sessions.Killed
		_, err := file(tx, post)
		return err
	})
	if ended && err == nil {
		r.wake(post.Caller.Session)
	}
	return ended && err == nil, err
}

// Reap announces the children of a session whose process has died, and counts those still at work.
func (r *Runner) Reap(parent string) (working int, err error) {
	children, err := r.sessions.Children(parent, 0)
	for _, child := range children {
		r.mu.Lock()
		here := r.seats[child.Session] != nil
		r.mu.Unlock()
		var unlock func()
		if !here {
			unlock, _ = r.locks.try(seatLock + child.Session) // what cannot be told is not taken for dead
		}
		if unlock == nil {
			working++
			continue
		}
		ended, endErr := r.conclude(child.Session, sessions.Interrupted, "did not finish: the process that ran it has died. sessions_history shows how far it got.")
		if ended {
			endErr = r.Dismiss(child.Session)
		}
		unlock()
		err = errors.Join(err, endErr)
	}
	return working, err
}

// Kill ends a child and its own children, and reports false if it had ended. The parent gets no news of it.
func (r *Runner) Kill(child string) (bool, error) { return r.kill(child, false) }

func (r *Runner) kill(key string, announce bool) (bool, error) {
	news := ""
	if announce {
		news = "was stopped before it finished."
	}
	ended, err := r.conclude(key, sessions.Killed, news)
	r.mu.Lock()
	if cancel := r.children[key]; cancel != nil {
		cancel(ErrStopped)
	}
	r.mu.Unlock()
	return ended, errors.Join(err, r.Dismiss(key))
}

// Steer gives an active child a message, and reports false if it has ended.
func (r *Runner) Steer(child, message string) (active bool, err error) {
	r.host.Store.Flush()
	err = r.host.Store.Write(func(tx *store.Tx) error {
		post := Post{Text: message, FromUser: true, Wake: true}
		active, err = tx.Get([]any{sessions.JSON(&post.Caller)},
			`SELECT caller FROM sessions JOIN subagents ON session = key WHERE key = ? AND outcome = ''`, child)
		if active {
			_, err = file(tx, post)
		}
		return err
	})
	r.ring(child)
	return active && err == nil, err
}
