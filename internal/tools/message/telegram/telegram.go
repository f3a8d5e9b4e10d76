// Package telegram is the channel for Telegram's Bot API.
package telegram

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/chela/chela/channel"
	"github.com/chela/chela/channel/markdown"
	"github.com/chela/chela/internal/config"
	"github.com/chela/chela/internal/rest"
	"github.com/chela/chela/internal/tools/message"
	"github.com/chela/chela/internal/tools/message/wire"
)

// Kind is Telegram.
func Kind() message.Kind {
	return message.Kind{
		Name: "telegram", Title: "Telegram", Blank: &bot{}, Accounts: accounts,
		Setup: []message.Question{{Key: "botToken", Prompt: "The token that @BotFather gave you", Env: "TELEGRAM_BOT_TOKEN"}},
	}
}

func accounts(cfg *config.Config) []message.Account {
	section := cfg.Channels.Telegram
	if section == nil {
		return nil
	}
	return message.AccountsOf(cfg, section.TelegramAccount, section.MultiAccount, func(settings *config.TelegramAccount, getenv func(string) string) (channel.Channel, error) {
		if err := message.Credential(cfg, &settings.BotToken, settings.TokenFile, getenv("TELEGRAM_BOT_TOKEN")); err != nil {
			return nil, err
		}
		if settings.BotToken == "" {
			return nil, errors.New("set botToken or TELEGRAM_BOT_TOKEN")
		}
		root := strings.TrimRight(cmp.Or(settings.APIRoot, "https://api.telegram.org"), "/")
		return &bot{wire.Client(cfg.Getenv, string(settings.Proxy)), root, string(settings.BotToken), config.Or(settings.LinkPreview, false)}, nil
	})
}

type bot struct {
	http        *rest.Client
	root, token string
	linkPreview bool
}

func (b *bot) Describe() channel.Description {
	return channel.Description{
		Format:  markdown.Format{Style: markdown.Style{Escape: wire.EscapeText, Wrap: wrapHTML}, Limit: 4096, Size: markdown.UTF16},
		Targets: "chat id, @channel or ID:topic:N",
		MaxFile: 50 << 20, MaxCaption: 1024, Buttons: true,
		AccountRate: channel.Rate{Every: time.Second / 28, Burst: 2},
		ChatRate: func(to string) channel.Rate {
			if strings.HasPrefix(to, "-") || strings.HasPrefix(to, "@") {
				return channel.Rate{Every: time.Minute / 17, Burst: 3} // 20 in any minute
			}
			return channel.Rate{Every: time.Second, Burst: 3}
		},
		Actions: b.actions(),
	}
}

func (b *bot) Resolve(target string) (channel.Address, error) {
	for _, prefix := range []string{"tg:", "group:", "user:", "channel:"} {
		target = strings.TrimPrefix(target, prefix)
	}
	chat, topic, hasTopic := strings.Cut(strings.ToLower(target), ":topic:")
	if _, err := strconv.ParseUint(topic, 10, 63); hasTopic && err != nil {
		return channel.Address{}, errors.New("a topic is a number")
	}
	if id, err := strconv.ParseInt(chat, 10, 64); err == nil {
		return channel.Address{To: strconv.FormatInt(id, 10), Thread: topic}, nil
	}
	if name, ok := strings.CutPrefix(chat, "@"); !ok || name == "" || strings.Trim(name, "abcdefghijklmnopqrstuvwxyz0123456789_") != "" {
		return channel.Address{}, errors.New("give a chat's id, a public chat's @name, or ID:topic:N")
	}
	return channel.Address{To: chat, Thread: topic}, nil
}

func (b *bot) Check(ctx context.Context) (string, error) {
	var me user
	var webhook struct{ URL string }
	if err := b.call(ctx, "getMe", nil, &me); err != nil {
		return "", err
	}
	if b.call(ctx, "getWebhookInfo", nil, &webhook) == nil && webhook.URL != "" {
		return "", fmt.Errorf("@%s has a webhook, so Telegram gives chela no messages: call deleteWebhook, or use another bot", me.Username)
	}
	return "@" + me.Username, nil
}

