package discord

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/chela/chela/channel"
	"github.com/chela/chela/internal/rest"
	"github.com/chela/chela/internal/tools/message/wire"
)

type user struct {
	ID       string `json:"id"`
	Username string `json:"username"`
	Bot      bool   `json:"bot,omitempty"`
}

// post is Discord's Message.
type post struct {
	ID, Content, Timestamp string
	Type, Flags            int
	ChannelID              string `json:"channel_id"`
	GuildID                string `json:"guild_id"`
	WebhookID              string `json:"webhook_id"`
	Author                 user
	Mentions               []user
	Attachments            []file
	Embeds                 []any
	Poll                   any
	Stickers               []struct{ ID, Name string } `json:"sticker_items"`
	Answered               *post                       `json:"referenced_message"`
	Forwarded              []struct{ Message post }    `json:"message_snapshots"`
	Reactions              []struct {
		Count int
		Me    bool
		Emoji struct{ ID, Name string }
	}
}

type file struct {
	ID, Filename, URL string
	ContentType       string `json:"content_type"`
}

type interaction struct {
	ID, Token string
	Type      int
	ChannelID string `json:"channel_id"`
	GuildID   string `json:"guild_id"`
	User      user
	Member    struct{ User user }
	Data      struct {
		CustomID string `json:"custom_id"`
	}
}

func (b *bot) hear(ctx context.Context, p post, inbox channel.Inbox) error {
	const ordinary, reply = 0, 19
	me := b.session.botID
	if p.Author.Bot || p.WebhookID != "" || p.Type != ordinary && p.Type != reply {
		return nil
	}
	in := channel.Incoming{
		ID: p.ID, SenderID: p.Author.ID, SenderName: p.Author.Username, Attachments: p.attachments(),
		Mentioned: slices.ContainsFunc(p.Mentions, func(u user) bool { return u.ID == me }),
		Text:      cmp.Or(strings.TrimSpace(strings.NewReplacer("<@"+me+">", "", "<@!"+me+">", "").Replace(p.Content)), p.Content),
	}
	for _, sticker := range p.Stickers {
		in.Text += fmt.Sprintf("[sticker %s, stickerId %s]", sticker.Name, sticker.ID)
	}
	var quoted []post
	for _, forward := range p.Forwarded {
		quoted = append(quoted, forward.Message)
	}
	if p.Answered != nil && p.Answered.Author.ID == me {
		in.Mentioned = true
	} else if p.Answered != nil {
		quoted = append(quoted, *p.Answered)
	}
	for _, other := range quoted {
		in.Quoted, in.Attachments = in.Quoted+cmp.Or(other.Content, "(no text)"), append(in.Attachments, other.attachments()...)
	}
	if in.Text+in.Quoted == "" && len(in.Attachments) == 0 {
		return nil
	}
	return b.receive(ctx, in, p.GuildID, p.ChannelID, inbox)
}

func (p post) attachments() (all []channel.Attachment) {
	for _, each := range p.Attachments {
		all = append(all, channel.Attachment{Ref: each.URL, Name: each.Filename, MIMEType: each.ContentType, Voice: p.Flags&voiceMessage != 0})
	}
	return all
}

func (b *bot) press(ctx context.Context, pressed interaction, inbox channel.Inbox) error {
	const component, acknowledged = 3, 6
	if pressed.Type != component {
		return nil
	}
	from := cmp.Or(pressed.Member.User, pressed.User)
	in := channel.Incoming{ID: pressed.ID, Synthetic: true, Mentioned: true, SenderID: from.ID, SenderName: from.Username, Text: pressed.Data.CustomID}
	if err := b.receive(ctx, in, pressed.GuildID, pressed.ChannelID, inbox); err != nil {
		return err
	}
	// It only stops the button's spinner.
	_ = b.call(ctx, http.MethodPost, wire.Path("/interactions/%s/%s/callback", pressed.ID, pressed.Token), object{"type": acknowledged}, nil)
	return nil
}

// receive says where a message was written, and hands it over. A direct chat is known by its user, and a thread is a chat of its own.
func (b *bot) receive(ctx context.Context, in channel.Incoming, guildID, channelID string, inbox channel.Inbox) error {
	if guildID == "" {
		in.To = in.SenderID
		b.direct.Put(in.SenderID, channelID)
		return inbox.Receive(in)
	}
	place, err := b.room(ctx, channelID)
	switch {
	case channel.Is(err, channel.Refused): // the channel is gone or closed to the bot, so there is nowhere to answer
		return nil
	case err != nil:
		return err
	}
	in.To, in.Group, in.GroupKeys = channelID, true, groupKeys(guildID, channelID, place.threadOf())
	return inbox.Receive(in)
}

func (b *bot) Download(ctx context.Context, attachment channel.Attachment, limit int64) ([]byte, error) {
	if err := wire.Hosted(attachment.Ref, b.root, "discordapp.com", "discordapp.net"); err != nil {
		return nil, err
	}
	reply, err := b.http.Bytes(ctx, rest.Request{URL: attachment.Ref, MaxBytes: limit, Timeout: wire.TransferTime, Retries: 2, SameOrigin: true})
	return reply.Body, err
}
