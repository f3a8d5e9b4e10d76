package agent

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/chela/chela/internal/config"
	"github.com/chela/chela/internal/dispatch"
	"github.com/chela/chela/internal/store"
	"github.com/chela/chela/internal/text"
	"github.com/chela/chela/internal/tools/sessions"
	"github.com/chela/chela/provider"
)

// turn is a Turn under way. Its goroutine holds the session's lock.
type turn struct {
	Turn
	*conversation
	runner   *Runner
	tools    *dispatch.Dispatcher
	settings config.LoopSettings
	id       string
	cancel   context.CancelCauseFunc
	// news says that the inbox or the jobs may have some.
	news  atomic.Bool
	yield atomic.Pointer[string]

	override string
	// models are those left to try, the present one first.
	models  []string
	system  string
	repeats repeats
	reply   Reply
	// unsaved and unsavedCost have yet to be added to the session's totals.
	unsaved     provider.Usage
	unsavedCost float64
	speaking    sync.Mutex
}

// play runs one turn, which first sets off. The caller holds the session's lock.
func (r *Runner) play(ctx context.Context, wanted Turn, first letter, fresh bool) (Reply, error) {
	key, tools := wanted.Caller.Session, r.host.Dispatcher()
	t := &turn{
		Turn: wanted, runner: r, tools: tools, settings: tools.Config.LoopFor(wanted.Caller.Agent), id: NewName(),
		conversation: &conversation{key: key}, reply: Reply{Session: key},
		repeats: repeats{LoopDetection: tools.Config.LoopDetectionFor(wanted.Caller.Agent)},
	}
	ctx, cancel := withTimeout(ctx, cmp.Or(t.Timeout, time.Duration(t.settings.TimeoutSeconds)*time.Second))
	defer cancel()
	ctx, t.cancel = context.WithCancelCause(ctx)
	defer t.cancel(nil)

	r.mu.Lock()
	r.active[key] = t
	r.mu.Unlock()
	defer func() {
		r.mu.Lock()
		delete(r.active, key)
		r.mu.Unlock()
		if t.news.Load() {
			r.postExits(key)
		}
	}()
	if err := t.begin(first, fresh); err != nil {
		return t.reply, err
	}
	if t.Caller.Approve == nil && r.Approver != nil {
		t.Caller.Approve = r.Approver(t.Caller)
	}
	if r.Busy != nil {
		defer r.Busy(t.Caller)()
	}
	var watching sync.WaitGroup
	watching.Go(func() { t.watch(ctx) })
	err := t.loop(ctx)
	t.cancel(nil)
	watching.Wait()
	err = t.finish(err)
	return t.reply, err
}

const startTurn = `INSERT INTO sessions (key, agent, caller, chat, label, status, resumable, revision, started_ms, updated_ms)
	VALUES (?1, ?2, ?3, ?4, ?5, 'running', ?6, ?7, ?8, ?8) ON CONFLICT (key) DO UPDATE SET
	caller = ?3, chat = iif(?4 = 'null', chat, ?4), label = iif(?5 = '', label, ?5), status = 'running', resumable = ?6, stop = 0,
	revision = ?7, updated_ms = ?8`

// begin loads the conversation and adds the turn's messages. For a fresh session it waits for no disk.
func (t *turn) begin(first letter, fresh bool) error {
	r := t.runner
	if !fresh {
		info, _, err := r.sessions.Get(t.key)
		if err != nil {
			return err
		}
		if t.override = info.ModelOverride; t.Deliver && t.Caller.Chat == nil {
			t.Caller.Chat = info.Chat
		}
		var revision string
		if _, err := r.host.Store.Get([]any{&revision}, `SELECT revision FROM sessions WHERE key = ?`, t.key); err != nil {
			return err
		}
		if t.conversation, err = r.load(t.key, revision); err != nil {
			return err
		}
		if _, err := r.Reap(t.key); err != nil {
			return err
		}
	}
	t.revision = t.id
	resumable := t.Deliver && !t.resumed && t.Caller.Chat != nil
	r.host.Store.Later(startTurn, t.key, t.Caller.Agent, encode(t.Caller), encode(t.Caller.Chat), t.Label, resumable, t.id, now())
	go r.host.Store.Flush() // another process can stop the turn only once this is stored
	if fresh {
		return t.take([]letter{first})
	}
	letters, err := t.joining()
	if err != nil {
		return err
	}
	if first.id == 0 {
		return t.take(append(letters, first))
	}
	letters = append(slices.DeleteFunc(letters, func(l letter) bool { return l.id == first.id }), first)
	slices.SortFunc(letters, func(a, b letter) int { return cmp.Compare(a.id, b.id) })
	before := len(t.messages)
	if err := t.take(letters); err != nil || len(t.messages) > before {
		return err
	}
	return errors.Join(ErrDuplicate, t.save(sessions.Done, false)) // another process has answered it
}

func (t *turn) joining() ([]letter, error) {
	letters, err := t.runner.waiting(t.key)
	return slices.DeleteFunc(letters, func(l letter) bool { return !l.joins(t.Caller) }), err
}

// take moves posts from the inbox into the transcript, each in one step, so that none is lost or doubled.
func (t *turn) take(letters []letter) error {
	db := t.runner.host.Store
	for _, l := range letters {
		if l.Untrusted || l.Caller.Stranger {
			if err := t.runner.host.Marks.Mark(t.key); err != nil {
				return err
			}
		}
		message, taken := l.message(), false
		if l.id == 0 {
			t.record(message)
			continue
		}
		db.Flush()
		err := db.Write(func(tx *store.Tx) (err error) {
			if taken, err = takeOut(tx, l.id); taken {
				_, err = tx.Exec(insertMessage, messageRow(t.key, message.Role, message)...)
			}
			return err
		})
		if err != nil {
			return err
		}
		if taken {
			t.add(message)
		}
		if taken && !l.FromUser {
			t.emit(Event{Type: EventNotice, Text: l.Text})
		}
	}
	return nil
}

