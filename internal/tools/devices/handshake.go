package devices

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/netip"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/coder/websocket"

	"github.com/chela/chela/internal/daemon"
	"github.com/chela/chela/internal/pairing"
	"github.com/chela/chela/internal/text"
	"github.com/chela/chela/internal/tools/devices/wire"
	"github.com/chela/chela/internal/version"
)

const (
	handshakePatience = 15 * time.Second
	maxCommands       = 200
)

// handshake returns the link of a paired node and the hello that it is owed. Any other caller is told why not.
func (h *Hub) handshake(r *http.Request, socket *websocket.Conn) (*link, wire.Frame) {
	ctx, cancel := context.WithTimeout(context.Background(), handshakePatience)
	defer cancel()
	socket.SetReadLimit(wire.MaxHandshake)
	challenge := wire.Challenge{Nonce: rand.Text(), TS: time.Now().UnixMilli()}
	if wire.Send(socket, wire.Event(wire.EventChallenge, challenge)) != nil {
		return nil, wire.Frame{}
	}
	request, err := wire.Receive(ctx, socket)
	if err != nil {
		return nil, wire.Frame{}
	}
	entry, declared, err := h.admit(r, request, challenge)
	if err != nil {
		why, ours := errors.AsType[*wire.Error](err)
		if !ours {
			h.Say("a node could not be let in: " + err.Error())
			why = &wire.Error{Code: "UNAVAILABLE", Message: "the gateway cannot read its pairings"}
		}
		if wire.Send(socket, wire.Refusal(request.ID, why)) == nil {
			_ = socket.Close(websocket.StatusPolicyViolation, text.Head(why.Message, 120)) // it ends either way
		}
		return nil, wire.Frame{}
	}
	socket.SetReadLimit(wire.MaxFrame)
	return newLink(socket, entry, declared), wire.Answer(request.ID, h.hello(profileOf(entry).Token))
}

func refuse(reason, message string) *wire.Error {
	return &wire.Error{Code: "INVALID_REQUEST", Message: message, Details: wire.Details{Code: reason}}
}

// notYet is a refusal after which a node dials again.
func notYet(message, code string) *wire.Error {
	return &wire.Error{Code: "NOT_PAIRED", Message: message, Details: wire.Details{
		Code: wire.PairingRequired, RequestID: code, PauseReconnect: new(false), NextStep: "wait_then_retry",
	}}
}

// admit checks a connect request. It returns the node's pairing, and what the node declares now.
func (h *Hub) admit(r *http.Request, request wire.Frame, challenge wire.Challenge) (entry pairing.Entry, declared profile, err error) {
	var connect wire.Connect
	switch {
	case request.Type != "req" || request.Method != wire.MethodConnect || json.Unmarshal(request.Params, &connect) != nil:
		return entry, declared, refuse("", "the first request must be a well-formed connect")
	case connect.MinProtocol > wire.Protocol || connect.MaxProtocol < wire.Protocol:
		return entry, declared, refuse("PROTOCOL_MISMATCH", fmt.Sprintf("protocol mismatch: this gateway speaks version %d", wire.Protocol))
	case connect.Role != "node":
		return entry, declared, refuse("", "only nodes connect here; other programs use /tools/invoke or /mcp")
	case len(connect.Commands) > maxCommands:
		return entry, declared, refuse("", fmt.Sprintf("a node may declare at most %d commands", maxCommands))
	}
	if err := connect.Verify(challenge); err != nil {
		return entry, declared, refuse(wire.SignatureWrong, err.Error())
	}
	declared = declaredBy(r, connect)
	if entry, err = h.enter(r, connect, declared); err == nil && !entry.Approved {
		err = notYet("pairing required: on the gateway's machine, run chela pairing approve "+entry.Code, entry.Code)
	}
	return entry, declared, err
}

// enter returns the book's entry for a device with good credentials, and files a request if there is none.
func (h *Hub) enter(r *http.Request, connect wire.Connect, declared profile) (pairing.Entry, error) {
	h.entering.Lock()
	defer h.entering.Unlock()
	auth := connect.Auth
	entry, known, err := h.book().Get(kind, "", connect.Device.ID)
	own := func(token string) bool { return daemon.Same(token, profileOf(entry).Token) }
	if err != nil || slices.ContainsFunc([]string{auth.DeviceToken, auth.BootstrapToken, auth.Token}, own) {
		return entry, err
	}
	invited, err := h.invited(auth.BootstrapToken)
	switch {
	case err != nil:
		return entry, err
	case invited:
		declared.Token = auth.BootstrapToken // from now on it is this device's alone
	default:
		if err := h.checkSecret(r, auth); err != nil {
			return entry, err
		}
		declared.Token = rand.Text()
	}
	if !known {
		if entry, err = h.file(r, connect.Device.ID, declared); err != nil {
			return entry, err
		}
	}
	if invited && own(auth.BootstrapToken) {
		err = h.spendInvitation(auth.BootstrapToken)
	}
	return entry, err
}

