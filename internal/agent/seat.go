package agent

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/chela/chela/internal/store"
	"github.com/chela/chela/internal/tools/sessions"
)

// Seat is the duty of running the turns that a session's posts ask for. While nobody holds it, they run in the background.
type Seat struct {
	runner *Runner
	key    string
	bell   chan struct{}
	// unlock is nil if someone else had the seat already. Both then answer, still one turn at a time.
	unlock func()
}

// Attend takes the seat of a session, given by its full key. The holder must Leave.
func (r *Runner) Attend(key string) *Seat {
	seat := &Seat{runner: r, key: key, bell: make(chan struct{}, 1)}
	if seat.unlock, _ = r.locks.try(seatLock + key); seat.unlock != nil { // a fault shows when the turn takes its own lock
		r.mu.Lock()
		r.seats[key] = seat
		r.mu.Unlock()
	}
	return seat
}

// Leave gives the seat up.
func (s *Seat) Leave() {
	if s.vacate() {
		s.runner.wake(s.key)
	}
}

func (s *Seat) vacate() (held bool) {
	if s.unlock == nil {
		return false
	}
	s.runner.mu.Lock()
	defer s.runner.mu.Unlock()
	delete(s.runner.seats, s.key)
	s.unlock()
	s.unlock = nil
	return true
}

// ring tells whoever is at work on a session in this process to look at its inbox, and reports whether its seat is held here.
func (r *Runner) ring(key string) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	if t := r.active[key]; t != nil {
		t.news.Store(true)
	}
	seat := r.seats[key]
	if seat != nil {
		select {
		case seat.bell <- struct{}{}:
		default:
		}
	}
	return seat != nil
}

// wake sees to it that a session's posts are answered.
func (r *Runner) wake(key string) {
	if r.ring(key) || r.life.Err() != nil {
		return
	}
	if _, due, err := r.due(key); !due {
		r.warn(err)
		return
	}
	r.background(func(ctx context.Context) {
		seat := r.Attend(key)
		for seat.unlock != nil && ctx.Err() == nil {
			_, ran, err := seat.Next(ctx, Turn{Deliver: true})
			if err != nil && ctx.Err() == nil && !errors.Is(err, ErrStopped) {
				r.warn(fmt.Errorf("%s: %w", key, err))
			}
			if !ran && err != nil {
				seat.vacate() // the store is failing, and trying again at once would spin
			} else if !ran {
				break
			}
		}
		seat.Leave()
	})
}

// Wait returns once a post wants a turn.
func (s *Seat) Wait(ctx context.Context) error {
	_, err := s.wait(ctx, func() bool { return true })
	return err
}

// wait reports whether a post wants a turn. It also returns once no subagent is at work, unless more is expected.
func (s *Seat) wait(ctx context.Context, expectsMore func() bool) (bool, error) {
	for {
		more := expectsMore()
		working, err := s.runner.Reap(s.key) // before the inbox: a child ends and posts in one step
		if err != nil {
			return false, err
		}
		if _, due, err := s.runner.due(s.key); due || err != nil || !more && working == 0 {
			return due, err
		}
		select {
		case <-s.bell:
		case <-time.After(pollEvery):
		case <-ctx.Done():
			return false, context.Cause(ctx)
		}
	}
}

// Next runs the turn that the oldest post wants, and reports whether one did. The post gives the rights;
// like gives the rest: the model, the listener and the way to ask.
func (s *Seat) Next(ctx context.Context, like Turn) (_ Reply, ran bool, err error) {
	r := s.runner
	ctx, leave, err := r.enter(ctx)
	if err != nil {
		return Reply{}, false, err
	}
	defer leave()
	release, err := r.hold(ctx, s.key, like)
	if err != nil {
		return Reply{}, false, err
	}
	defer release()
	first, due, err := r.due(s.key)
	if !due {
		return Reply{}, false, err
	}
	t := like
	t.Caller, t.Key, t.resumed = first.Caller, "", strings.HasPrefix(first.Key, resumeKey)
	t.Caller.Approve, t.Caller.Progress, t.Caller.TextOnly = like.Caller.Approve, like.Caller.Progress, true
	// A chat that the holder does not speak for gets its answer directly. A subagent answers to its parent alone.
	t.Deliver = (t.Deliver || first.Caller.Chat != nil && (first.FromUser || like.Caller.Chat == nil)) && !isChild(s.key)
	reply, err := r.play(ctx, t, first, false)
	if again, due, _ := r.due(s.key); due && again.id == first.id {
		return reply, false, cmp.Or(err, errors.New("a post could not be taken"))
	}
	return reply, true, err
}

// settle runs turns until the session has no news and no subagent at work.
func (s *Seat) settle(ctx context.Context, like Turn, last Reply) (Reply, error) {
	expectsMore := func() bool {
		return last.Yielded && s.runner.awaitsJob(s.key) || s.runner.Owed != nil && s.runner.Owed(s.key)
	}
	for {
		if due, err := s.wait(ctx, expectsMore); !due {
			return last, err
		}
		reply, ran, err := s.Next(ctx, like)
		if ran {
			reply.Text, reply.Usage = cmp.Or(reply.Text, last.Text), reply.Usage.Plus(last.Usage)
			last = reply
		}
		if err != nil {
			return last, err
		}
	}
}

// Serve is the gateway's part, until the context ends: it takes up what a process that died has left,
// and answers the posts that nobody else does.
func (r *Runner) Serve(ctx context.Context) {
	for failing := false; ; {
		err := r.sweep()
		if !failing && ctx.Err() == nil {
			r.warn(err)
		}
		failing = err != nil
		select {
		case <-time.After(4 * pollEvery):
		case <-ctx.Done():
			return
		}
	}
}

func (r *Runner) sweep() error {
	return errors.Join(
		r.forEach(`SELECT DISTINCT parent FROM subagents WHERE outcome = ''`, func(key string) error {
			_, err := r.Reap(key)
			return err
		}),
		r.forEach(`SELECT key FROM sessions WHERE resumable`, r.resume),
		r.forEach(`SELECT DISTINCT session FROM session_inbox WHERE post IS NOT NULL AND wake`, func(key string) error {
			r.wake(key)
			return nil
		}),
	)
}

func (r *Runner) forEach(query string, do func(key string) error) error {
	keys, err := store.All(r.host.Store, func(key *string) []any { return []any{key} }, query)
	for _, key := range keys {
		err = errors.Join(err, do(key))
	}
	return err
}

// resume asks for a turn that was owed to a chat to be finished, unless it is still running.
func (r *Runner) resume(key string) error {
	unlock, err := r.locks.try(turnLock + key)
	if unlock == nil {
		return err
	}
	defer unlock()
	return r.host.Store.Write(func(tx *store.Tx) error {
		post := Post{Key: resumeKey + NewName(), Wake: true, Text: "chela was restarted during your last turn. Finish it, and give your answer. Check before repeating an action."}
		owed, err := tx.Get([]any{sessions.JSON(&post.Caller)},
			`UPDATE sessions SET resumable = 0, status = 'interrupted' WHERE key = ? AND resumable RETURNING caller`, key)
		if owed {
			_, err = file(tx, post)
		}
		return err
	})
}