// record adds a message. The next request does not wait for the disk.
func (t *turn) record(message provider.ChatMessage) {
	t.add(message)
	t.runner.host.Store.Later(insertMessage, messageRow(t.key, message.Role, message)...)
}

func (t *turn) emit(event Event) {
	if t.OnEvent != nil {
		t.speaking.Lock()
		defer t.speaking.Unlock()
		t.OnEvent(event)
	}
}

// watch notices what other processes want of the turn.
func (t *turn) watch(ctx context.Context) {
	for {
		select {
		case <-time.After(pollEvery):
		case <-ctx.Done():
			return
		}
		var stop, mail bool
		_, _ = t.runner.host.Store.Get([]any{&stop, &mail}, // a failing store is reported where it is written
			`SELECT stop AND revision = ?2, EXISTS (SELECT 1 FROM session_inbox WHERE session = ?1 AND post IS NOT NULL) FROM sessions WHERE key = ?1`,
			t.Caller.Session, t.id)
		if stop {
			t.cancel(ErrStopped)
		}
		if mail {
			t.news.Store(true)
		}
	}
}

func (t *turn) loop(ctx context.Context) (err error) {
	if t.system, err = t.systemPrompt(ctx); err != nil {
		return err
	}
	t.chooseModels()
	for {
		reply, err := t.ask(ctx)
		if err != nil {
			return err
		}
		if t.reply.Text = reply.Message.Text; len(reply.Message.Calls) == 0 {
			t.record(reply.Message)
			if reply.Truncated {
				t.cutShort()
			}
			return nil
		}
		stuck := t.runCalls(ctx, reply)
		if err := cmp.Or(context.Cause(ctx), stuck); err != nil {
			return err
		}
		if said := t.yield.Load(); said != nil {
			if t.reply.Yielded = true; t.reply.Text == "" && *said != "" {
				t.reply.Text = *said
				t.emit(Event{Type: EventText, Text: *said})
			}
			return nil
		}
		if err := t.takeNews(); err != nil {
			return err
		}
	}
}

func (t *turn) cutShort() {
	const note = "\n[The reply was cut short by the model's output limit.]"
	t.reply.Text += note
	t.emit(Event{Type: EventText, Text: note})
}

func (t *turn) takeNews() error {
	if !t.news.Swap(false) {
		return nil
	}
	letters, err := t.joining()
	for _, news := range t.runner.host.Exits(t.key) {
		news = t.tools.Config.Known.Mask(news)
		letters = append(letters, letter{Post: Post{Text: news}})
		t.emit(Event{Type: EventNotice, Text: news})
	}
	return errors.Join(err, t.take(letters))
}

// finish hands the outcome on, and then stores that the turn is over.
func (t *turn) finish(failure error) error {
	r := t.runner
	if failure != nil {
		failure = masked{t.tools.Config.Known.Mask(failure.Error()), failure}
	}
	status := r.statusOf(failure)
	owed := status == sessions.Interrupted && r.owed(t.Turn) && t.Caller.Chat != nil
	if t.Deliver && !owed && status != sessions.Killed && t.Caller.Chat != nil && r.OnReply != nil {
		delivery := Delivery{Key: "turn:" + t.id, Caller: t.Caller, Text: t.reply.Text}
		if failure != nil {
			delivery.Text = "I could not finish that."
			if !t.Caller.Stranger {
				delivery.Text += " " + text.Shorten(failure.Error(), 500)
			}
		}
		if delivery.Text != "" {
			failure = errors.Join(failure, r.OnReply(delivery))
		}
	}
	if err := t.save(status, owed); err != nil {
		r.warn(fmt.Errorf("the session could not be stored: %w", err))
	}
	if failure == nil && !isChild(t.key) {
		r.keep(t.conversation)
	}
	return failure
}

// masked is an error whose text shows no secret.
type masked struct {
	text string
	error
}

func (m masked) Error() string { return m.text }

func (m masked) Unwrap() error { return m.error }

func (r *Runner) statusOf(failure error) string {
	switch {
	case failure == nil:
		return sessions.Done
	case errors.Is(failure, ErrTimeout):
		return sessions.TimedOut
	case errors.Is(failure, ErrStopped):
		return sessions.Killed
	case r.life.Err() != nil:
		return sessions.Interrupted
	case errors.Is(failure, context.Canceled):
		return sessions.Killed
	}
	return sessions.Failed
}

// save stores the session's state and totals, after everything that was recorded.
func (t *turn) save(status string, resumable bool) error {
	db, used := t.runner.host.Store, t.unsaved
	db.Flush()
	_, err := db.Exec(`UPDATE sessions SET status = ?2, resumable = resumable AND ?3, model = iif(?4 = '', model, ?4), updated_ms = ?5,
		input_tokens = input_tokens + ?6, output_tokens = output_tokens + ?7, cache_read = cache_read + ?8, cache_write = cache_write + ?9,
		cost = cost + ?10, context_tokens = ?11 WHERE key = ?1`,
		t.key, status, resumable, t.reply.Model, now(), used.Input, used.Output, used.CacheRead, used.CacheWrite, t.unsavedCost, t.contextTokens())
	t.unsaved, t.unsavedCost = provider.Usage{}, 0
	return err
}
