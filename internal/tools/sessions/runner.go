package sessions

import (
	"context"
	"time"

	"github.com/chela/chela/tool"
)

// Runner is the model loop, as these tools need it. Keys are full ones.
type Runner interface {
	// Spawn starts a subagent. It enforces the caps, and that the child has no more rights than the parent.
	Spawn(parent tool.Caller, task Task) (Child, error)
	// Steer gives an active child a message, and reports false if it has ended.
	Steer(child, message string) (bool, error)
	// Kill ends a child and its own children, and reports false if it had ended. The parent gets no news of it.
	Kill(child string) (bool, error)
	// Reap announces the children of a session whose process has died, and counts those still at work.
	Reap(parent string) (working int, err error)
	// Collect waits for the children of a caller that is not the loop, and returns their news.
	Collect(ctx context.Context, parent string) (news []string, working int, err error)
	// Send runs a turn in another session. If the context ends first, ok is false and the reply becomes news.
	Send(ctx context.Context, from tool.Caller, to Info, message string) (reply string, ok bool, err error)
	Yield(key, message string) bool
	SetModel(key, ref string) (string, error)
	Working(key string) bool
}

// Task is the work of a subagent.
type Task struct {
	Text string
	Name string
	// Agent, Model, Thinking and Timeout are optional.
	Agent    string
	Model    string
	Thinking string
	Timeout  time.Duration
	// Fork starts the child with a copy of the parent's conversation.
	Fork bool
	// Discard deletes its transcript once the parent has been told.
	Discard bool
}

// Owner returns the key under which a caller's children are kept.
func Owner(caller tool.Caller) string {
	if caller.Session == "" {
		return string(caller.Door) + ":" + caller.Agent
	}
	return caller.Session
}
