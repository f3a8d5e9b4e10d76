// Package wire is OpenClaw's node protocol, version 4, as both ends need it.
package wire

import (
	"context"
	"encoding/json"
	"time"

	"github.com/coder/websocket"
)

const (
	// Protocol is the version spoken.
	Protocol = 4
	// MaxHandshake and MaxFrame bound a frame before and after the handshake.
	MaxHandshake, MaxFrame = 64 << 10, 25 << 20
	// StatusReplaced closes a connection whose device has made another, so that the two do not take turns.
	StatusReplaced websocket.StatusCode = 4001

	writePatience = time.Minute
)

// The events and methods.
const (
	EventChallenge = "connect.challenge"
	EventTick      = "tick"
	EventInvoke    = "node.invoke.request"
	EventCancel    = "node.invoke.cancel"
	MethodConnect  = "connect"
	MethodResult   = "node.invoke.result"
)

// The reasons why a connect is refused, in Details.Code.
const (
	PairingRequired = "PAIRING_REQUIRED"
	TokenMissing    = "AUTH_TOKEN_MISSING"
	TokenWrong      = "AUTH_TOKEN_MISMATCH"
	InvitationWrong = "AUTH_BOOTSTRAP_TOKEN_INVALID"
	DeviceUnknown   = "AUTH_DEVICE_TOKEN_MISMATCH"
	RateLimited     = "AUTH_RATE_LIMITED"
	SignatureWrong  = "DEVICE_AUTH_SIGNATURE_INVALID"
)

// Frame is one message. OpenClaw drops a frame that has a null in it, so absent fields are left out.
type Frame struct {
	Type    string          `json:"type"`
	ID      string          `json:"id,omitempty"`
	Method  string          `json:"method,omitempty"`
	Params  json.RawMessage `json:"params,omitempty"`
	Event   string          `json:"event,omitempty"`
	OK      *bool           `json:"ok,omitempty"`
	Payload json.RawMessage `json:"payload,omitempty"`
	Error   *Error          `json:"error,omitempty"`
}

// Error is a refusal, of a request or of a command.
type Error struct {
	Code    string  `json:"code"`
	Message string  `json:"message"`
	Details Details `json:"details,omitzero"`
}

func (e *Error) Error() string { return e.Message }

// Details says why a connect was refused, and whether to dial again.
type Details struct {
	Code           string `json:"code,omitempty"`
	RequestID      string `json:"requestId,omitempty"`
	PauseReconnect *bool  `json:"pauseReconnect,omitempty"`
	NextStep       string `json:"recommendedNextStep,omitempty"`
}

// Encode returns the JSON of plain data, which always has one.
func Encode(value any) json.RawMessage {
	encoded, _ := json.Marshal(value)
	return encoded
}

// Request makes a request.
func Request(id, method string, params any) Frame {
	return Frame{Type: "req", ID: id, Method: method, Params: Encode(params)}
}

// Event makes an event.
func Event(name string, payload any) Frame {
	return Frame{Type: "event", Event: name, Payload: Encode(payload)}
}

// Answer makes the response to a request that succeeded.
func Answer(id string, payload any) Frame {
	return Frame{Type: "res", ID: id, OK: new(true), Payload: Encode(payload)}
}

// Refusal makes the response to a request that failed.
func Refusal(id string, why *Error) Frame {
	return Frame{Type: "res", ID: id, OK: new(false), Error: why}
}

// Send writes a frame. It takes no context, since a write that is cut short ends the connection.
func Send(socket *websocket.Conn, frame Frame) error {
	ctx, cancel := context.WithTimeout(context.Background(), writePatience)
	defer cancel()
	return socket.Write(ctx, websocket.MessageText, Encode(frame))
}

// Receive reads a frame.
func Receive(ctx context.Context, socket *websocket.Conn) (frame Frame, err error) {
	_, data, err := socket.Read(ctx)
	if err == nil {
		err = json.Unmarshal(data, &frame)
	}
	return frame, err
}

// Invoke asks a node to run a command.
type Invoke struct {
	ID             string `json:"id"`
	NodeID         string `json:"nodeId"`
	Command        string `json:"command"`
	ParamsJSON     string `json:"paramsJSON"`
	TimeoutMs      int64  `json:"timeoutMs,omitempty"`
	IdempotencyKey string `json:"idempotencyKey,omitempty"`
}

// Cancel takes an Invoke back. No Result follows.
type Cancel struct {
	InvokeID string `json:"invokeId"`
	NodeID   string `json:"nodeId"`
}

// Result answers an Invoke, with one of Payload and PayloadJSON or with an Error.
type Result struct {
	ID          string          `json:"id"`
	NodeID      string          `json:"nodeId"`
	OK          bool            `json:"ok"`
	Payload     json.RawMessage `json:"payload,omitempty"`
	PayloadJSON string          `json:"payloadJSON,omitempty"`
	Error       *Error          `json:"error,omitempty"`
}

// Run holds the parameters of system.run.
type Run struct {
	Command   []string          `json:"command"`
	Cwd       string            `json:"cwd,omitempty"`
	Env       map[string]string `json:"env,omitempty"`
	TimeoutMs int64             `json:"timeoutMs,omitempty"`
	// Elevated asks a chela node to leave its sandbox, which its own approvals decide.
	Elevated bool `json:"elevated,omitempty"`
}

// Ran is the result of system.run.
type Ran struct {
	ExitCode  *int   `json:"exitCode,omitempty"`
	TimedOut  bool   `json:"timedOut"`
	Success   bool   `json:"success"`
	Stdout    string `json:"stdout"`
	Stderr    string `json:"stderr"`
	Error     string `json:"error,omitempty"`
	Truncated bool   `json:"truncated,omitempty"`
}
