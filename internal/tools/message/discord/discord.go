// Package discord is the channel for Discord's REST API and gateway.
package discord

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/chela/chela/channel"
	"github.com/chela/chela/channel/markdown"
	"github.com/chela/chela/internal/config"
	"github.com/chela/chela/internal/rest"
	"github.com/chela/chela/internal/text"
	"github.com/chela/chela/internal/tools/message"
	"github.com/chela/chela/internal/tools/message/wire"
)

type (
	object = wire.Object
	args   = channel.Args
)

// Kind is Discord.
func Kind() message.Kind {
	return message.Kind{
		Name: "discord", Title: "Discord", Blank: &bot{}, Accounts: accounts,
		Setup: []message.Question{{Key: "token", Prompt: "The token from the Bot page of your Discord application", Env: "DISCORD_BOT_TOKEN"}},
	}
}

func accounts(cfg *config.Config) []message.Account {
	section := cfg.Channels.Discord
	if section == nil {
		return nil
	}
	return message.AccountsOf(cfg, section.DiscordAccount, section.MultiAccount, func(settings *config.DiscordAccount, getenv func(string) string) (channel.Channel, error) {
		settings.DM.Apply(&settings.ChannelSettings)
		settings.Groups = groupsOf(settings)
		if err := message.Credential(cfg, &settings.Token, "", getenv("DISCORD_BOT_TOKEN")); err != nil || settings.Token == "" {
			return nil, cmp.Or(err, errors.New("set token or DISCORD_BOT_TOKEN"))
		}
		return &bot{
			http: wire.Client(cfg.Getenv, string(settings.Proxy)), root: strings.TrimRight(cmp.Or(settings.APIRoot, "https://discord.com/api/v10"), "/"),
			token: strings.TrimPrefix(string(settings.Token), "Bot "), linkPreview: config.Or(settings.LinkPreview, false),
		}, nil
	})
}

// groupsOf writes servers and their channels as groups, under the keys that groupKeys gives.
func groupsOf(settings *config.DiscordAccount) map[string]config.Group {
	groups := map[string]config.Group{}
	maps.Copy(groups, settings.Groups)
	for guildID, guild := range settings.Guilds {
		whole := guild.AsGroup()
		on := config.Or(whole.Enabled, true)
		for id, room := range guild.Channels {
			group := room.AsGroup()
			group.Enabled = new(on && config.Or(group.Enabled, true))
			groups[guildID+"/"+id] = group
		}
		whole.Enabled = new(on && len(guild.Channels) == 0)
		groups[guildID] = whole
	}
	return groups
}

// groupKeys names the settings of a channel in a server, the most exact first. A thread has those of its parent too.
func groupKeys(guildID, id, parent string) []string {
	parent = cmp.Or(parent, id)
	return []string{guildID + "/" + id, id, guildID + "/" + parent, parent, guildID + "/*", guildID, "*/" + id, "*/" + parent, "*/*", "*"}
}

type bot struct {
	http        *rest.Client
	root, token string
	linkPreview bool

	direct   wire.Memo[string] // the channels of direct chats, by user
	rooms    wire.Memo[room]
	resets   wire.Memo[time.Time] // when a route that is used up may be called again
	session  session
	socket   atomic.Pointer[wire.Socket]
	presence atomic.Pointer[object]
}

func (b *bot) Describe() channel.Description {
	return channel.Description{
		// Discord counts characters, and none is less than one UTF-16 unit.
		Format:  markdown.Format{Style: style(), Limit: 2000, Size: markdown.UTF16},
		Targets: "channel:ID or user:ID",
		MaxFile: 10 << 20, MaxCaption: 2000, Buttons: true,
		KeyLife:     2 * time.Minute, // "the past few minutes"
		AccountRate: channel.Rate{Every: time.Second / 40, Burst: 5},
		Actions:     b.actions(), // each channel's own rate comes in the replies' headers
	}
}

// Resolve gives the bare id: no user has the id of a channel, so inChannel can find out which it is.
func (b *bot) Resolve(target string) (channel.Address, error) {
	id := strings.Trim(strings.TrimPrefix(strings.TrimPrefix(target, "channel:"), "user:"), "<@!#>")
	if _, err := strconv.ParseUint(id, 10, 64); err != nil {
		return channel.Address{}, errors.New("give channel:ID or user:ID, with the id in digits")
	}
	return channel.Address{To: id}, nil
}

func (b *bot) Check(ctx context.Context) (string, error) {
	const messageContent = 1<<18 | 1<<19
	var me user
	var application struct{ Flags int }
	if err := b.get(ctx, "/users/@me", &me); err != nil {
		return "", err
	}
	if b.get(ctx, "/applications/@me", &application) == nil && application.Flags&messageContent == 0 {
		return me.Username + " (its Message Content intent is off, so in servers it reads only what mentions it)", nil
	}
	return me.Username, nil
}

// Close drops the idle connections.
func (b *bot) Close() error {
	b.http.HTTP.CloseIdleConnections()
	return nil
}

// room is Discord's Channel.
type room struct {
	ID       string
	Type     int
	GuildID  string `json:"guild_id"`
	ParentID string `json:"parent_id"`
}

// The types of channel that matter here.
const (
	categoryRoom                            = 4
	newsThread, publicThread, privateThread = 10, 11, 12
	forumRoom, mediaRoom                    = 15, 16
)

