package devices

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"io"
	"sync"
	"sync/atomic"
	"time"

	"github.com/coder/websocket"

	"github.com/chela/chela/internal/pairing"
	"github.com/chela/chela/internal/text"
	"github.com/chela/chela/internal/tools/devices/wire"
	"github.com/chela/chela/internal/untrusted"
	"github.com/chela/chela/tool"
)

// answerGrace lets a node's own word of a timeout arrive first.
const answerGrace = 2 * time.Second

var (
	errReplaced = errors.New("it connected anew")
	errSilent   = errors.New("it stopped answering")
	errRevoked  = errors.New("its pairing was revoked")
	errHungUp   = errors.New("its connection closed")
)

// link is the connection of one paired node.
type link struct {
	id, label string
	profile   profile
	socket    *websocket.Conn
	life      context.Context
	end       context.CancelCauseFunc
	greeted   chan struct{} // closed once the hello is out
	probe     chan struct{} // asks for a ping now
	received  atomic.Int64  // bytes so far
	waiting   sync.Map      // from an invoke's id to the channel for its result
}

func newLink(socket *websocket.Conn, entry pairing.Entry, declared profile) *link {
	l := &link{id: entry.ID, label: labelOf(entry), profile: declared, socket: socket, greeted: make(chan struct{}), probe: make(chan struct{}, 1)}
	l.life, l.end = context.WithCancelCause(context.Background())
	return l
}

// serve returns when the node has gone, or is no longer paired.
func (l *link) serve(hello wire.Frame, heartbeat time.Duration, paired func() bool) {
	l.send(hello)
	close(l.greeted)
	var work sync.WaitGroup
	defer work.Wait()
	work.Go(func() { l.watch(heartbeat, paired) })
	work.Go(func() {
		for l.receive() == nil {
		}
		l.end(errHungUp)
	})
	<-l.life.Done()
	if errors.Is(context.Cause(l.life), errReplaced) {
		_ = l.socket.Close(wire.StatusReplaced, "connected anew") // the older connection is often dead
	}
	_ = l.socket.CloseNow() // it may be closed already
}

func (l *link) send(frame wire.Frame) {
	if wire.Send(l.socket, frame) != nil {
		l.end(errHungUp)
	}
}

// watch sends ticks, by which the node knows that the gateway lives, and pings, for the reverse.
func (l *link) watch(heartbeat time.Duration, paired func() bool) {
	ticker := time.NewTicker(heartbeat)
	defer ticker.Stop()
	for {
		select {
		case <-l.life.Done():
			return
		case <-l.probe:
		case now := <-ticker.C:
			if !paired() {
				l.end(errRevoked)
				return
			}
			l.send(wire.Event(wire.EventTick, object{"ts": now.UnixMilli()}))
		}
		before := l.received.Load()
		ctx, cancel := context.WithTimeout(l.life, heartbeat*2/3)
		// A pong queues behind a long upload, whose bytes show life as well.
		if l.socket.Ping(ctx) != nil && l.received.Load() == before {
			l.end(errSilent)
		}
		cancel()
	}
}

// Write counts what is received.
func (l *link) Write(data []byte) (int, error) {
	l.received.Add(int64(len(data)))
	return len(data), nil
}

// receive handles one frame. Every request is answered: OpenClaw's node holds a result back until its event is.
func (l *link) receive() error {
	_, message, err := l.socket.Reader(context.Background())
	if err != nil {
		return err
	}
	data, err := io.ReadAll(io.TeeReader(message, l))
	var frame wire.Frame
	if err != nil || json.Unmarshal(data, &frame) != nil || frame.Type != "req" {
		return err
	}
	answer := wire.Answer(frame.ID, object{})
	switch frame.Method {
	case wire.MethodResult:
		var result wire.Result
		if json.Unmarshal(frame.Params, &result) != nil {
			result.OK, result.Error = false, &wire.Error{Message: "its answer is malformed"}
		}
		if waiter, found := l.waiting.LoadAndDelete(result.ID); found {
			waiter.(chan wire.Result) <- result
		}
	case "node.event":
	case "skills.bins":
		answer = wire.Answer(frame.ID, object{"bins": []string{}})
	default:
		answer = wire.Refusal(frame.ID, refuse("", "unknown method: "+frame.Method))
	}
	return wire.Send(l.socket, answer)
}

// invoke sends a command and waits for its answer. A timeout of zero is none.
func (l *link) invoke(ctx context.Context, command string, params any, timeout time.Duration) (json.RawMessage, error) {
	id, answered := rand.Text(), make(chan wire.Result, 1)
	l.waiting.Store(id, answered)
	defer l.waiting.Delete(id)
	if timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeoutCause(ctx, timeout+answerGrace, tool.Errorf(tool.Timeout, "the node %s did not answer %s within %s", l.label, command, timeout))
		defer cancel()
	}
	select { // a node that is gone shows now, not at the next heartbeat
	case l.probe <- struct{}{}:
	default:
	}
	<-l.greeted
	l.send(wire.Event(wire.EventInvoke, wire.Invoke{
		ID: id, NodeID: l.id, Command: command, ParamsJSON: string(wire.Encode(params)), TimeoutMs: timeout.Milliseconds(), IdempotencyKey: id,
	}))
	select {
	case result := <-answered:
		return l.payloadOf(command, result)
	case <-l.life.Done():
		if len(answered) > 0 { // it answered, and then left
			return l.payloadOf(command, <-answered)
		}
		return nil, tool.Errorf(tool.Unavailable, "the node %s went offline (%w), so it is not known whether %s ran", l.label, context.Cause(l.life), command)
	case <-ctx.Done():
		l.send(wire.Event(wire.EventCancel, wire.Cancel{InvokeID: id, NodeID: l.id}))
		return nil, context.Cause(ctx)
	}
}

func (l *link) payloadOf(command string, result wire.Result) (json.RawMessage, error) {
	if !result.OK {
		why := cmp.Or(result.Error, &wire.Error{Message: "it gave no reason"})
		words := text.Shorten(cmp.Or(why.Message, why.Code), 4000)
		outside := command == "canvas.eval" || command == "canvas.snapshot" // the page that is shown can word these
		if outside {
			words = untrusted.Wrap("Canvas", words)
		}
		return nil, &tool.Error{
			Code: tool.Failed, Untrusted: outside, Details: object{"nodeError": plain(why.Code)},
			Err: errors.New(command + " failed on " + l.label + ": " + words),
		}
	}
	if result.PayloadJSON != "" {
		result.Payload = json.RawMessage(result.PayloadJSON)
	}
	if len(result.Payload) == 0 {
		return json.RawMessage("{}"), nil
	}
	if !json.Valid(result.Payload) {
		return nil, tool.Errorf(tool.Failed, "the answer of %s to %s is not JSON", l.label, command)
	}
	return result.Payload, nil
}
