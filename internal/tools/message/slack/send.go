package slack

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/chela/chela/channel"
	"github.com/chela/chela/internal/rest"
	"github.com/chela/chela/internal/tools/message/wire"
)

func (b *bot) Send(ctx context.Context, part channel.Part) (string, error) {
	thread := cmp.Or(part.Thread, part.ReplyTo)
	if part.File != nil {
		return b.upload(ctx, part.To, thread, part.File)
	}
	given := content(part.Text, part.Plain, part.Buttons)
	// Previews are off by default: Slack would fetch any URL that a model wrote.
	given["thread_ts"], given["unfurl_links"], given["unfurl_media"] = thread, &b.linkPreview, &b.linkPreview
	var sent struct{ TS string }
	err := b.inChat(ctx, "chat.postMessage", part.To, given, &sent)
	return sent.TS, err
}

// content is a message's text and blocks, neither of which can ping anyone.
func content(text string, plain bool, rows [][]channel.Button) object {
	blocks := []object{}
	if plain {
		text = wire.Escape(text)
	}
	if !plain || len(rows) > 0 { // beside any block, the text itself is not shown
		var block object
		block, text = richText(text)
		blocks = append(blocks, block)
	}
	for i, button := range slices.Concat(rows...) {
		const rowSize = 25
		if i%rowSize == 0 {
			blocks = append(blocks, object{"type": "actions", "elements": []object{}})
		}
		row := blocks[len(blocks)-1]
		row["elements"] = append(row["elements"].([]object), wire.Given(object{
			"type": "button", "action_id": fmt.Sprint("chela-", i), "text": object{"type": "plain_text", "text": button.Label}, "value": button.Value, "url": button.URL,
			"style": map[string]string{"primary": "primary", "success": "primary", "danger": "danger"}[button.Style],
		}))
	}
	return object{"text": text, "blocks": blocks, "mrkdwn": "false", "parse": "none"}
}

// upload returns the file's id: Slack makes the message later. Only the last of its steps shows anything.
func (b *bot) upload(ctx context.Context, to, thread string, file *channel.File) (string, error) {
	conversation, err := b.conversation(ctx, to)
	if err != nil {
		return "", err
	}
	var slot struct {
		URL string `json:"upload_url"`
		ID  string `json:"file_id"`
	}
	if err := b.call(ctx, "files.getUploadURLExternal", object{"filename": file.Name, "length": len(file.Data)}, &slot); err != nil {
		return "", wire.Preparing(err)
	}
	if err := b.hosts(slot.URL); err != nil {
		return "", err
	}
	if _, err := b.http.Bytes(ctx, rest.Request{URL: slot.URL, Body: file.Data, ContentType: "application/octet-stream", Timeout: wire.TransferTime}); err != nil {
		return "", wire.Preparing(err)
	}
	return slot.ID, b.call(ctx, "files.completeUploadExternal", object{"files": []object{{"id": slot.ID, "title": file.Name}}, "channel_id": conversation, "thread_ts": thread}, nil)
}

func (b *bot) hosts(link string) error {
	return wire.Hosted(link, b.root, "slack.com", "slack-gov.com")
}

func (b *bot) Download(ctx context.Context, attachment channel.Attachment, limit int64) ([]byte, error) {
	found, err := b.fetch(ctx, attachment.Ref, limit)
	return found.Data, err
}

func (b *bot) fetch(ctx context.Context, id string, limit int64) (channel.File, error) {
	var info struct{ File file }
	if err := b.call(ctx, "files.info", object{"file": id}, &info); err != nil {
		return channel.File{}, err
	}
	if err := b.hosts(info.File.URL); err != nil { // a linked file has any URL that its sender gave, and must not get the token
		return channel.File{}, err
	}
	reply, err := b.http.Bytes(ctx, rest.Request{URL: info.File.URL, Bearer: b.token, MaxBytes: limit, Timeout: wire.TransferTime, Retries: 2})
	return channel.File{Name: info.File.Name, MIMEType: info.File.MIMEType, Data: reply.Body}, err
}

// Typing puts an hourglass on the message, since an app cannot type in an ordinary chat.
func (b *bot) Typing(ctx context.Context, answering channel.Incoming) {
	sign := object{"timestamp": answering.ID, "name": "hourglass_flowing_sand"}
	wire.Showing(ctx, func(ctx context.Context) func(context.Context) {
		if answering.Synthetic {
			return nil
		}
		// The reply matters, and these do not.
		_ = b.inChat(ctx, "reactions.add", answering.To, sign, nil)
		return func(ctx context.Context) { _ = b.inChat(ctx, "reactions.remove", answering.To, sign, nil) }
	})
}
