// Package feishu is the channel for Feishu and Lark.
package feishu

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/chela/chela/channel"
	"github.com/chela/chela/internal/config"
	"github.com/chela/chela/internal/rest"
	"github.com/chela/chela/internal/tools/message"
	"github.com/chela/chela/internal/tools/message/wire"
)

type (
	object = wire.Object
	args   = channel.Args
)

// Kind is Feishu.
func Kind() message.Kind {
	return message.Kind{
		Name: "feishu", Title: "Feishu", Blank: &bot{}, Accounts: accounts,
		Setup: []message.Question{
			{Key: "appId", Prompt: "The App ID (cli_…)"},
			{Key: "appSecret", Prompt: "The App Secret", Env: "FEISHU_APP_SECRET"},
			{Key: "domain", Prompt: "feishu or lark (blank for feishu)", Optional: true},
		},
	}
}

func accounts(cfg *config.Config) []message.Account {
	section := cfg.Channels.Feishu
	if section == nil {
		return nil
	}
	return message.AccountsOf(cfg, section.FeishuAccount, section.MultiAccount, func(settings *config.FeishuAccount, getenv func(string) string) (channel.Channel, error) {
		settings.AppID = strings.TrimSpace(cmp.Or(settings.AppID, getenv("FEISHU_APP_ID")))
		if err := message.Credential(cfg, &settings.AppSecret, "", getenv("FEISHU_APP_SECRET")); err != nil || settings.AppID == "" || settings.AppSecret == "" {
			return nil, cmp.Or(err, errors.New("set appId and appSecret, or FEISHU_APP_ID and FEISHU_APP_SECRET"))
		}
		root := strings.TrimRight(settings.Domain, "/")
		switch {
		case root == "", root == "feishu":
			root = "https://open.feishu.cn"
		case root == "lark":
			root = "https://open.larksuite.com"
		case !strings.Contains(root, "://"):
			return nil, fmt.Errorf("domain is feishu, lark or a URL, not %q", root)
		}
		return &bot{http: rest.New(cfg.Getenv), root: root, appID: settings.AppID, secret: string(settings.AppSecret)}, nil
	})
}

type bot struct {
	http                *rest.Client
	root, appID, secret string

	renewing sync.Mutex
	token    string
	renewAt  time.Time

	direct wire.Memo[string] // the chat_id of direct chats, by user
	homes  wire.Memo[string] // the To of messages, by id
}

func (b *bot) Describe() channel.Description {
	return channel.Description{
		Format:  format(),
		Targets: "chat id (oc_…) or user's open id (ou_…)",
		MaxFile: 30_000_000, Buttons: true,
		KeyLife:     55 * time.Minute, // an hour, less the time that a last attempt may take
		AccountRate: channel.Rate{Every: time.Minute / 950, Burst: 20},
		ChatRate:    func(string) channel.Rate { return channel.Rate{Every: time.Second / 3, Burst: 2} }, // 5 in any second
		Actions:     b.actions(),
	}
}

func (b *bot) Resolve(target string) (channel.Address, error) {
	for _, prefix := range []string{"lark:", "chat:", "group:", "channel:", "user:", "dm:", "open_id:"} {
		target = strings.TrimPrefix(target, prefix)
	}
	if idType(target) == "" || strings.ContainsAny(target, " /?#\n") {
		return channel.Address{}, errors.New("give a chat's id (oc_…), or a user's open id (ou_…), union id (on_…) or email address")
	}
	return channel.Address{To: target}, nil
}

// idType names the kind of an id as Feishu's parameters do.
func idType(id string) string {
	if strings.Contains(id, "@") {
		return "email"
	}
	prefix, rest, _ := strings.Cut(id, "_")
	if rest == "" {
		return ""
	}
	return map[string]string{"oc": "chat_id", "ou": "open_id", "on": "union_id"}[prefix]
}

type identity struct {
	Name string `json:"app_name"`
	ID   string `json:"open_id"`
}

func (b *bot) identity(ctx context.Context) (identity, error) {
	var info struct{ Bot identity }
	reply, err := b.authorized(ctx, rest.Request{URL: b.root + "/open-apis/bot/v3/info"}, b.exchange)
	if err == nil && (json.Unmarshal(reply, &info) != nil || info.Bot.ID == "") {
		err = channel.Fail(channel.Refused, errors.New("the app has no bot: add that feature and publish a version"))
	}
	return info.Bot, err
}

func (b *bot) Check(ctx context.Context) (string, error) {
	me, err := b.identity(ctx)
	return me.Name, err
}

// Close drops the idle connections.
func (b *bot) Close() error {
	b.http.HTTP.CloseIdleConnections()
	return nil
}

