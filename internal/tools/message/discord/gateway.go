package discord

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"runtime"
	"strings"
	"sync/atomic"
	"time"

	"github.com/coder/websocket"

	"github.com/chela/chela/channel"
	"github.com/chela/chela/internal/tools/message/wire"
)

// The gateway's operations.
const (
	opDispatch       = 0
	opHeartbeat      = 1
	opIdentify       = 2
	opPresence       = 3
	opResume         = 6
	opReconnect      = 7
	opInvalidSession = 9
	opHello          = 10
	opHeartbeatAck   = 11
)

const (
	// basicIntents are servers, their messages, and direct messages.
	basicIntents  = 1 | 1<<9 | 1<<12
	contentIntent = 1 << 15
)

// session outlasts a connection, so that the next one is told what was missed. Only Listen uses it.
type session struct {
	id, url, botID string
	// sequence is that of the last event that has been dealt with.
	sequence atomic.Int64
	// noContent says that Discord has refused contentIntent.
	noContent bool
	// catchUpsLeft counts the tries that remain at reading what was written before the session began.
	catchUpsLeft int
	// failedResumes counts the connections since the last one that worked.
	failedResumes int
}

type event struct {
	Op       int
	Sequence int64           `json:"s"`
	Name     string          `json:"t"`
	Data     json.RawMessage `json:"d"`
}

func (b *bot) Listen(ctx context.Context, inbox channel.Inbox) error {
	link, err := b.gatewayURL(ctx)
	if err != nil {
		return err
	}
	socket, err := wire.Dial(ctx, b.http, strings.TrimRight(link, "/")+"/?v=10&encoding=json")
	if err != nil {
		return err
	}
	defer socket.Drop()
	defer b.socket.Store(nil)
	err = b.converse(ctx, socket, inbox)
	switch websocket.CloseStatus(err) {
	case 4004, 4010, 4011, 4012, 4013: // the token, or what was asked for
		b.session.id = ""
		return channel.Fail(channel.Refused, err)
	case 4014:
		if b.session.id = ""; b.session.noContent {
			return channel.Fail(channel.Refused, err)
		}
		b.session.noContent = true // direct messages and mentions come with their text all the same
		return errors.New("the Message Content intent is off, so in servers the bot will read only what mentions it")
	case 4003, 4007, 4009: // the session is gone
		b.session.id = ""
	}
	return err
}

// gatewayURL returns where to resume or, having forgotten the session, where to begin one.
func (b *bot) gatewayURL(ctx context.Context) (string, error) {
	const mostResumes = 8
	if b.session.failedResumes++; b.session.id != "" && b.session.failedResumes <= mostResumes {
		return b.session.url, nil
	}
	var gateway struct {
		URL    string
		Starts struct{ Total, Remaining int } `json:"session_start_limit"`
	}
	if err := b.get(ctx, "/gateway/bot", &gateway); err != nil {
		return "", err // perhaps the network is down, and the session is still good
	}
	if gateway.Starts.Total > 0 && gateway.Starts.Remaining == 0 { // one more, and Discord resets the token
		return "", channel.Fail(channel.Refused, errors.New("the bot has used up the day's connections"))
	}
	b.session.id = ""
	b.session.sequence.Store(0)
	return gateway.URL, nil
}