// Close drops the idle connections.
func (b *bot) Close() error {
	b.http.HTTP.CloseIdleConnections()
	return nil
}

// params are a method's parameters. Those that are nil or "" are left out, and a *channel.File is uploaded.
type params map[string]any

// apiError is Telegram's refusal of a request.
type apiError struct {
	Code        int `json:"error_code"`
	Description string
	Parameters  struct {
		RetryAfter float64 `json:"retry_after"`
		MigrateTo  int64   `json:"migrate_to_chat_id"`
	}
}

func (e *apiError) Error() string { return fmt.Sprintf("Telegram says %q (%d)", e.Description, e.Code) }

// says reports whether Telegram refused with one of these phrases.
func says(err error, phrases ...string) bool {
	refusal, ok := errors.AsType[*apiError](err)
	for _, phrase := range phrases {
		if ok && strings.Contains(refusal.Description, phrase) {
			return true
		}
	}
	return false
}

// call runs a method and decodes its result, unless that is nil. It follows a group that has a new id.
func (b *bot) call(ctx context.Context, method string, given params, result any) error {
	err := b.callOnce(ctx, method, given, result)
	if refusal, ok := errors.AsType[*apiError](err); ok && refusal.Parameters.MigrateTo != 0 && given["chat_id"] != nil {
		given["chat_id"] = refusal.Parameters.MigrateTo
		return b.callOnce(ctx, method, given, result)
	}
	return err
}

func (b *bot) callOnce(ctx context.Context, method string, given params, result any) error {
	request := given.request()
	request.URL = b.root + "/bot" + b.token + "/" + method
	reply, err := b.http.Bytes(ctx, request)
	status, refused := errors.AsType[*rest.StatusError](err)
	if refused {
		reply.Body = status.Body
	} else if err != nil {
		return err
	}
	var envelope struct {
		OK     bool
		Result json.RawMessage
		apiError
	}
	switch unreadable := json.Unmarshal(reply.Body, &envelope); {
	case envelope.Code != 0 && envelope.Code < 500:
		return judge(&envelope.apiError)
	case refused:
		return err
	case unreadable != nil || !envelope.OK || result != nil && json.Unmarshal(envelope.Result, result) != nil:
		return channel.Fail(channel.Unknown, errors.New("the reply is not Telegram's"))
	}
	return nil
}

func judge(refusal *apiError) error {
	switch {
	case refusal.Code == http.StatusTooManyRequests:
		return &channel.Error{Outcome: channel.Later, Err: refusal, Wait: time.Duration(refusal.Parameters.RetryAfter * float64(time.Second))}
	case refusal.Code == http.StatusConflict: // another poller, or a webhook, either of which may go away
		return channel.Fail(channel.Later, refusal)
	case refusal.Code == http.StatusUnauthorized, refusal.Code == http.StatusNotFound:
		return channel.Fail(channel.Refused, fmt.Errorf("%w; the bot's token is wrong or revoked", refusal))
	case says(refusal, "can't parse entities", "ENTITIES_TOO_LONG", "ENTITY_"):
		return channel.Fail(channel.BadMarkup, refusal)
	}
	return channel.Fail(channel.Refused, refusal)
}

// request encodes the parameters as JSON or, with a file among them, as a form.
func (p params) request() rest.Request {
	present, upload := params{}, ""
	for name, value := range p {
		if _, isFile := value.(*channel.File); isFile {
			upload = name
		} else if value != nil && value != "" {
			present[name] = value
		}
	}
	if upload != "" {
		return wire.Form(present, upload, p[upload].(*channel.File))
	}
	return rest.Request{JSON: present, Timeout: pollTime + 15*time.Second}
}

// number returns an id as Telegram's JSON wants it. What is no number stays as it is, for Telegram to refuse.
func number(id string) any {
	if n, err := strconv.ParseInt(id, 10, 64); err == nil {
		return n
	}
	return id
}
