package app

import (
	"context"
	"errors"
	"slices"
	"sync"

	"github.com/chela/chela/channel"
	"github.com/chela/chela/internal/agent"
	"github.com/chela/chela/internal/config"
	"github.com/chela/chela/internal/outbox"
	"github.com/chela/chela/internal/pairing"
	"github.com/chela/chela/internal/rest"
	"github.com/chela/chela/internal/tools/message"
	"github.com/chela/chela/internal/tools/message/irc"
	"github.com/chela/chela/internal/tools/message/telegram"
	"github.com/chela/chela/internal/tools/sessions"
	"github.com/chela/chela/tool"
)

type messageParts struct {
	Messages *message.Service
	Outbox   *outbox.Outbox
	Pairing  pairing.Book
	// Transcribe, if set, returns the words of a voice note that has come in for a caller's turn.
	Transcribe func(ctx context.Context, caller tool.Caller, voice channel.File) (string, error)
}

// ChannelKinds lists the chat services that chela has built in.
func ChannelKinds() []message.Kind {
	kinds := []message.Kind{telegram.Kind(), feishuKind(), discordKind(), slackKind(), irc.Kind()}
	return slices.DeleteFunc(kinds, func(kind message.Kind) bool { return kind.Name == "" })
}

// wireMessage sets up chat channels and the outbox.
func (a *App) wireMessage() feature {
	a.Pairing = pairing.New(a.Store)
	channels := &message.Channels{Kinds: ChannelKinds(), Config: a.Config}
	a.Outbox = outbox.New(a.Store, a.Home, a.Warn)
	a.Outbox.Route = channels.Route
	a.Outbox.Mask = func(text string) string { return a.Config().Known.Mask(text) }
	a.Outbox.Webhooks = func() (*rest.Client, string) {
		return rest.Over(a.Config().Guard(config.SSRFPolicy{}, "").Transport()), ""
	}
	a.Messages = &message.Service{
		Channels: channels, Outbox: a.Outbox, Pairing: a.Pairing, Store: a.Store, Agent: chatAgent{a}, Home: a.Home, Warn: a.Warn,
		Approvals: message.Approvals{Wait: a.Approvals.Wait, Resolve: func(id string, decision tool.Decision) error {
			_, err := a.Approvals.Resolve(id, decision)
			return err
		}},
		Transcribe: func(ctx context.Context, caller tool.Caller, voice channel.File) (string, error) {
			if a.Transcribe == nil {
				return "", errors.New("nothing here can transcribe a voice note")
			}
			return a.Transcribe(ctx, caller, voice)
		},
	}
	a.answerInChats()
	return feature{
		tools:    func(cfg *config.Config) []tool.Tool { return []tool.Tool{a.Messages.Tool(cfg)} },
		reloaded: func(*config.Config) { a.Messages.Reloaded() },
		serve:    a.serveMessages,
		check:    a.checkChannels,
		readable: func(cfg *config.Config, caller tool.Caller) []string {
			if caller.Stranger || !channels.Any() {
				return nil
			}
			own, _ := cfg.Agent(caller.Agent)
			return []string{a.Messages.MediaDir(own.ID)}
		},
		// Turns that are still ending may yet queue a reply, which the store keeps for the next start.
		close: func() error { return errors.Join(a.Outbox.Close(), channels.Close()) },
	}
}

// answerInChats has turns show typing, ask for approval and reply in the chats that they belong to.
func (a *App) answerInChats() {
	a.Agent.Busy = a.Messages.Busy
	a.Agent.OnReply = func(reply agent.Delivery) error { return a.Messages.Reply(reply.Caller, reply.Key, reply.Text) }
	earlier := a.Agent.Approver
	a.Agent.Approver = func(caller tool.Caller) tool.Approver {
		if inChat := a.Messages.Approver(caller); inChat != nil || earlier == nil {
			return inChat
		}
		return earlier(caller)
	}
}

func (a *App) serveMessages(ctx context.Context) {
	var sending sync.WaitGroup
	sending.Go(func() { a.Outbox.Serve(ctx) })
	a.Messages.Serve(ctx)
	sending.Wait()
}

// ServeChannels does the gateway's work for chats, in an embedding program, until the context ends.
func (a *App) ServeChannels(ctx context.Context) error {
	if _, running := a.Gateway(); running {
		return errors.New("a gateway already serves this state directory: stop it, or give this program a Home of its own")
	}
	var answering sync.WaitGroup
	answering.Go(func() { a.Agent.Serve(ctx) })
	a.serveMessages(ctx)
	answering.Wait()
	return nil
}

// RegisterChannel adds a channel of the embedding program's.
func (a *App) RegisterChannel(name string, added channel.Channel) error {
	if err := a.Messages.Channels.Register(name, added); err != nil {
		return err
	}
	return a.Use(a.Config())
}

func (a *App) checkChannels(ctx context.Context, cfg *config.Config) (findings []Finding) {
	_, running := a.Gateway()
	for _, finding := range a.Messages.Check(ctx, cfg, running) {
		findings = append(findings, Finding(finding))
	}
	return findings
}

// chatAgent is the model loop as chats need it.
type chatAgent struct{ app *App }

func (c chatAgent) Post(caller tool.Caller, key string, prompt message.Prompt) error {
	_, err := c.app.Agent.Post(agent.Post{Caller: caller, Key: key, Text: prompt.Text, Images: prompt.Images, Untrusted: prompt.Untrusted, FromUser: true, Wake: true})
	return err
}

func (c chatAgent) Stop(session string) error {
	_, err := c.app.Agent.Stop(session)
	return err
}

func (c chatAgent) Reset(ctx context.Context, session string) error {
	return c.app.Agent.Reset(ctx, session)
}

func (c chatAgent) Status(session string) (string, error) {
	info, _, err := c.app.Sessions.Get(session)
	info.Key = session
	return sessions.Card(info), err
}
