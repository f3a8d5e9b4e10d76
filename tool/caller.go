package tool

import (
	"context"
	"time"
)

// Door is the way by which a call came in.
type Door string

// The doors.
const (
	DoorMCP   Door = "mcp"
	DoorCLI   Door = "cli"
	DoorHTTP  Door = "http"
	DoorAPI   Door = "api"
	DoorAgent Door = "agent"
)

// Caller says who makes a call, and with what rights. Its JSON form holds all
// the rights, so stored work can later run with no more than its creator had.
type Caller struct {
	Door Door `json:"door"`
	// Agent owns the jobs that the call starts. Empty means the default agent.
	Agent string `json:"agent,omitempty"`
	// Session is one conversation or connection. It may be empty.
	Session string `json:"session,omitempty"`
	// Workspace is an absolute path. Empty means the agent's own.
	Workspace string `json:"workspace,omitempty"`
	// Model is "provider/model" where it is known.
	Model string `json:"model,omitempty"`
	// Stranger says that someone other than the owner set the call off.
	Stranger bool `json:"stranger,omitempty"`
	// Chat is the conversation on a channel that set the call off, if one did.
	Chat *Chat `json:"chat,omitempty"`
	// Limits are further policy layers. A tool must pass them all.
	Limits []Limit `json:"limits,omitempty"`

	// Patience is how long the door can wait. Slow work should return a handle before then. Zero is no limit.
	Patience time.Duration `json:"-"`
	// OneShot says that the process ends with the call, so no work can outlive it.
	OneShot bool `json:"-"`
	// TextOnly says that the door does not show details, so a tool may leave costly ones out.
	TextOnly bool `json:"-"`
	// Approve asks a person. It is nil where the door cannot ask.
	Approve Approver `json:"-"`
	// Progress shows a line about slow work. In a tool it is never nil.
	Progress func(message string) `json:"-"`
	// Offered reports whether this caller has another tool. In a tool it is never nil.
	Offered func(name string) bool `json:"-"`
}

// Chat is a place on a channel, and the message there that is being answered.
type Chat struct {
	Channel string `json:"channel"`
	Account string `json:"account,omitempty"`
	// To is the chat, as the message tool's target names it.
	To        string `json:"to"`
	Thread    string `json:"thread,omitempty"`
	MessageID string `json:"messageId,omitempty"`
	SenderID  string `json:"senderId,omitempty"`
	Group     bool   `json:"group,omitempty"`
}

// Limit is one layer of tool policy. Entries are tool names, globs or groups.
// Deny wins, and an empty Allow permits everything.
type Limit struct {
	// Name says where the limit comes from; a refusal repeats it.
	Name  string   `json:"name"`
	Allow []string `json:"allow,omitempty"`
	Deny  []string `json:"deny,omitempty"`
}

type callerKey struct{}

// WithCaller returns a context that carries the caller.
func WithCaller(ctx context.Context, caller Caller) context.Context {
	return context.WithValue(ctx, callerKey{}, caller)
}

// CallerOf returns who made the call that the context belongs to.
func CallerOf(ctx context.Context) Caller {
	caller, _ := ctx.Value(callerKey{}).(Caller)
	return caller
}
