package telegram

import (
	"context"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/chela/chela/channel"
	"github.com/chela/chela/channel/markdown"
	"github.com/chela/chela/internal/tools/message/wire"
)

const (
	maxPhoto        = 10 << 20
	maxCallbackData = 64
	// generalTopic is a forum's main thread, which is sent to by naming none.
	generalTopic = "1"
)

func (b *bot) Send(ctx context.Context, part channel.Part) (string, error) {
	method, given, err := b.compose(part)
	if err != nil {
		return "", err
	}
	var sent struct {
		MessageID int64 `json:"message_id"`
	}
	err = b.call(ctx, method, given, &sent)
	if part.File != nil && !part.File.Document && says(err, "PHOTO_", "IMAGE_PROCESS_FAILED", "VOICE_MESSAGES_FORBIDDEN") {
		plain := *part.File
		plain.Document, part.File = true, &plain
		return b.Send(ctx, part)
	}
	return strconv.FormatInt(sent.MessageID, 10), err
}

func (b *bot) compose(part channel.Part) (method string, given params, err error) {
	given = params{"chat_id": number(part.To), "disable_notification": part.Silent, "message_effect_id": part.Effect}
	if part.Thread != generalTopic {
		given["message_thread_id"] = number(part.Thread)
	}
	if part.ReplyTo != "" {
		reply := params{"message_id": number(part.ReplyTo), "allow_sending_without_reply": true}
		if part.Quote != "" {
			reply["quote"] = part.Quote
		}
		given["reply_parameters"] = reply
	}
	if len(part.Buttons) > 0 {
		given["reply_markup"], err = keyboard(part.Buttons)
	}
	switch {
	case part.Poll != nil:
		addPoll(given, part.Poll)
		return "sendPoll", given, err
	case part.Sticker != "":
		given["sticker"] = part.Sticker
		return "sendSticker", given, err
	case part.File != nil:
		kind := kindOf(part.File)
		given[strings.ToLower(kind)], given["caption"], given["parse_mode"] = part.File, part.Text, parseMode(part.Plain)
		return "send" + kind, given, err
	}
	given["text"], given["parse_mode"], given["link_preview_options"] = part.Text, parseMode(part.Plain), b.previews()
	return "sendMessage", given, err
}

// previews are off by default: Telegram would fetch any URL that a model wrote, with whatever it put in it.
func (b *bot) previews() params { return params{"is_disabled": !b.linkPreview} }

func parseMode(plain bool) string {
	if plain {
		return ""
	}
	return "HTML"
}

func kindOf(file *channel.File) string {
	audio := file.MIMEType == "audio/mpeg" || file.MIMEType == "audio/mp4" || file.MIMEType == "audio/x-m4a"
	switch {
	case file.Document:
	case file.Voice && (audio || file.MIMEType == "audio/ogg" || file.MIMEType == "audio/opus"):
		return "Voice"
	case audio:
		return "Audio"
	case file.MIMEType == "image/gif", file.Animation && file.MIMEType == "video/mp4":
		return "Animation"
	case file.MIMEType == "video/mp4":
		return "Video"
	case len(file.Data) <= maxPhoto && (file.MIMEType == "image/jpeg" || file.MIMEType == "image/png" || file.MIMEType == "image/webp"):
		return "Photo"
	}
	return "Document"
}

func addPoll(given params, poll *channel.Poll) {
	var options []params
	for _, option := range poll.Options {
		options = append(options, params{"text": option})
	}
	given["question"], given["options"], given["allows_multiple_answers"], given["is_anonymous"] = poll.Question, options, poll.Multiple, !poll.Public
	if poll.Duration > 0 {
		given["open_period"] = int(poll.Duration / time.Second)
	}
}

func keyboard(rows [][]channel.Button) (params, error) {
	keys := make([][]params, len(rows))
	for i, row := range rows {
		for _, button := range row {
			key := params{"text": button.Label, "callback_data": button.Value}
			if button.URL != "" {
				key = params{"text": button.Label, "url": button.URL}
			} else if len(button.Value) > maxCallbackData {
				return nil, fmt.Errorf("the value of the button %q is over Telegram's limit of %d bytes", button.Label, maxCallbackData)
			}
			keys[i] = append(keys[i], key)
		}
	}
	return params{"inline_keyboard": keys}, nil
}

// Typing renews the sign before Telegram drops it, which it does after 5 seconds.
func (b *bot) Typing(ctx context.Context, answering channel.Incoming) {
	wire.Repeat(ctx, 4*time.Second, func() {
		// The reply matters, and this does not.
		_ = b.call(ctx, "sendChatAction", params{"chat_id": number(answering.To), "message_thread_id": number(answering.Thread), "action": "typing"}, nil)
	})
}

func wrapHTML(mark markdown.Mark, inner string) string {
	tag := "pre"
	switch mark.Kind {
	case markdown.Bold, markdown.Heading:
		tag = "b"
	case markdown.Italic:
		tag = "i"
	case markdown.Strike:
		tag = "s"
	case markdown.Code:
		tag = "code"
	case markdown.Quote:
		tag = "blockquote"
	case markdown.Link:
		return `<a href="` + wire.Escape(mark.URL) + `">` + inner + "</a>"
	}
	if mark.Language != "" {
		inner = `<code class="language-` + mark.Language + `">` + inner + "</code>"
	}
	return "<" + tag + ">" + inner + "</" + tag + ">"
}