// threadOf returns the channel that a thread is in, or "" for what is no thread.
func (r room) threadOf() string {
	if r.Type == newsThread || r.Type == publicThread || r.Type == privateThread {
		return r.ParentID
	}
	return ""
}

func (b *bot) room(ctx context.Context, id string) (found room, err error) {
	if found = b.rooms.Get(id); found.ID != "" {
		return found, nil
	}
	if err := b.get(ctx, wire.Path("/channels/%s", id), &found); err != nil {
		return found, wire.Preparing(err)
	}
	b.rooms.Put(id, found)
	return found, nil
}

// inChannel calls do with the id of the channel that an address means.
func (b *bot) inChannel(ctx context.Context, address channel.Address, do func(id string) error) error {
	const unknownChannel = 10003
	if address.Thread != "" && address.Thread != address.To {
		// A thread's id is enough for Discord, but it is the target that policy has judged.
		thread, err := b.room(ctx, address.Thread)
		if err != nil || thread.threadOf() != address.To {
			return cmp.Or(err, fmt.Errorf("%s is not a thread in the channel %s", address.Thread, address.To))
		}
		return do(thread.ID)
	}
	err := do(cmp.Or(b.direct.Get(address.To), address.To))
	if refusal, ok := errors.AsType[*apiError](err); !ok || refusal.Code != unknownChannel {
		return err
	}
	var opened room
	if notOpened := b.call(ctx, http.MethodPost, "/users/@me/channels", object{"recipient_id": address.To}, &opened); channel.Is(notOpened, channel.Refused) {
		return fmt.Errorf("%w, and as a user: %w", err, notOpened)
	} else if notOpened != nil {
		return wire.Preparing(notOpened)
	}
	b.direct.Put(address.To, opened.ID)
	return do(opened.ID)
}

// apiError is Discord's refusal of a request.
type apiError struct {
	Code       int
	Message    string
	Errors     json.RawMessage
	RetryAfter float64 `json:"retry_after"`
	Global     bool
}

func (e *apiError) Error() string {
	return strings.TrimSpace(fmt.Sprintf("Discord says %q (%d) %s", e.Message, e.Code, text.Shorten(string(e.Errors), 300)))
}

func (b *bot) get(ctx context.Context, path string, result any) error {
	return b.do(ctx, rest.Request{Method: http.MethodGet}, path, result)
}

func (b *bot) call(ctx context.Context, method, path string, body object, result any) error {
	return b.do(ctx, requestOf(method, body), path, result)
}

func requestOf(method string, body object) rest.Request {
	if body == nil {
		return rest.Request{Method: method}
	}
	return rest.Request{Method: method, JSON: body}
}

// do makes a request and decodes the reply, unless result is nil. It holds back one that is
// sure to get a 429, since Discord bans an address that earns too many.
func (b *bot) do(ctx context.Context, request rest.Request, path string, result any) error {
	route := routeOf(request.Method, path)
	if wait := max(time.Until(b.resets.Get(route)), time.Until(b.resets.Get(""))); wait > 0 {
		return &channel.Error{Outcome: channel.Later, Err: errors.New("Discord's rate limit is used up"), Wait: wait}
	}
	header := map[string]string{"Authorization": "Bot " + b.token, "User-Agent": "DiscordBot (https://github.com/chela/chela, 1)"}
	maps.Copy(header, request.Header)
	request.URL, request.Header = b.root+path, header
	reply, err := b.http.Bytes(ctx, request)
	if status, ok := errors.AsType[*rest.StatusError](err); ok && status.Status < 500 {
		return b.judge(status, route)
	} else if err != nil {
		return err
	}
	if wait, err := time.ParseDuration(reply.Header.Get("X-RateLimit-Reset-After") + "s"); err == nil && reply.Header.Get("X-RateLimit-Remaining") == "0" {
		b.resets.Put(route, time.Now().Add(wait))
	}
	if reply.Status == http.StatusAccepted { // as search answers while it builds its index
		return &channel.Error{Outcome: channel.Later, Err: errors.New("Discord is not ready to answer that"), Wait: 2 * time.Second}
	}
	if result != nil && reply.Status != http.StatusNoContent && json.Unmarshal(reply.Body, result) != nil {
		return channel.Fail(channel.Unknown, errors.New("the reply is not Discord's"))
	}
	return nil
}

func (b *bot) judge(status *rest.StatusError, route string) error {
	refusal := &apiError{}
	if json.Unmarshal(status.Body, refusal) != nil || refusal.Message == "" {
		return status // a proxy's answer
	}
	switch status.Status {
	case http.StatusTooManyRequests:
		wait := cmp.Or(time.Duration(refusal.RetryAfter*float64(time.Second)), status.RetryAfter)
		if refusal.Global {
			route = ""
		}
		b.resets.Put(route, time.Now().Add(wait))
		return &channel.Error{Outcome: channel.Later, Err: refusal, Wait: wait, AllChats: refusal.Global}
	case http.StatusUnauthorized:
		return channel.Fail(channel.Refused, fmt.Errorf("%w; the bot's token is wrong or revoked", refusal))
	}
	return channel.Fail(channel.Refused, refusal)
}

// routeOf names what Discord limits as one: a path, less all ids but the channel's or the server's.
func routeOf(method, path string) string {
	path, _, _ = strings.Cut(path, "?")
	segments := strings.Split(path, "/")
	for i, segment := range segments {
		if i > 2 && strings.ContainsAny(segment, "0123456789") {
			segments[i] = ""
		}
	}
	return method + strings.Join(segments, "/")
}
