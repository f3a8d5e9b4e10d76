// Package slack is the channel for Slack's Web API and Socket Mode.
package slack

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/chela/chela/channel"
	"github.com/chela/chela/channel/markdown"
	"github.com/chela/chela/internal/config"
	"github.com/chela/chela/internal/rest"
	"github.com/chela/chela/internal/tools/message"
	"github.com/chela/chela/internal/tools/message/wire"
)

type (
	object = wire.Object
	args   = channel.Args
)

// Kind is Slack.
func Kind() message.Kind {
	return message.Kind{
		Name: "slack", Title: "Slack", Blank: &bot{searches: true}, Accounts: accounts,
		Setup: []message.Question{
			{Key: "botToken", Prompt: "The app's bot token (xoxb-…)", Env: "SLACK_BOT_TOKEN"},
			{Key: "appToken", Prompt: "Its app-level token (xapp-…), for Socket Mode", Env: "SLACK_APP_TOKEN"},
		},
	}
}

func accounts(cfg *config.Config) []message.Account {
	section := cfg.Channels.Slack
	if section == nil {
		return nil
	}
	return message.AccountsOf(cfg, section.SlackAccount, section.MultiAccount, func(settings *config.SlackAccount, getenv func(string) string) (channel.Channel, error) {
		settings.DM.Apply(&settings.ChannelSettings)
		groups := map[string]config.Group{}
		maps.Copy(groups, settings.Groups)
		for id, room := range settings.Channels {
			groups[id] = room.AsGroup()
		}
		settings.Groups = groups
		for variable, token := range map[string]*config.Secret{"SLACK_BOT_TOKEN": &settings.BotToken, "SLACK_APP_TOKEN": &settings.AppToken, "SLACK_USER_TOKEN": &settings.UserToken} {
			if err := message.Credential(cfg, token, "", getenv(variable)); err != nil {
				return nil, err
			}
		}
		if settings.BotToken == "" {
			return nil, errors.New("set botToken or SLACK_BOT_TOKEN")
		}
		return &bot{
			http: rest.New(cfg.Getenv), root: strings.TrimRight(cmp.Or(settings.APIRoot, "https://slack.com/api"), "/"),
			token: string(settings.BotToken), appToken: string(settings.AppToken), userToken: string(settings.UserToken),
			searches: settings.UserToken != "", linkPreview: config.Or(settings.LinkPreview, false),
		}, nil
	})
}

type bot struct {
	http                             *rest.Client
	root, token, appToken, userToken string
	searches, linkPreview            bool

	direct wire.Memo[string] // the conversations of direct chats, by user
}

func (b *bot) Describe() channel.Description {
	return channel.Description{
		Format:  markdown.Format{Style: markdown.Style{Escape: wire.EscapeText, Wrap: wrap}, Limit: 4000, Size: markdown.UTF16},
		Targets: "channel:ID or user:ID",
		MaxFile: 1 << 30, Buttons: true, RepliesThread: true,
		AccountRate: channel.Rate{Every: time.Second / 4, Burst: 10},
		ChatRate:    func(string) channel.Rate { return channel.Rate{Every: time.Second, Burst: 3} },
		Actions:     b.actions(),
	}
}

func (b *bot) Resolve(target string) (channel.Address, error) {
	id, _, _ := strings.Cut(strings.Trim(strings.TrimPrefix(strings.TrimPrefix(target, "channel:"), "user:"), "<@#>"), "|")
	if len(id) < 2 || !strings.ContainsAny(id[:1], "CDGUW") || strings.Trim(id, "ABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789") != "" {
		return channel.Address{}, errors.New("give an id such as channel:C0123ABCD or user:U0123ABCD; channel-list has the ids of channels")
	}
	return channel.Address{To: id}, nil
}

type identity struct {
	User, Team string
	ID         string `json:"user_id"`
}

func (b *bot) Check(ctx context.Context) (string, error) {
	var me identity
	if err := b.call(ctx, "auth.test", nil, &me); err != nil {
		return "", err
	}
	name := "@" + me.User + " in " + me.Team
	if b.appToken == "" {
		return name + " (it has no appToken, so it only sends)", nil
	}
	_, err := b.socketURL(ctx)
	return name, err
}

// Close drops the idle connections.
func (b *bot) Close() error {
	b.http.HTTP.CloseIdleConnections()
	return nil
}

// conversation returns the id that Slack's methods know a chat by.
func (b *bot) conversation(ctx context.Context, to string) (string, error) {
	if !strings.HasPrefix(to, "U") && !strings.HasPrefix(to, "W") {
		return to, nil
	}
	if id := b.direct.Get(to); id != "" {
		return id, nil
	}
	var opened struct{ Channel struct{ ID string } }
	err := b.call(ctx, "conversations.open", object{"users": to}, &opened)
	b.direct.Put(to, opened.Channel.ID)
	return opened.Channel.ID, wire.Preparing(err)
}

// inChat calls a method about a chat.
func (b *bot) inChat(ctx context.Context, method, to string, given object, result any) (err error) {
	if given["channel"], err = b.conversation(ctx, to); err != nil {
		return err
	}
	return b.call(ctx, method, given, result)
}

// apiError is Slack's refusal of a request, which comes with HTTP 200.
type apiError struct {
	Code   string `json:"error"`
	Needed string
}

func (e *apiError) Error() string {
	advice := map[string]string{
		"missing_scope":  "; give the app the scope " + e.Needed + " and install it again",
		"not_in_channel": "; invite the bot to the channel",
		"invalid_auth":   "; the token is wrong or revoked",
	}
	return fmt.Sprintf("Slack says %q%s", e.Code, advice[e.Code])
}

func says(err error, codes ...string) bool {
	refusal, ok := errors.AsType[*apiError](err)
	return ok && slices.Contains(codes, refusal.Code)
}

func (b *bot) call(ctx context.Context, method string, given object, result any) error {
	_, err := b.callAs(ctx, b.token, method, given, result)
	return err
}

// callAs runs a method and decodes the reply, unless result is nil. It sends a form, since only some methods take JSON.
func (b *bot) callAs(ctx context.Context, token, method string, given object, result any) (http.Header, error) {
	reply, err := b.http.Bytes(ctx, rest.Request{URL: b.root + "/" + method, Bearer: token, Body: []byte(wire.Query(given)), ContentType: "application/x-www-form-urlencoded"})
	if err != nil {
		return nil, err
	}
	var envelope struct {
		OK bool
		apiError
	}
	unreadable, refusal := json.Unmarshal(reply.Body, &envelope), &envelope.apiError
	switch {
	case says(refusal, "ratelimited", "rate_limited", "service_unavailable", "request_timeout"):
		return nil, channel.Fail(channel.Later, refusal)
	case says(refusal, "internal_error", "fatal_error"): // "some aspect of the operation" may have succeeded
		return nil, channel.Fail(channel.Unknown, refusal)
	case says(refusal, "invalid_blocks", "invalid_blocks_format", "msg_blocks_too_long"):
		return nil, channel.Fail(channel.BadMarkup, refusal)
	case refusal.Code != "":
		return nil, channel.Fail(channel.Refused, refusal)
	case unreadable != nil || !envelope.OK || result != nil && json.Unmarshal(reply.Body, result) != nil:
		return nil, channel.Fail(channel.Unknown, errors.New("the reply is not Slack's"))
	}
	return reply.Header, nil
}
