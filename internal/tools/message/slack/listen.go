package slack

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/chela/chela/channel"
	"github.com/chela/chela/internal/tools/message/wire"
)

const pingEvery = 30 * time.Second

// post is a message, as an event or in a history.
type post struct {
	Type, Subtype, Channel, User, Text, TS string

	ThreadTS    string `json:"thread_ts"`
	ParentUser  string `json:"parent_user_id"`
	BotID       string `json:"bot_id"`
	ReplyCount  int    `json:"reply_count"`
	Files       []file
	Attachments []struct{ Text, Fallback string }
	Reactions   []reaction
}

type file struct {
	ID, Name, Subtype, MIMEType string

	URL string `json:"url_private"`
}

type reaction struct {
	Name  string   `json:"name"`
	Count int      `json:"count"`
	Users []string `json:"users"`
}

type press struct {
	Type      string
	User      struct{ ID, Username string }
	Container struct {
		ChannelID string `json:"channel_id"`
	}
	Message post
	Actions []struct {
		Value string
		TS    string `json:"action_ts"`
	}
}

type command struct {
	Command, Text string
	ChannelID     string `json:"channel_id"`
	UserID        string `json:"user_id"`
	TriggerID     string `json:"trigger_id"`
}

func (b *bot) socketURL(ctx context.Context) (string, error) {
	var opened struct{ URL string }
	if _, err := b.callAs(ctx, b.appToken, "apps.connections.open", nil, &opened); err != nil {
		return "", fmt.Errorf("appToken: %w", err)
	}
	return opened.URL, nil
}

func (b *bot) Listen(ctx context.Context, inbox channel.Inbox) error {
	if b.appToken == "" {
		return channel.Fail(channel.Refused, errors.New("set appToken or SLACK_APP_TOKEN to receive messages"))
	}
	var me identity
	if err := b.call(ctx, "auth.test", nil, &me); err != nil {
		return err
	}
	socket, err := b.dial(ctx)
	for err == nil {
		old := socket
		if err = b.converse(old, me.ID, inbox, 0); err == nil {
			// The next connection opens before this one is dropped, since Slack does not repeat the press of a button.
			socket, err = b.dial(ctx)
			_ = b.converse(old, me.ID, inbox, time.Second) // it ends by falling silent
		}
		old.Drop()
	}
	return err
}

func (b *bot) dial(ctx context.Context) (*wire.Socket, error) {
	link, err := b.socketURL(ctx)
	if err != nil {
		return nil, err
	}
	socket, err := wire.Dial(ctx, b.http, link)
	if err != nil {
		return nil, err
	}
	socket.Heartbeat(pingEvery, func(ctx context.Context) (time.Duration, error) {
		ctx, cancel := context.WithTimeout(ctx, pingEvery)
		defer cancel()
		return pingEvery, socket.Ping(ctx)
	})
	return socket, nil
}

// converse reads one connection. It returns nil if Slack asks for another, as it does every few hours.
func (b *bot) converse(socket *wire.Socket, me string, inbox channel.Inbox, patience time.Duration) error {
	for {
		var envelope struct {
			Type, Reason string
			ID           string `json:"envelope_id"`
			Payload      json.RawMessage
		}
		frame, err := socket.Next(patience)
		if err != nil || json.Unmarshal(frame, &envelope) != nil {
			return cmp.Or(err, errors.New("the frame is not Slack's"))
		}
		switch {
		case envelope.Type == "hello":
			inbox.Connected()
		case envelope.Reason == "link_disabled":
			return channel.Fail(channel.Refused, errors.New("Socket Mode is off in the app's settings"))
		case envelope.Reason == "warning", envelope.Reason == "refresh_requested":
			return nil
		case envelope.Type == "disconnect":
			return fmt.Errorf("Slack closed the connection: %s", envelope.Reason)
		case envelope.ID != "":
			if in, conversation := incoming(envelope.Type, envelope.Payload, me); in.SenderID != "" {
				if err := inbox.Receive(b.placed(in, conversation)); err != nil {
					return err
				}
			}
			if err := socket.Send(object{"envelope_id": envelope.ID}); err != nil {
				return err
			}
		}
	}
}

// incoming reads an envelope's payload. What is not for the inbox has no sender.
func incoming(kind string, payload []byte, me string) (in channel.Incoming, conversation string) {
	var callback struct{ Event post }
	var pressed press
	var typed command
	switch {
	case kind == "events_api" && json.Unmarshal(payload, &callback) == nil:
		return callback.Event.incoming(me), callback.Event.Channel
	case kind == "interactive" && json.Unmarshal(payload, &pressed) == nil && len(pressed.Actions) > 0 && pressed.Actions[0].Value != "":
		in = channel.Incoming{ID: "press-" + pressed.Actions[0].TS, SenderID: pressed.User.ID, SenderName: pressed.User.Username, Text: pressed.Actions[0].Value}
		in.Thread, conversation = pressed.Message.ThreadTS, pressed.Container.ChannelID
	case kind == "slash_commands" && json.Unmarshal(payload, &typed) == nil:
		// Slack keeps what starts with a slash for itself, so /new is written "/chela new".
		in = channel.Incoming{ID: "command-" + typed.TriggerID, SenderID: typed.UserID, Text: "/" + cmp.Or(strings.TrimLeft(unescape(typed.Text), "/ "), typed.Command[min(1, len(typed.Command)):])}
		conversation = typed.ChannelID
	}
	in.Synthetic, in.Mentioned = true, true
	return in, conversation
}

// incoming gives a message and the app_mention that repeats it one id.
func (p post) incoming(me string) channel.Incoming {
	if p.Type != "message" && p.Type != "app_mention" || p.BotID != "" || p.User == me || !slices.Contains([]string{"", "file_share", "thread_broadcast", "me_message"}, p.Subtype) {
		return channel.Incoming{}
	}
	mention := "<@" + me + ">"
	in := channel.Incoming{
		Address: channel.Address{Thread: p.ThreadTS}, ID: p.TS, SenderID: p.User, Quoted: p.quoted(),
		Mentioned: p.Type == "app_mention" || strings.Contains(p.Text, mention) || p.ParentUser == me,
		Text:      unescape(cmp.Or(strings.TrimSpace(strings.ReplaceAll(p.Text, mention, "")), p.Text)),
	}
	for _, each := range p.Files {
		in.Attachments = append(in.Attachments, channel.Attachment{Ref: each.ID, Name: each.Name, MIMEType: each.MIMEType, Voice: each.Subtype == "slack_audio"})
	}
	return in
}

// quoted is the text of the messages and pages that came along.
func (p post) quoted() (text string) {
	for _, shared := range p.Attachments {
		text += unescape(cmp.Or(shared.Text, shared.Fallback)) + "\n"
	}
	return strings.TrimSpace(text)
}

// placed says where a message was written. A direct chat is known by its user. In a channel
// the answer opens a thread, so the message belongs to that thread's conversation.
func (b *bot) placed(in channel.Incoming, conversation string) channel.Incoming {
	if in.To, in.Group = conversation, !strings.HasPrefix(conversation, "D"); !in.Group {
		in.To = in.SenderID
		if !strings.HasPrefix(in.ID, "command-") { // which may be typed in a chat between two people
			b.direct.Put(in.SenderID, conversation)
		}
	} else if !in.Synthetic {
		in.Thread = cmp.Or(in.Thread, in.ID)
	}
	return in
}
