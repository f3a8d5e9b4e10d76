package feishu

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"html"
	"path"
	"slices"
	"strings"

	"github.com/chela/chela/channel"
	"github.com/chela/chela/channel/markdown"
	"github.com/chela/chela/internal/rest"
	"github.com/chela/chela/internal/text"
	"github.com/chela/chela/internal/tools/message/wire"
)

const maxImage = 10_000_000

func (b *bot) Send(ctx context.Context, part channel.Part) (string, error) {
	const recalled, deleted = 230011, 231003
	kind, content, err := b.compose(ctx, part)
	if err != nil {
		return "", err
	}
	body := wire.Given(object{"msg_type": kind, "content": wire.Text(content), "uuid": part.Key, "reply_in_thread": part.Thread != ""})
	// A thread is written to by answering its first message.
	if answered := cmp.Or(part.Thread, part.ReplyTo); answered != "" {
		var id string
		err := b.belongs(ctx, answered, part.To)
		unfound := channel.Is(err, channel.Refused)
		if err == nil {
			id, err = b.post(ctx, wire.Path("POST /im/v1/messages/%s/reply", answered), part.To, body)
		}
		if part.Thread != "" || !unfound && !says(err, recalled, deleted) { // else the answer is still worth sending
			return id, err
		}
	}
	body["receive_id"] = part.To
	return b.post(ctx, "POST /im/v1/messages?receive_id_type="+idType(part.To), part.To, body)
}

func (b *bot) post(ctx context.Context, route, to string, body object) (string, error) {
	var sent stored
	if err := b.call(ctx, route, body, &sent); err != nil || sent.ID == "" {
		return "", cmp.Or(err, channel.Fail(channel.Unknown, errors.New("Feishu's reply names no message")))
	}
	b.remember(sent.ID, to, sent.ChatID)
	return sent.ID, nil
}

func (b *bot) remember(messageID, to, chatID string) {
	if b.homes.Put(messageID, to); idType(to) != "chat_id" && chatID != "" {
		b.direct.Put(to, chatID)
	}
}

// belongs refuses a message of another chat. Its id is enough for Feishu, but it is the target that policy has judged.
func (b *bot) belongs(ctx context.Context, messageID, to string) error {
	if b.homes.Get(messageID) == to {
		return nil
	}
	found, err := b.message(ctx, messageID)
	if err != nil {
		return wire.Preparing(err)
	}
	known := b.direct.Get(to)
	if found.ChatID == cmp.Or(known, to) {
		return nil
	}
	// Nothing tells a user's direct chat until a message has passed, so any will do in which no other user wrote this.
	if known == "" && idType(to) != "chat_id" && (found.Sender.ID == to || found.Sender.ID == b.appID) {
		var chat object
		if err := b.call(ctx, wire.Path("GET /im/v1/chats/%s", found.ChatID), nil, &chat); err != nil || chat["chat_mode"] == "p2p" {
			return wire.Preparing(err)
		}
	}
	return fmt.Errorf("the message %s is not in the chat %s", messageID, to)
}

func (b *bot) compose(ctx context.Context, part channel.Part) (kind string, content object, err error) {
	switch {
	case part.File != nil:
		kind, content, err = b.upload(ctx, part.File)
		return kind, content, wire.Preparing(err)
	case part.Sticker != "":
		return "sticker", object{"file_key": part.Sticker}, nil
	case len(part.Buttons) > 0 || !part.Plain && formatted(part.Text):
		return "interactive", card(part), nil
	}
	return "post", literal(part.Text, part.Plain), nil
}

// literal is a post of one run of text. Unlike a message of the type text, it has no tags.
func literal(words string, plain bool) object {
	if !plain {
		words = html.UnescapeString(words)
	}
	return object{"zh_cn": object{"content": [][]object{{{"tag": "text", "text": words}}}}}
}

// pressValue comes back when a button is pressed. Feishu does not say what kind of chat that was in.
type pressValue struct {
	channel.Address
	Text string `json:"text"`
}

