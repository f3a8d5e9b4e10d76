package tool

import (
	"context"
	"slices"
	"strings"
)

// ActKind is a kind of thing that a call does and that policy judges.
type ActKind string

// The kinds of act.
const (
	// ReadFile reads the file or directory at Target, an absolute path without links.
	ReadFile ActKind = "read"
	// WriteFile creates, changes or removes the file at Target, an absolute path without links.
	WriteFile ActKind = "write"
	// RunCommand runs Target, a shell command line.
	RunCommand ActKind = "run"
	// Lasting outlives the session or reaches someone new. Target says how, in words.
	// A session that has seen outside content must ask first.
	Lasting ActKind = "lasting"
	// Confirm always needs a person's yes. Target says what for, in words.
	Confirm ActKind = "confirm"
)

// Act is one thing that a call will do.
type Act struct {
	Kind   ActKind `json:"kind"`
	Target string  `json:"target"`
	// Command is set for RunCommand.
	Command *Command `json:"command,omitempty"`
}

// Command says where and how a command line will run.
type Command struct {
	// Host is "sandbox", "gateway" (this machine, unconfined) or "node".
	Host string `json:"host"`
	Node string `json:"node,omitempty"`
	Dir  string `json:"dir"`
	// Path is the PATH in which programs are found.
	Path string `json:"path,omitempty"`
	// Env holds the variables that the call itself sets.
	Env map[string]string `json:"env,omitempty"`
	// Security and Ask are the call's own wishes. They can tighten policy, never loosen it.
	Security string `json:"security,omitempty"`
	Ask      string `json:"ask,omitempty"`
}

// Decision is a person's answer to a Request.
type Decision string

// The answers. Anything else counts as Deny.
const (
	Deny        Decision = "deny"
	AllowOnce   Decision = "allow-once"
	AllowAlways Decision = "allow-always"
)

// Request asks a person whether a call may run.
type Request struct {
	// ID names the request to chela approvals resolve.
	ID      string `json:"id"`
	Tool    string `json:"tool"`
	Agent   string `json:"agent"`
	Session string `json:"session,omitempty"`
	// Summary says what will happen and why it needs a yes, with invisible characters escaped.
	Summary string `json:"summary"`
	// Acts are the acts that need the yes.
	Acts []Act `json:"acts"`
	// Always says, in words, the rules that AllowAlways would store. If there are none, it is not on offer.
	Always []string `json:"always,omitempty"`
}

// Choices lists the decisions that are on offer.
func (r Request) Choices() []Decision {
	if len(r.Always) == 0 {
		return []Decision{AllowOnce, Deny}
	}
	return []Decision{AllowOnce, AllowAlways, Deny}
}

// Question is the whole of what a person must see before deciding.
func (r Request) Question() string {
	question := r.Tool + " needs approval:\n" + r.Summary
	if len(r.Always) > 0 {
		question += "\nallow-always would add the rule: " + strings.Join(r.Always, "\nand the rule: ")
	}
	return question
}

// Approver asks a person. It must return when the context ends, which it also does
// once the request is resolved elsewhere. After an error the request stays pending.
type Approver func(context.Context, Request) (Decision, error)

type clearedKey struct{}

// WithCleared returns a context that records the acts that policy let through.
func WithCleared(ctx context.Context, acts []Act) context.Context {
	return context.WithValue(ctx, clearedKey{}, acts)
}

// Cleared reports whether the running call declared this act and policy let it through.
func Cleared(ctx context.Context, kind ActKind, target string) bool {
	acts, _ := ctx.Value(clearedKey{}).([]Act)
	return slices.ContainsFunc(acts, func(act Act) bool { return act.Kind == kind && act.Target == target })
}
