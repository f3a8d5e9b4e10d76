package discord

import (
	"cmp"
	"context"
	"errors"
	"math"
	"net/http"
	"strings"
	"time"

	"github.com/chela/chela/channel"
	"github.com/chela/chela/channel/markdown"
	"github.com/chela/chela/internal/rest"
	"github.com/chela/chela/internal/tools/message/wire"
)

// A message's flags.
const (
	noEmbeds        = 1 << 2
	noNotifications = 1 << 12
	voiceMessage    = 1 << 13
)

func (b *bot) Send(ctx context.Context, part channel.Part) (string, error) {
	voice, isVoice := voiceIn(part.File)
	if isVoice && (part.Text != "" || len(part.Buttons) > 0) {
		// A voice message holds nothing else. The words go first, under a key of their own.
		words := part
		words.File, words.Key = nil, "-"+part.Key[min(1, len(part.Key)):]
		if _, err := b.Send(ctx, words); err != nil {
			return "", err
		}
		part.Text, part.Buttons, part.ReplyTo = "", nil, ""
	}
	body := b.compose(part)
	request := rest.Request{JSON: body}
	if part.File != nil {
		attachment := object{"id": 0, "filename": part.File.Name}
		if isVoice {
			attachment["duration_secs"], attachment["waveform"] = voice.Length.Seconds(), voice.Levels
			body["flags"] = body["flags"].(int)&^noEmbeds | voiceMessage
		}
		body["attachments"] = []object{attachment}
		request = wire.Form(object{"payload_json": body}, "files[0]", part.File)
	}
	request.Method = http.MethodPost
	var sent struct{ ID string }
	err := b.inChannel(ctx, part.Address, func(id string) error { return b.do(ctx, request, wire.Path("/channels/%s/messages", id), &sent) })
	if err == nil && sent.ID == "" {
		err = channel.Fail(channel.Unknown, errors.New("Discord's reply names no message"))
	}
	return sent.ID, err
}

func voiceIn(file *channel.File) (wire.Voice, bool) {
	if file == nil || !file.Voice || file.Document {
		return wire.Voice{}, false
	}
	return wire.VoiceOf(file.Data)
}

// content is text that pings nobody. Previews are off by default: Discord would fetch any URL that a model wrote.
func (b *bot) content(text string) object {
	body := wire.Given(object{"content": text, "allowed_mentions": object{"parse": []string{}}})
	if body["flags"] = noEmbeds; b.linkPreview {
		body["flags"] = 0
	}
	return body
}

func (b *bot) compose(part channel.Part) object {
	body := b.content(part.Text)
	body["nonce"], body["enforce_nonce"] = part.Key, true
	if part.Silent {
		body["flags"] = body["flags"].(int) | noNotifications
	}
	if part.ReplyTo != "" {
		body["message_reference"] = object{"message_id": part.ReplyTo, "fail_if_not_exists": false}
	}
	if part.Sticker != "" {
		body["sticker_ids"] = []string{part.Sticker}
	}
	if len(part.Buttons) > 0 {
		body["components"] = components(part.Buttons)
	}
	if poll := part.Poll; poll != nil {
		var answers []object
		for _, option := range poll.Options {
			answers = append(answers, object{"poll_media": object{"text": option}})
		}
		body["poll"] = object{
			"question": object{"text": poll.Question}, "answers": answers, "allow_multiselect": poll.Multiple,
			"duration": cmp.Or(int(math.Ceil(poll.Duration.Hours())), 24),
		}
	}
	return body
}

func components(rows [][]channel.Button) (all []object) {
	const actionRow, button, link, most = 1, 2, 5, 5
	styles := map[string]int{"primary": 1, "success": 3, "danger": 4}
	var row []object
	for i, buttons := range rows {
		for j, each := range buttons {
			component := object{"type": button, "label": each.Label, "style": cmp.Or(styles[each.Style], 2), "custom_id": each.Value}
			if each.URL != "" {
				component = object{"type": button, "label": each.Label, "style": link, "url": each.URL}
			}
			// With more rows than Discord allows, each is filled up.
			if row = append(row, component); len(row) == most || j == len(buttons)-1 && (len(rows) <= most || i == len(rows)-1) {
				all, row = append(all, object{"type": actionRow, "components": row}), nil
			}
		}
	}
	return all
}

// Typing renews the sign before Discord drops it, which it does after 10 seconds.
func (b *bot) Typing(ctx context.Context, answering channel.Incoming) {
	wire.Repeat(ctx, 8*time.Second, func() {
		// The reply matters, and this does not.
		_ = b.inChannel(ctx, answering.Address, func(id string) error {
			return b.call(ctx, http.MethodPost, wire.Path("/channels/%s/typing", id), nil, nil)
		})
	})
}

// style is CommonMark, but for code: any three backticks end a block on Discord, and there is no longer fence.
func style() markdown.Style {
	common := markdown.CommonMark()
	return markdown.Style{Escape: common.Escape, Wrap: func(mark markdown.Mark, inner string) string {
		run := "```"
		if mark.Kind == markdown.Code {
			run = "``"
		}
		for mark.Verbatim() && strings.Contains(inner, run) {
			inner = strings.ReplaceAll(inner, run, run[1:]+"\u200b`")
		}
		return common.Wrap(mark, inner)
	}}
}
