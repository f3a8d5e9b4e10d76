package chela

import (
	"context"

	"github.com/chela/chela/internal/agent"
	"github.com/chela/chela/provider"
	"github.com/chela/chela/tool"
)

// RegisterModel adds a provider of models. With no other model set up, turns use its model "default".
func (t *Toolbox) RegisterModel(added provider.Model) error { return t.app.RegisterModel(added) }

// Turn is a message for chela's own agent.
type Turn struct {
	Text   string
	Images []tool.Content
	// Model is "provider/id". Default: the session's, else the agent's.
	Model string
	// OnEvent, if set, hears the text as it arrives, and each call and result.
	OnEvent func(Event)
}

// Event is one thing that happens during a turn. Its Type is "text", "tool_call", "tool_result", "notice" or "retry".
type Event = agent.Event

// Reply is the outcome of a turn: the Text, the Model that wrote it, the Usage, and the Session's full key.
type Reply = agent.Reply

// Run has the agent answer a message, and returns once it and its subagents are done.
// On a view from Session it continues that conversation; otherwise it starts a new one.
func (t *Toolbox) Run(ctx context.Context, turn Turn) (Reply, error) {
	return t.app.Agent.Run(ctx, agent.Turn{Caller: t.caller, Text: turn.Text, Images: turn.Images, Model: turn.Model, OnEvent: turn.OnEvent, Settle: true})
}
