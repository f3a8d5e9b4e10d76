package feishu

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/chela/chela/channel"
	"github.com/chela/chela/internal/tools/message/wire"
)

type openID struct {
	ID string `json:"open_id"`
}

type event struct {
	Header struct {
		ID   string `json:"event_id"`
		Type string `json:"event_type"`
	}
	Event struct {
		Sender struct {
			Who  openID `json:"sender_id"`
			Type string `json:"sender_type"`
		}
		Message  received
		Operator openID
		Action   struct{ Value pressValue }
		Context  struct {
			ChatID string `json:"open_chat_id"`
		}
	}
}

// links place a message among others.
type links struct {
	ID       string `json:"message_id"`
	ChatID   string `json:"chat_id"`
	RootID   string `json:"root_id"`
	ParentID string `json:"parent_id"`
	ThreadID string `json:"thread_id"`
}

// thread is the id of the first message of the thread that this one is in, or "".
func (l links) thread() string {
	if l.ThreadID == "" {
		return ""
	}
	return cmp.Or(l.RootID, l.ID)
}

// received is a message as an event has it.
type received struct {
	links
	ChatType string `json:"chat_type"`
	Type     string `json:"message_type"`
	Content  string
	Mentions []struct {
		Key, Name string
		ID        openID
	}
}

// stored is a message as the API returns it.
type stored struct {
	links
	Type     string `json:"msg_type"`
	Time     string `json:"create_time"`
	Sender   struct{ ID string }
	Body     struct{ Content string }
	Mentions []struct{ Key, Name string }
}

func (b *bot) message(ctx context.Context, id string) (stored, error) {
	var found struct{ Items []stored }
	if err := b.call(ctx, wire.Path("GET /im/v1/messages/%s?card_msg_content_type=user_card_content", id), nil, &found); err != nil || len(found.Items) == 0 {
		return stored{}, cmp.Or(err, channel.Fail(channel.Refused, errors.New("there is no such message")))
	}
	return found.Items[0], nil
}

func (s stored) read() (string, []channel.Attachment) {
	names := map[string]string{}
	for _, mention := range s.Mentions {
		names[mention.Key] = "@" + mention.Name
	}
	return readContent(s.ID, s.Type, s.Body.Content, names)
}

func (b *bot) hear(ctx context.Context, payload []byte, me string, inbox channel.Inbox) error {
	var e event
	switch readable := json.Unmarshal(payload, &e) == nil; {
	case readable && e.Header.Type == "im.message.receive_v1" && e.Event.Sender.Type == "user":
		return inbox.Receive(b.incoming(ctx, e.Event.Message, e.Event.Sender.Who.ID, me))
	case readable && e.Header.Type == "card.action.trigger" && e.Event.Action.Value.Text != "":
		value, from, chat := e.Event.Action.Value, e.Event.Operator.ID, e.Event.Context.ChatID
		in := channel.Incoming{Address: channel.Address{To: from, Thread: value.Thread}, ID: "press-" + e.Header.ID, Synthetic: true, Mentioned: true, SenderID: from, Text: value.Text}
		if idType(value.To) == "chat_id" && b.direct.Get(from) != chat {
			in.To, in.Group = chat, true
		}
		return inbox.Receive(in)
	}
	return nil
}

// incoming knows a direct chat by its user, and a thread by its first message.
func (b *bot) incoming(ctx context.Context, m received, from, me string) channel.Incoming {
	in := channel.Incoming{Address: channel.Address{To: from, Thread: m.thread()}, ID: m.ID, SenderID: from, Group: m.ChatType != "p2p"}
	if in.Group {
		in.To = m.ChatID
	}
	b.remember(m.ID, in.To, m.ChatID)
	b.remember(cmp.Or(in.Thread, m.ID), in.To, m.ChatID)
	names := map[string]string{}
	for _, mention := range m.Mentions {
		if names[mention.Key] = "@" + mention.Name; mention.ID.ID == me {
			names[mention.Key], in.Mentioned = "", true
		}
	}
	if in.Text, in.Attachments = readContent(m.ID, m.Type, m.Content, names); in.Text == "" && len(in.Attachments) == 0 {
		in.Text = "(no text)"
	}
	if m.Type == "interactive" || m.Type == "merge_forward" { // a person can only have forwarded these
		in.Text, in.Quoted = "", in.Text
	}
	// In a thread, a message that answers none is given as a reply to the first.
	if m.ParentID != "" && m.ParentID != in.Thread {
		b.addAnswered(ctx, &in, m.ParentID)
	}
	return in
}

func (b *bot) addAnswered(ctx context.Context, in *channel.Incoming, id string) {
	ctx, cancel := context.WithTimeout(ctx, 2*time.Second) // an event must be acknowledged within 3
	defer cancel()
	switch answered, err := b.message(ctx, id); {
	case err != nil:
		in.Quoted += "(a message that could not be read)"
	case answered.Sender.ID == b.appID:
		in.Mentioned = true
	default:
		words, files := answered.read()
		in.Quoted, in.Attachments = in.Quoted+cmp.Or(words, "(a file)"), append(in.Attachments, files...)
	}
}

// readContent returns a message's text and files. names are what the placeholders of its mentions stand for.
func readContent(id, kind, content string, names map[string]string) (string, []channel.Attachment) {
	var tree any
	if json.Unmarshal([]byte(content), &tree) != nil { // as for a recalled message
		return content, nil
	}
	if kind == "sticker" { // which cannot be downloaded
		return "[sticker, stickerId " + wire.Text(wire.At(tree, "file_key")) + "]", nil
	}
	r := reader{id: id, voice: kind == "audio"}
	if r.walk(tree); r.out.Len() == 0 && len(r.files) == 0 && kind != "text" {
		return "[" + kind + " " + content + "]", nil
	}
	var pairs []string
	for _, key := range slices.Backward(slices.Sorted(maps.Keys(names))) { // @_user_10 before @_user_1
		pairs = append(pairs, key, names[key])
	}
	return strings.TrimSpace(strings.NewReplacer(pairs...).Replace(r.out.String())), r.files
}

// reader gathers the text and files of any kind of content: all kinds are made of the same few members.
type reader struct {
	id    string
	voice bool
	out   strings.Builder
	files []channel.Attachment
}

func (r *reader) walk(node any) {
	switch node := node.(type) {
	case string:
		r.out.WriteString(node)
	case []any:
		for _, each := range node {
			r.walk(each)
		}
		r.out.WriteString("\n")
	case object:
		member := func(name string) string {
			value, _ := node[name].(string)
			return value
		}
		if key := cmp.Or(member("file_key"), member("image_key")); key != "" {
			r.files = append(r.files, channel.Attachment{Ref: resource(r.id, key), Name: member("file_name"), Voice: r.voice})
		}
		if title := member("title"); title != "" {
			r.out.WriteString(title + "\n")
		}
		if node["tag"] == "at" {
			r.out.WriteString(member("user_id"))
		}
		for _, name := range []string{"zh_cn", "text", "content", "body", "elements", "columns"} {
			r.walk(node[name])
		}
		if link := member("href"); link != "" && link != member("text") {
			r.out.WriteString(" (" + link + ")")
		}
	}
}
