package app

import (
	"context"
	"errors"
	"slices"

	"github.com/chela/chela/channel"
	"github.com/chela/chela/internal/config"
	"github.com/chela/chela/internal/outbox"
	"github.com/chela/chela/internal/pairing"
	"github.com/chela/chela/internal/rest"
	"github.com/chela/chela/internal/tools/message"
	"github.com/chela/chela/tool"
)

type messageParts struct {
	Channels *message.Channels
	Outbox   *outbox.Outbox
	Pairing  pairing.Book
	// Transcribe, if set, returns the words of a voice note that has come in for a caller's turn.
	Transcribe func(ctx context.Context, caller tool.Caller, voice channel.File) (string, error)
}

// ChannelKinds lists the chat services that chela has built in.
func ChannelKinds() []message.Kind {
	kinds := []message.Kind{feishuKind(), discordKind(), slackKind()}
	return slices.DeleteFunc(kinds, func(kind message.Kind) bool { return kind.Name == "" })
}

// wireMessage sets up chat channels and the outbox.
func (a *App) wireMessage() feature {
	a.Pairing = pairing.New(a.Store)
	a.Channels = &message.Channels{Kinds: ChannelKinds(), Config: a.Config}
	a.Outbox = outbox.New(a.Store, a.Home, a.Warn)
	a.Outbox.Route = a.Channels.Route
	a.Outbox.Mask = func(text string) string { return a.Config().Known.Mask(text) }
	a.Outbox.Webhooks = func() (*rest.Client, string) {
		return rest.Over(a.Config().Guard(config.SSRFPolicy{}, "").Transport()), ""
	}
	return feature{
		serve: a.Outbox.Serve,
		close: func() error { return errors.Join(a.Outbox.Close(), a.Channels.Close()) },
	}
}
