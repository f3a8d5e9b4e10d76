// Package agent is the model loop. It runs turns in sessions, one at a time in each,
// stores them as they grow, and brings news such as a subagent's result to its session once.
package agent

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/chela/chela/internal/approval"
	"github.com/chela/chela/internal/dispatch"
	"github.com/chela/chela/internal/model"
	"github.com/chela/chela/internal/store"
	"github.com/chela/chela/internal/tools/sessions"
	"github.com/chela/chela/provider"
	"github.com/chela/chela/tool"
)

// pollEvery is how soon what another process stored is noticed. Within a process nothing waits for it.
const pollEvery = 250 * time.Millisecond

var (
	// ErrDuplicate says that a turn's key has been seen before, so nothing ran.
	ErrDuplicate = errors.New("this message has already been taken")
	// ErrStopped says that Stop or Reset ended a turn.
	ErrStopped = errors.New("the turn was stopped")
	// ErrTimeout says that a turn's time ran out.
	ErrTimeout = errors.New("time ran out")

	errClosed = errors.New("chela is shutting down")
)

// Turn is a message for the model to answer, with all the tool calls that this takes.
type Turn struct {
	// Caller has the rights that the turn's calls get. Its Session is a full key, a name
	// such as "main" among its agent's sessions, or empty for a new session.
	Caller tool.Caller
	Text   string
	Images []tool.Content
	// Model, Fallbacks, Thinking and Timeout, where set, replace the session's and the agent's.
	Model     string
	Fallbacks []string
	Thinking  string
	Timeout   time.Duration
	// Label names the session in lists.
	Label string
	// Untrusted says that the message holds text from outside.
	Untrusted bool
	// Key, if set, stores the message first, and lets it start one turn only, even across a restart.
	// If that turn has not begun when Run gives up or the process dies, it runs later as a Post's would.
	Key string
	// Deliver hands the outcome to OnReply as well, and has the gateway take the turn up again after a crash.
	Deliver bool
	// Settle goes on until the session's subagents have reported and been answered, and so has any job
	// that the model yielded for. The reply is then the last one.
	Settle bool
	// OnEvent hears what happens, one event at a time.
	OnEvent func(Event)

	// resumed says that this turn takes up one that was cut off, which is done only once.
	resumed bool
	// admit waits until the turn may start.
	admit func(context.Context) (leave func(), err error)
}

// Reply is the outcome of a turn.
type Reply struct {
	// Session is the full key.
	Session string `json:"session"`
	// Text is the model's last message. It may be empty.
	Text  string         `json:"text"`
	Model string         `json:"model,omitempty"`
	Usage provider.Usage `json:"usage"`
	// Yielded says that the model ended the turn to wait for its subagents.
	Yielded bool `json:"yielded,omitempty"`
}

// The types of Event.
const (
	EventText   = "text"        // more of a message
	EventCall   = "tool_call"   // a call starts
	EventResult = "tool_result" // it has ended
	EventNotice = "notice"      // compaction, news or a warning, in words
	EventRetry  = "retry"       // a request failed, so its text is void; the same model or another is asked again
)

// Event is one thing that happens during a turn.
type Event struct {
	Type      string `json:"type"`
	Text      string `json:"text,omitempty"`
	CallID    string `json:"callId,omitempty"`
	Tool      string `json:"tool,omitempty"`
	Arguments string `json:"arguments,omitempty"`
	IsError   bool   `json:"isError,omitempty"`
}

// Delivery is the outcome of a turn that is owed to a chat.
type Delivery struct {
	// Key is unique to the turn.
	Key string
	// Caller ran the turn. Its Chat is never nil.
	Caller tool.Caller
	// Text is never empty: it is the reply, or else a line that says that the turn failed.
	Text string
}

// Host is what the rest of chela gives the loop.
type Host struct {
	Store      *store.Store
	Models     *model.Catalog
	Marks      *approval.Marks
	Home       string
	Warn       func(string)
	Dispatcher func() *dispatch.Dispatcher
	Call       func(ctx context.Context, caller tool.Caller, name string, args json.RawMessage) tool.Result
	// Skills gives the index of a caller's skills.
	Skills func(tool.Caller) string
	// Exits gives the news of a session's background jobs, each once.
	Exits func(session string) []string
	// Pending reports whether a session has a job whose end it has yet to hear of.
	Pending func(session string) bool
}

// Runner runs turns. It is safe for concurrent use, and several processes may share its sessions.
type Runner struct {
	// OnReply, if set before the first turn, takes the outcome of each woken turn of a session that has a chat.
	// It should store it and return.
	OnReply func(Delivery) error
	// Approver, if set before the first turn, finds a way to ask for a turn whose caller has none. It may return nil.
	Approver func(tool.Caller) tool.Approver
	// Busy, if set before the first turn, hears that a turn starts, and returns what hears that it has ended.
	Busy func(tool.Caller) (ended func())
	// Owed, if set before the first turn, reports whether work that is sure to end has yet to post to a session.
	Owed func(session string) bool

	host     Host
	sessions sessions.Directory
	locks    locks
	life     context.Context
	end      context.CancelCauseFunc
	work     sync.WaitGroup
	// exits is held while a job's end is on its way from the jobs to the inbox, and so in neither.
	exits sync.Mutex

	mu       sync.Mutex
	active   map[string]*turn
	seats    map[string]*Seat
	children map[string]context.CancelCauseFunc
	claimed  map[string]bool // keys of stored messages that a Run is waiting to answer
	recent   []*conversation
	slots    chan struct{}
}

