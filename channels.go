package chela

import (
	"context"

	"github.com/chela/chela/channel"
)

// RegisterChannel adds a chat service, which the message tool then offers. Who may
// talk to the bot there is set under channels.custom.NAME in the config.
func (t *Toolbox) RegisterChannel(name string, added channel.Channel) error {
	return t.app.RegisterChannel(name, added)
}

// ServeChannels listens on every channel, has the configured model answer, and sends
// what is left in the outbox, until the context ends. Call it once. It fails if a
// gateway is running on the same state directory. Sending alone does not need it.
func (t *Toolbox) ServeChannels(ctx context.Context) error { return t.app.ServeChannels(ctx) }