// converse runs one connection. It returns nil if Discord asks for another.
func (b *bot) converse(ctx context.Context, socket *wire.Socket, inbox channel.Inbox) error {
	var unanswered atomic.Bool
	beat := func() error {
		return socket.Send(object{"op": opHeartbeat, "d": wire.Given(object{"s": b.session.sequence.Load()})["s"]})
	}
	for patience := 30 * time.Second; ; patience = 0 { // after the hello, the heartbeat finds a dead connection
		var e event
		frame, err := socket.Next(patience)
		if err != nil || json.Unmarshal(frame, &e) != nil {
			return cmp.Or(err, errors.New("the gateway's frame is not Discord's"))
		}
		switch e.Op {
		case opHello:
			var hello struct {
				Interval float64 `json:"heartbeat_interval"`
			}
			if json.Unmarshal(e.Data, &hello) != nil || hello.Interval < 1 {
				return errors.New("the gateway gave no heartbeat interval")
			}
			interval := time.Duration(hello.Interval) * time.Millisecond
			socket.Heartbeat(rand.N(interval), func(context.Context) (time.Duration, error) {
				if unanswered.Swap(true) {
					return 0, errors.New("the gateway did not answer a heartbeat")
				}
				return interval, beat()
			})
			err = socket.Send(b.greeting())
		case opHeartbeat:
			err = beat()
		case opHeartbeatAck:
			unanswered.Store(false)
		case opInvalidSession:
			if string(e.Data) != "true" {
				b.session.id = ""
			}
			return nil
		case opReconnect:
			return nil
		case opDispatch:
			if err = b.dispatch(ctx, e, socket, inbox); err == nil {
				b.session.sequence.Store(e.Sequence)
			}
		}
		if err != nil {
			return err
		}
	}
}

func (b *bot) greeting() object {
	if b.session.id != "" {
		return object{"op": opResume, "d": object{"token": b.token, "session_id": b.session.id, "seq": b.session.sequence.Load()}}
	}
	intents := basicIntents | contentIntent
	if b.session.noContent {
		intents = basicIntents
	}
	return object{"op": opIdentify, "d": wire.Given(object{
		"token": b.token, "intents": intents, "presence": b.presence.Load(), "properties": object{"os": runtime.GOOS, "browser": "chela", "device": "chela"},
	})}
}

func (b *bot) dispatch(ctx context.Context, e event, socket *wire.Socket, inbox channel.Inbox) error {
	switch e.Name {
	case "READY":
		var ready struct {
			User user
			ID   string `json:"session_id"`
			URL  string `json:"resume_gateway_url"`
		}
		if err := json.Unmarshal(e.Data, &ready); err != nil {
			return fmt.Errorf("the gateway's greeting is unreadable: %w", err)
		}
		b.session.id, b.session.url, b.session.botID = ready.ID, ready.URL, ready.User.ID
		b.session.catchUpsLeft = catchUpTries
		fallthrough
	case "RESUMED":
		b.session.failedResumes = 0
		b.socket.Store(socket)
		if b.session.catchUpsLeft > 0 {
			b.session.catchUpsLeft--
			if err := b.catchUp(ctx, inbox); err != nil {
				return err
			}
			b.session.catchUpsLeft = 0
		}
		inbox.Connected()
	case "MESSAGE_CREATE":
		var heard post
		if json.Unmarshal(e.Data, &heard) == nil {
			return b.hear(ctx, heard, inbox)
		}
	case "INTERACTION_CREATE":
		var pressed interaction
		if json.Unmarshal(e.Data, &pressed) == nil {
			return b.press(ctx, pressed, inbox)
		}
	}
	return nil
}

func (b *bot) setPresence(_ context.Context, a args) (any, error) {
	const custom = 4
	kind, known := map[string]int{"": 0, "playing": 0, "streaming": 1, "listening": 2, "watching": 3, "custom": custom, "competing": 5}[a.ActivityType]
	if !known {
		return nil, errors.New("activityType is playing, streaming, listening, watching, custom or competing")
	}
	status := cmp.Or(a.Status, "online")
	if status != "online" && status != "idle" && status != "dnd" && status != "invisible" {
		return nil, errors.New("status is online, idle, dnd or invisible")
	}
	activities := []object{}
	if a.ActivityName != "" || a.ActivityState != "" {
		activity := wire.Given(object{"name": cmp.Or(a.ActivityName, "Custom Status"), "url": a.ActivityURL, "state": a.ActivityState})
		if activity["type"] = kind; a.ActivityName == "" {
			activity["type"] = custom
		}
		activities = append(activities, activity)
	}
	socket, presence := b.socket.Load(), object{"since": nil, "activities": activities, "status": status, "afk": false}
	if socket == nil {
		return nil, errors.New("presence needs the connection that chela gateway keeps")
	}
	b.presence.Store(&presence)
	return nil, socket.Send(object{"op": opPresence, "d": presence})
}