// New returns a runner whose turns end with life. It starts nothing.
func New(life context.Context, host Host) *Runner {
	r := &Runner{
		host: host, sessions: sessions.Directory{Store: host.Store}, locks: newLocks(host.Home),
		active: map[string]*turn{}, seats: map[string]*Seat{}, children: map[string]context.CancelCauseFunc{}, claimed: map[string]bool{},
	}
	r.life, r.end = context.WithCancelCause(life)
	return r
}

// Close ends every turn, and waits until each is stored.
func (r *Runner) Close() error {
	r.mu.Lock()
	r.end(errClosed)
	r.mu.Unlock()
	r.work.Wait()
	r.host.Models.Close()
	return nil
}

// enter registers work that Close must wait for, and gives it a context that Close ends.
func (r *Runner) enter(ctx context.Context) (_ context.Context, leave func(), err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.life.Err() != nil {
		return ctx, nil, errClosed
	}
	r.work.Add(1)
	ctx, cancel := context.WithCancelCause(ctx)
	stop := context.AfterFunc(r.life, func() { cancel(errClosed) })
	return ctx, func() { stop(); cancel(nil); r.work.Done() }, nil
}

// background runs work that outlives its caller, and reports false if it is too late for that.
func (r *Runner) background(work func(context.Context)) bool {
	ctx, leave, err := r.enter(context.Background())
	if err == nil {
		go func() {
			defer leave()
			work(ctx)
		}()
	}
	return err == nil
}

// Run answers a message, once the session's earlier turns are over. The reply names its session even with an error.
func (r *Runner) Run(ctx context.Context, t Turn) (Reply, error) {
	fresh := t.Caller.Session == ""
	if fresh {
		t.Caller.Session = NewName()
	}
	var err error
	if t.Caller, err = r.complete(t.Caller); err != nil {
		return Reply{}, err
	}
	reply := Reply{Session: t.Caller.Session}
	if strings.TrimSpace(t.Text) == "" && len(t.Images) == 0 {
		return reply, errors.New("the message is empty")
	}
	ctx, leave, err := r.enter(ctx)
	if err != nil {
		return reply, err
	}
	defer leave()
	if !t.Settle {
		return r.answer(ctx, t, fresh)
	}
	if t.Timeout > 0 {
		var cancel func()
		ctx, cancel = withTimeout(ctx, t.Timeout)
		defer cancel()
	}
	seat, started := r.Attend(t.Caller.Session), now()
	defer seat.Leave()
	if reply, err = r.answer(ctx, t, fresh); err == nil {
		reply, err = seat.settle(ctx, t, reply)
	}
	if err != nil && !errors.Is(err, ErrDuplicate) && !r.owed(t) {
		r.warn(r.dismissSince(t.Caller.Session, started)) // nobody is left to hear its children
	}
	return reply, err
}

// owed reports whether a turn that is ending will be taken up again after the restart.
func (r *Runner) owed(t Turn) bool { return t.Deliver && !t.resumed && r.life.Err() != nil }

// NewName makes up a name for a new session.
func NewName() string { return strings.ToLower(rand.Text()[:10]) }

func withTimeout(ctx context.Context, limit time.Duration) (context.Context, func()) {
	return context.WithTimeoutCause(ctx, limit, fmt.Errorf("%w after %s", ErrTimeout, limit))
}

// complete gives a caller its agent, its workspace and the full key of its session.
func (r *Runner) complete(caller tool.Caller) (tool.Caller, error) {
	caller.Agent = cmp.Or(caller.Agent, sessions.AgentOf(caller.Session))
	full, err := r.host.Dispatcher().Complete(caller)
	if err != nil {
		return caller, err
	}
	caller.Agent, caller.Workspace, caller.Session = full.Agent, full.Workspace, sessions.Key(full.Agent, caller.Session)
	caller.Door, caller.Patience, caller.OneShot, caller.TextOnly = tool.DoorAgent, 0, false, true
	if sessions.AgentOf(caller.Session) != caller.Agent {
		return caller, tool.Errorf(tool.Invalid, "%s is not a session of the agent %s", caller.Session, caller.Agent)
	}
	return caller, nil
}

// answer runs the turn for one message. A fresh session has nothing in the store to wait for.
func (r *Runner) answer(ctx context.Context, t Turn, fresh bool) (Reply, error) {
	key := t.Caller.Session
	message := letter{Post: Post{Caller: t.Caller, Key: t.Key, Text: t.Text, Images: t.Images, Untrusted: t.Untrusted, FromUser: true, Wake: true}}
	defer r.wake(key)
	if t.Key != "" {
		unclaim, err := r.claim(&message)
		if err != nil {
			return Reply{Session: key}, err
		}
		defer unclaim()
	}
	release, err := r.hold(ctx, key, t)
	if err != nil {
		return Reply{Session: key}, err
	}
	defer release()
	return r.play(ctx, t, message, fresh && t.Key == "")
}

// hold waits until a session is free and the turn may start.
func (r *Runner) hold(ctx context.Context, key string, t Turn) (release func(), err error) {
	leave := func() {}
	if t.admit != nil {
		if leave, err = t.admit(ctx); err != nil {
			return nil, err
		}
	}
	unlock, err := r.locks.wait(ctx, turnLock+key)
	if err != nil {
		leave()
		return nil, err
	}
	return func() { unlock(); leave() }, nil
}

func (r *Runner) running(key string) *turn {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.active[key]
}

func (r *Runner) warn(err error) {
	if err != nil {
		r.host.Warn(r.host.Dispatcher().Config.Known.Mask(err.Error()))
	}
}

func now() int64 { return time.Now().UnixMilli() }
