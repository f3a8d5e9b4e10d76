// Package node makes this computer a node of a gateway.
package node

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"net/http"
	"runtime"
	"slices"
	"sync"
	"time"

	"github.com/coder/websocket"

	"github.com/chela/chela/internal/text"
	"github.com/chela/chela/internal/tools/devices/wire"
	"github.com/chela/chela/internal/version"
)

const (
	dialPatience = 20 * time.Second
	firstPause   = 500 * time.Millisecond
	longestPause = 30 * time.Second
	// pairingPause is short, since someone is waiting to see it connect.
	pairingPause = time.Second
)

// Command answers one of the gateway's commands.
type Command func(ctx context.Context, params json.RawMessage) (any, error)

// Node is this computer's side of a connection.
type Node struct {
	Identity *Identity
	Name     string
	// Auth is presented beside the identity's own token.
	Auth     wire.Auth
	Commands map[string]Command
	HTTP     *http.Client
	// Say tells the user of each change of state.
	Say func(string)
}

// Run stays connected until the context ends, or the gateway gives a refusal that time will not mend.
func (n *Node) Run(ctx context.Context) error {
	said := ""
	for pause := firstPause; ; pause = min(2*pause, longestPause) {
		welcomed, err := n.connect(ctx)
		news := fmt.Sprintf("No connection to %s: %s. Trying again.", n.Identity.Gateway, text.Visible(err.Error()))
		if welcomed {
			pause, said = firstPause, ""
		}
		refusal, refused := errors.AsType[*wire.Error](err)
		switch {
		case ctx.Err() != nil:
			news = "Stopped."
		case errors.Is(err, errReplaced):
			return err
		case refused && refusal.Details.Code == wire.PairingRequired:
			pause, news = pairingPause, "Waiting; "+text.Visible(refusal.Message)
		case refused && refusal.Code != "UNAVAILABLE" && refusal.Details.Code != wire.RateLimited:
			return errors.New("the gateway refuses this node: " + text.Visible(refusal.Message))
		}
		if news != said {
			n.Say(news)
			said = news
		}
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(pause + rand.N(pause/4)):
		}
	}
}

var errReplaced = errors.New("another chela node with this state directory has connected in place of this one")

// connect serves one connection, and returns why it ended.
func (n *Node) connect(ctx context.Context) (welcomed bool, _ error) {
	opening, cancel := context.WithTimeout(ctx, dialPatience)
	defer cancel()
	socket, _, err := websocket.Dial(opening, n.Identity.Gateway, &websocket.DialOptions{HTTPClient: n.HTTP}) //nolint:bodyclose // the library owns the body
	if err != nil {
		return false, err
	}
	defer func() { _ = socket.CloseNow() }() // it may be closed already
	socket.SetReadLimit(wire.MaxFrame)
	hello, err := n.handshake(opening, socket)
	if err != nil {
		return false, err
	}
	if err := n.Identity.remember(hello.Auth.DeviceToken); err != nil {
		n.Say("The pairing will not outlast a restart: " + err.Error())
	}
	n.Say(fmt.Sprintf("Connected to %s as %s.", n.Identity.Gateway, n.Name))
	err = n.serve(ctx, socket, 2*time.Duration(cmp.Or(hello.Policy.TickIntervalMs, 15_000))*time.Millisecond)
	if websocket.CloseStatus(err) == wire.StatusReplaced {
		err = errReplaced
	}
	return true, err
}

func (n *Node) handshake(ctx context.Context, socket *websocket.Conn) (hello wire.Hello, _ error) {
	var challenge wire.Challenge
	first, err := wire.Receive(ctx, socket)
	if err != nil {
		return hello, err
	}
	if first.Event != wire.EventChallenge || json.Unmarshal(first.Payload, &challenge) != nil {
		return hello, errors.New("what answers there is no gateway")
	}
	auth := n.Auth
	auth.DeviceToken = n.Identity.Token
	client := wire.Client{ID: "node-host", Mode: "node", Version: version.String(), Platform: runtime.GOOS, DisplayName: n.Name}
	connect := wire.NewConnect(n.Identity.key(), challenge, client, slices.Sorted(maps.Keys(n.Commands)), auth)
	if err := wire.Send(socket, wire.Request("connect", wire.MethodConnect, connect)); err != nil {
		return hello, err
	}
	answer, err := wire.Receive(ctx, socket)
	if err != nil {
		return hello, err
	}
	if answer.Error != nil {
		return hello, answer.Error
	}
	return hello, json.Unmarshal(answer.Payload, &hello)
}

// serve runs commands side by side. Those in flight end with the connection, since nobody could hear their result.
func (n *Node) serve(ctx context.Context, socket *websocket.Conn, longestSilence time.Duration) error {
	var work sync.WaitGroup
	defer work.Wait()
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	var running sync.Map // from an invoke's id to its cancel function
	for {
		listening, cancel := context.WithTimeout(ctx, longestSilence)
		frame, err := wire.Receive(listening, socket)
		cancel()
		if err != nil {
			return err
		}
		var invoke wire.Invoke
		var undo wire.Cancel
		switch {
		case frame.Event == wire.EventInvoke && json.Unmarshal(frame.Payload, &invoke) == nil:
			ctx, cancel := context.WithCancel(ctx)
			running.Store(invoke.ID, cancel)
			work.Go(func() {
				defer cancel()
				defer running.Delete(invoke.ID)
				if result := n.answer(ctx, invoke); ctx.Err() == nil {
					_ = wire.Send(socket, wire.Request(invoke.ID, wire.MethodResult, result)) // the next read fails too
				}
			})
		case frame.Event == wire.EventCancel && json.Unmarshal(frame.Payload, &undo) == nil:
			if cancel, found := running.Load(undo.InvokeID); found {
				cancel.(context.CancelFunc)()
			}
		}
	}
}

func (n *Node) answer(ctx context.Context, invoke wire.Invoke) wire.Result {
	result := wire.Result{ID: invoke.ID, NodeID: invoke.NodeID}
	command := n.Commands[invoke.Command]
	if command == nil {
		result.Error = &wire.Error{Code: "UNAVAILABLE", Message: "this node does not have " + invoke.Command}
		return result
	}
	payload, err := command(ctx, json.RawMessage(cmp.Or(invoke.ParamsJSON, "{}")))
	if worded, ok := errors.AsType[*wire.Error](err); ok {
		result.Error = worded
	} else if err != nil {
		result.Error = &wire.Error{Code: "INVALID_REQUEST", Message: err.Error()}
	} else {
		result.OK, result.PayloadJSON = true, string(wire.Encode(payload))
	}
	return result
}