func (h *Hub) checkSecret(r *http.Request, auth wire.Auth) error {
	secret := cmp.Or(auth.Token, auth.Password)
	switch {
	case secret == "" && auth.DeviceToken != "":
		return refuse(wire.DeviceUnknown, "this device is not paired any more; it needs a new invitation")
	case secret == "" && auth.BootstrapToken != "":
		return refuse(wire.InvitationWrong, "the invitation has expired or been used; chela node invite makes a new one")
	case secret == "":
		return refuse(wire.TokenMissing, "unauthorized: a node needs the gateway's token, or an invitation from chela node invite")
	}
	err := h.Login().Check(r, secret)
	if errors.Is(err, daemon.ErrWrongSecret) {
		return refuse(wire.TokenWrong, "unauthorized: the gateway's token is wrong")
	} else if err != nil {
		return refuse(wire.RateLimited, err.Error())
	}
	return nil
}

// file makes a device's request to be paired.
func (h *Hub) file(r *http.Request, id string, declared profile) (pairing.Entry, error) {
	entry, _, err := h.book().Request(pairing.Entry{Kind: kind, ID: id, Name: declared.Client.DisplayName, Data: string(wire.Encode(declared))})
	switch {
	case errors.Is(err, pairing.ErrFull):
		return entry, notYet(err.Error()+"; see chela pairing list", "")
	case err != nil:
		return entry, err
	case h.trustsNetwork(r):
		return h.book().Approve(kind, entry.Code)
	}
	h.Say(fmt.Sprintf("the node %s (%s, from %s) asks to be paired: chela pairing approve %s", labelOf(entry), declared.Client.Platform, declared.Address, entry.Code))
	return entry, nil
}

// trustsNetwork never holds behind a proxy, where the address is the proxy's.
func (h *Hub) trustsNetwork(r *http.Request) bool {
	proxied := r.Header.Get("Forwarded")+r.Header.Get("X-Forwarded-For")+r.Header.Get("X-Real-Ip") != ""
	return !proxied && slices.ContainsFunc(h.Config().Gateway.Nodes.Pairing.AutoApproveCIDRs, func(network string) bool {
		return netip.MustParsePrefix(network).Contains(addressOf(r)) // the config has checked it
	})
}

func addressOf(r *http.Request) netip.Addr {
	remote, _ := netip.ParseAddrPort(r.RemoteAddr) // the server wrote it
	return remote.Addr().Unmap()
}

func declaredBy(r *http.Request, connect wire.Connect) profile {
	client := connect.Client
	return profile{
		Address: addressOf(r).String(),
		Client:  wire.Client{ID: plain(client.ID), Version: plain(client.Version), Platform: plain(client.Platform), DisplayName: cmp.Or(plain(client.DisplayName), kind)},
		Commands: slices.DeleteFunc(slices.Compact(slices.Sorted(slices.Values(connect.Commands))), func(command string) bool {
			return command == "" || command != plain(command) || strings.Contains(command, " ")
		}),
	}
}

// plain makes what a device says of itself fit to show in a terminal or to a model.
func plain(said string) string {
	return strings.TrimSpace(text.Head(strings.Map(func(r rune) rune {
		if unicode.In(r, unicode.Letter, unicode.Digit) || strings.ContainsRune(" ._-'’+", r) {
			return r
		}
		return -1
	}, said), 48))
}

func (h *Hub) hello(deviceToken string) any {
	return object{
		"type": "hello-ok", "protocol": wire.Protocol,
		"server":   object{"version": version.String(), "connId": rand.Text()},
		"features": object{"methods": []string{wire.MethodResult, "node.event", "skills.bins"}, "events": []string{wire.EventTick, wire.EventInvoke, wire.EventCancel}},
		"snapshot": object{"presence": []any{}, "health": object{}, "stateVersion": object{"presence": 0, "health": 0}, "uptimeMs": 0},
		"auth":     object{"role": "node", "scopes": []string{}, "deviceToken": deviceToken},
		"policy":   object{"maxPayload": wire.MaxFrame, "maxBufferedBytes": 2 * wire.MaxFrame, "tickIntervalMs": h.heartbeat().Milliseconds()},
	}
}

// object is a JSON object.
type object = map[string]any
