package app

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/chela/chela/internal/agent"
	"github.com/chela/chela/internal/config"
	"github.com/chela/chela/internal/rest"
	"github.com/chela/chela/internal/tools/cron"
	"github.com/chela/chela/internal/tools/sessions"
	"github.com/chela/chela/provider"
	"github.com/chela/chela/tool"
)

type cronParts struct {
	Cron *cron.Service
}

// wireCron sets up scheduled jobs.
func (a *App) wireCron() feature {
	a.Cron = &cron.Service{Store: a.Store, Outbox: a.Outbox, Agent: cronAgent{a}, Config: a.Config, Warn: a.Warn, Served: func() bool {
		_, running := a.Gateway()
		return running
	}}
	a.Outbox.Webhooks = func() (*rest.Client, string) {
		cfg := a.Config()
		return rest.Over(cron.WebhookGuard(cfg).Transport()), string(cfg.Cron.WebhookToken)
	}
	return feature{
		tools:    func(cfg *config.Config) []tool.Tool { return []tool.Tool{a.Cron.Tool(cfg)} },
		reloaded: func(*config.Config) { a.Cron.Ring() },
		serve:    a.Cron.Serve,
		check: func(_ context.Context, cfg *config.Config) (findings []Finding) {
			for _, found := range a.Cron.Check(cfg) {
				findings = append(findings, Finding{Topic: "cron", Level: found.Level, Text: found.Text, Fix: found.Fix})
			}
			return findings
		},
	}
}

// cronAgent is the model loop as jobs need it.
type cronAgent struct{ app *App }

func (cronAgent) Key(agentID, name string) (string, error) {
	key := sessions.Key(agentID, name)
	if sessions.AgentOf(key) != agentID {
		return key, tool.Errorf(tool.Invalid, "%s is not a session of the agent %s", key, agentID)
	}
	return key, nil
}

func (c cronAgent) Post(caller tool.Caller, key, text string, wake bool) error {
	_, err := c.app.Agent.Post(agent.Post{Caller: caller, Key: key, Text: text, Wake: wake})
	return err
}

func (c cronAgent) Run(ctx context.Context, turn cron.Turn) (cron.Outcome, error) {
	// firstCall tells this turn's commands from those that a shared session's earlier turns started.
	var firstCall time.Time
	session := turn.Caller.Session
	reply, err := c.app.Agent.Run(ctx, agent.Turn{
		Caller: turn.Caller, Text: turn.Message, Label: turn.Label, Settle: turn.Isolated,
		Model: turn.Model, Fallbacks: turn.Fallbacks, Thinking: turn.Thinking,
		OnEvent: func(event agent.Event) {
			if event.Type == agent.EventCall && firstCall.IsZero() {
				firstCall = time.Now()
			}
		},
	})
	acted := !firstCall.IsZero()
	if acted && err == nil && turn.Isolated {
		err = c.awaitCommands(ctx, session, firstCall)
	}
	if acted && err != nil {
		err = errors.Join(err, c.endChildren(session, firstCall))
	}
	return cron.Outcome{Text: reply.Text, Model: reply.Model, Usage: reply.Usage, Acted: acted, Untrusted: c.app.Marks.Marked(session)}, err
}

// family returns a session and the subagents that have started under it since a time.
func (c cronAgent) family(session string, since time.Time) ([]string, error) {
	members := []string{session}
	for i := 0; i < len(members); i++ {
		children, err := c.app.Sessions.Children(members[i], time.Since(since)+time.Second)
		if err != nil {
			return members, err
		}
		for _, child := range children {
			if child.StartedAt >= since.UnixMilli() {
				members = append(members, child.Session)
			}
		}
	}
	return members, nil
}

// awaitCommands keeps a run going while commands of its own do, so that the next run does not start beside them.
func (c cronAgent) awaitCommands(ctx context.Context, session string, since time.Time) error {
	members, err := c.family(session, since)
	for err == nil && c.app.Jobs.AnyActive(members, since) {
		select {
		case <-time.After(250 * time.Millisecond):
		case <-ctx.Done():
			err = context.Cause(ctx)
		}
	}
	return err
}

func (c cronAgent) endChildren(session string, since time.Time) error {
	members, err := c.family(session, since)
	for _, child := range members[1:] {
		_, stopErr := c.app.Agent.Stop(child)
		err = errors.Join(err, stopErr)
	}
	c.app.Jobs.EndAll(members, since)
	return err
}

func (c cronAgent) CheckModel(agentID, model string) error {
	_, err := c.app.Models.Resolve(c.app.Config(), agentID, model)
	return err
}

// Sees also holds for a session that does not exist yet, which has nothing to give away.
func (c cronAgent) Sees(caller tool.Caller, session string) bool {
	if _, found, err := c.app.Sessions.Get(session); !found {
		return err == nil
	}
	visible, err := c.app.Sessions.Visible(c.app.Config(), caller)
	return err == nil && slices.ContainsFunc(visible, func(info sessions.Info) bool { return info.Key == session })
}

func (c cronAgent) LastChat(session string) *tool.Chat {
	info, _, _ := c.app.Sessions.Get(session) // a session that cannot be read has no chat to offer
	return info.Chat
}

func (c cronAgent) Recent(session string, count int) (said []string, err error) {
	entries, err := c.app.Sessions.History(session, sessions.Page{Limit: 2 * count})
	for _, entry := range entries {
		if entry.Text != "" && (entry.Role == string(provider.RoleUser) || entry.Role == string(provider.RoleAssistant)) {
			said = append(said, entry.Role+": "+entry.Text)
		}
	}
	return said[max(len(said)-count, 0):], err
}

func (c cronAgent) ForgetRuns(before time.Time) error { return c.app.Sessions.ForgetRuns(before) }
