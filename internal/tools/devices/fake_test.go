package devices_test

import (
	"context"
	"crypto/ed25519"
	"encoding/json"
	"regexp"
	"strings"
	"sync"
	"testing"

	"github.com/coder/websocket"

	. "github.com/chela/chela/internal/apptest"
	"github.com/chela/chela/internal/clitest"
	"github.com/chela/chela/internal/tools/devices/wire"
)

func TestMain(m *testing.M) { clitest.Main(m) }

// owner is a user with a running gateway, who calls tools from a process of their own.
type owner struct {
	*Rig
	user    *clitest.User
	gateway *clitest.Gateway
}

func newOwner(t *testing.T, configText string, env ...string) *owner {
	t.Parallel()
	user := clitest.New(t, configText, env...)
	gateway := user.Gateway()
	return &owner{user.Open(env...), user, gateway}
}

// await waits until the status of the nodes holds some words.
func (o *owner) await(words string) {
	o.TB.Helper()
	Eventually(o.TB, "status says "+words, func() bool { return strings.Contains(o.OK("nodes", Args{"action": "status"}).Text(), words) })
}

// approveNext approves the device that asks next.
func (o *owner) approveNext() {
	o.TB.Helper()
	o.await("requestId")
	o.user.OK("pairing", "approve", regexp.MustCompile(`requestId (\w+)`).FindStringSubmatch(o.OK("nodes", Args{"action": "pending"}).Text())[1])
}

func (o *owner) invitation() (invitation struct{ URL, SetupCode string }) {
	Check(o.TB, json.Unmarshal([]byte(o.user.OK("node", "invite", "--json")), &invitation))
	return invitation
}

// fake is a node that the test plays.
type fake struct {
	owner    *owner
	key      ed25519.PrivateKey
	name     string
	commands []string
	socket   *websocket.Conn
	// tamper changes the connect request after it is signed.
	tamper func(*wire.Connect)

	mu   sync.Mutex
	sent []wire.Invoke
}

func (o *owner) newFake(name string, commands ...string) *fake {
	_, key, err := ed25519.GenerateKey(nil)
	Check(o.TB, err)
	return &fake{owner: o, key: key, name: name, commands: commands, tamper: func(*wire.Connect) {}}
}

// dial returns the gateway's answer to a connect.
func (f *fake) dial(auth wire.Auth) wire.Frame {
	tb := f.owner.TB
	tb.Helper()
	socket, _, err := websocket.Dial(tb.Context(), f.owner.gateway.URL, nil) //nolint:bodyclose // the library owns the body
	Check(tb, err)
	tb.Cleanup(func() { _ = socket.CloseNow() })
	f.socket = socket
	first, err := wire.Receive(tb.Context(), socket)
	Check(tb, err)
	var challenge wire.Challenge
	Check(tb, json.Unmarshal(first.Payload, &challenge))
	connect := wire.NewConnect(f.key, challenge, wire.Client{ID: "node-host", Mode: "node", Platform: "linux", DisplayName: f.name}, f.commands, auth)
	f.tamper(&connect)
	Check(tb, wire.Send(socket, wire.Request("1", wire.MethodConnect, connect)))
	answer, err := wire.Receive(tb.Context(), socket)
	Check(tb, err)
	return answer
}

func (f *fake) refused(auth wire.Auth, reason string) wire.Details {
	f.owner.TB.Helper()
	answer := f.dial(auth)
	if answer.Error == nil || answer.Error.Details.Code != reason {
		f.owner.TB.Fatalf("got %s, want the refusal %s", wire.Encode(answer), reason)
	}
	return answer.Error.Details
}

func (f *fake) welcomed(auth wire.Auth) (hello wire.Hello) {
	f.owner.TB.Helper()
	answer := f.dial(auth)
	if answer.Error != nil {
		f.owner.TB.Fatal(answer.Error)
	}
	Check(f.owner.TB, json.Unmarshal(answer.Payload, &hello))
	return hello
}

// online pairs a fake that gives each command the answer under its name. It leaves any other unanswered.
// After freeze it reads no more, as when a cable is pulled.
func (o *owner) online(name string, answers Args, commands ...string) (_ *fake, freeze func()) {
	for command := range answers {
		commands = append(commands, command)
	}
	f, auth := o.newFake(name, commands...), wire.Auth{Token: o.gateway.Token}
	o.user.OK("pairing", "approve", f.refused(auth, wire.PairingRequired).RequestID)
	f.welcomed(auth)
	frozen, freeze := context.WithCancel(o.TB.Context())
	go func(socket *websocket.Conn) {
		for frozen.Err() == nil {
			frame, err := wire.Receive(context.Background(), socket)
			var invoke wire.Invoke
			if err != nil {
				return
			} else if frame.Event != wire.EventInvoke || json.Unmarshal(frame.Payload, &invoke) != nil {
				continue
			}
			f.mu.Lock()
			f.sent = append(f.sent, invoke)
			f.mu.Unlock()
			if answer, has := answers[invoke.Command]; has {
				_ = wire.Send(socket, wire.Request("r", wire.MethodResult, wire.Result{ID: invoke.ID, OK: true, Payload: wire.Encode(answer)}))
			}
		}
	}(f.socket)
	return f, freeze
}

// got returns every command that the fake was sent, a line each.
func (f *fake) got() (all string) {
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, invoke := range f.sent {
		all += invoke.Command + " " + invoke.ParamsJSON + "\n"
	}
	return all
}