func card(part channel.Part) object {
	plainText := func(words string) object { return object{"tag": "plain_text", "content": words} }
	elements, summary := []object{{"tag": "div", "text": plainText(part.Text)}}, part.Text
	if !part.Plain {
		elements[0], summary = object{"tag": "markdown", "content": part.Text}, markdown.Parse(text.Head(part.Text, 1000)).String()
	}
	for _, row := range part.Buttons {
		var columns []object
		for _, button := range row {
			behavior := object{"type": "callback", "value": pressValue{part.Address, button.Value}}
			if button.URL != "" {
				behavior = object{"type": "open_url", "default_url": button.URL}
			}
			style := cmp.Or(map[string]string{"primary": "primary", "success": "primary", "danger": "danger"}[button.Style], "default")
			columns = append(columns, object{"tag": "column", "width": "auto", "elements": []object{
				{"tag": "button", "text": plainText(button.Label), "type": style, "behaviors": []object{behavior}},
			}})
		}
		elements = append(elements, object{"tag": "column_set", "flex_mode": "flow", "columns": columns})
	}
	// The summary is what a notification shows.
	summary = text.Shorten(strings.ReplaceAll(summary, "<", "‹"), 100)
	return object{"schema": "2.0", "config": object{"update_multi": true, "summary": object{"content": summary}}, "body": object{"elements": elements}}
}

// upload stores a file, and returns the message that shows it.
func (b *bot) upload(ctx context.Context, file *channel.File) (kind string, content object, err error) {
	if !file.Document && len(file.Data) <= maxImage && slices.Contains([]string{"image/jpeg", "image/png", "image/webp", "image/gif", "image/bmp"}, file.MIMEType) {
		// One that Feishu refuses as a picture, for its size in pixels say, still goes as a file.
		if content, err = b.uploadImage(ctx, "message", file); !channel.Is(err, channel.Refused) {
			return "image", content, err
		}
	}
	kind, fields := "file", object{"file_name": file.Name, "file_type": "stream"}
	switch voice, isOpus := wire.VoiceOf(file.Data); {
	case file.Document:
	case isOpus:
		kind, fields["file_type"], fields["duration"] = "audio", "opus", voice.Length.Milliseconds()
	case file.MIMEType == "video/mp4":
		kind, fields["file_type"] = "media", "mp4"
	case path.Ext(file.Name) == ".pdf":
		fields["file_type"] = "pdf"
	}
	err = b.do(ctx, "POST /im/v1/files", wire.Form(fields, "file", file), &content)
	return kind, content, err
}

func (b *bot) uploadImage(ctx context.Context, use string, file *channel.File) (key object, err error) {
	err = b.do(ctx, "POST /im/v1/images", wire.Form(object{"image_type": use}, "image", file), &key)
	return key, err
}

// Download takes a Ref of the form that resource gives.
func (b *bot) Download(ctx context.Context, attachment channel.Attachment, limit int64) ([]byte, error) {
	request := rest.Request{URL: b.root + "/open-apis" + attachment.Ref, MaxBytes: limit, Timeout: wire.TransferTime, Retries: 2}
	return b.authorized(ctx, request, func(ctx context.Context, request rest.Request) ([]byte, error) {
		reply, err := b.http.Bytes(ctx, request)
		return reply.Body, explained(err)
	})
}

func resource(messageID, key string) string {
	kind := "file"
	if strings.HasPrefix(key, "img_") {
		kind = "image"
	}
	return wire.Path("/im/v1/messages/%s/resources/%s?type=%s", messageID, key, kind)
}

// Typing puts the Typing reaction on the message, since Feishu has no other sign.
func (b *bot) Typing(ctx context.Context, answering channel.Incoming) {
	wire.Showing(ctx, func(ctx context.Context) func(context.Context) {
		if answering.Synthetic {
			return nil
		}
		id, err := b.addReaction(ctx, answering.ID, "Typing")
		if err != nil { // the reply matters, and this does not
			return nil
		}
		return func(ctx context.Context) { _ = b.removeReaction(ctx, answering.ID, id) }
	})
}