// apiError is Feishu's refusal of a request, which may come with any HTTP status.
type apiError struct {
	Code int
	Msg  string
}

func (e *apiError) Error() string { return fmt.Sprintf("Feishu says %q (%d)", e.Msg, e.Code) }

func says(err error, codes ...int) bool {
	refusal, ok := errors.AsType[*apiError](err)
	return ok && slices.Contains(codes, refusal.Code)
}

// call makes the request that a route such as "GET /im/v1/chats" names, and decodes the reply's data, unless that is nil.
func (b *bot) call(ctx context.Context, route string, body object, data any) error {
	var request rest.Request
	if body != nil {
		request = rest.Request{JSON: body, ContentType: "application/json; charset=utf-8"}
	}
	return b.do(ctx, route, request, data)
}

func (b *bot) do(ctx context.Context, route string, request rest.Request, data any) error {
	method, path, _ := strings.Cut(route, " ")
	request.Method, request.URL = method, b.root+"/open-apis"+path
	reply, err := b.authorized(ctx, request, b.exchange)
	if err == nil && data != nil && json.Unmarshal(reply, &struct{ Data any }{data}) != nil {
		return channel.Fail(channel.Unknown, errors.New("the reply is not what Feishu documents"))
	}
	return err
}

// authorized sends a request with the token, and once more with a new one if that is refused.
func (b *bot) authorized(ctx context.Context, request rest.Request, send func(context.Context, rest.Request) ([]byte, error)) (reply []byte, err error) {
	for range 2 {
		if request.Bearer, err = b.tokenOtherThan(ctx, request.Bearer); err != nil {
			return nil, err
		}
		if reply, err = send(ctx, request); !says(err, 99991663, 99991664, 99991671) {
			break
		}
	}
	return reply, err
}

func (b *bot) tokenOtherThan(ctx context.Context, stale string) (string, error) {
	b.renewing.Lock()
	defer b.renewing.Unlock()
	if b.token != stale && time.Now().Before(b.renewAt) {
		return b.token, nil
	}
	var grant struct {
		Token  string `json:"tenant_access_token"`
		Expire int
	}
	reply, err := b.exchange(ctx, rest.Request{URL: b.root + "/open-apis/auth/v3/tenant_access_token/internal", JSON: object{"app_id": b.appID, "app_secret": b.secret}})
	if channel.Is(err, channel.Refused) {
		return "", fmt.Errorf("%w; check appId, appSecret and domain", err)
	}
	if err != nil || json.Unmarshal(reply, &grant) != nil || grant.Token == "" {
		return "", wire.Preparing(cmp.Or(err, errors.New("Feishu gave no token")))
	}
	b.token, b.renewAt = grant.Token, time.Now().Add(time.Duration(grant.Expire)*time.Second-3*time.Minute)
	return b.token, nil
}

// exchange makes one request. Only a code of 0 is success.
func (b *bot) exchange(ctx context.Context, request rest.Request) ([]byte, error) {
	reply, err := b.http.Bytes(ctx, request)
	if err != nil {
		return nil, explained(err)
	}
	verdict := apiError{Code: -1}
	if json.Unmarshal(reply.Body, &verdict) != nil || verdict == (apiError{Code: -1}) {
		return nil, channel.Fail(channel.Unknown, errors.New("the reply is not Feishu's"))
	}
	if verdict.Code != 0 {
		return nil, judge(&verdict, reply.Status, reply.Header)
	}
	return reply.Body, nil
}

// explained gives a failed request the meaning of its code, if it has one.
func explained(err error) error {
	var refusal apiError
	if status, ok := errors.AsType[*rest.StatusError](err); ok && status.Status < 500 && json.Unmarshal(status.Body, &refusal) == nil && refusal.Code != 0 {
		return judge(&refusal, status.Status, status.Header)
	}
	return err
}

func judge(refusal *apiError, status int, header http.Header) error {
	const appLimit, chatLimit, oldLimit, stillSending, badCard, tooLong = 99991400, 230020, 11232, 230049, 230099, 230025
	switch {
	case status == http.StatusTooManyRequests, says(refusal, appLimit, chatLimit, oldLimit, stillSending):
		wait, _ := time.ParseDuration(header.Get("X-Ogw-Ratelimit-Reset") + "s") // without it, the outbox chooses
		return &channel.Error{Outcome: channel.Later, Err: refusal, Wait: wait, AllChats: refusal.Code == appLimit}
	case says(refusal, badCard, tooLong):
		return channel.Fail(channel.BadMarkup, refusal)
	}
	return channel.Fail(channel.Refused, refusal)
}
