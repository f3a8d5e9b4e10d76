package discord

import (
	"cmp"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/chela/chela/channel"
	"github.com/chela/chela/internal/rest"
	"github.com/chela/chela/internal/tools/message/wire"
)

const (
	roomFacts  = "id name type topic parent_id position nsfw guild_id"
	eventFacts = "id name description scheduled_start_time scheduled_end_time channel_id entity_metadata.location user_count"
	roomFields = "name topic parentId position nsfw rateLimitPerUser"
	// inGuild is how an action names its server: by id, or else as that of a channel.
	inGuild = "guildId target "
)

func (b *bot) actions() map[string]channel.Action {
	act, do := wire.Action, b.endpoint
	named := func(a args) (object, error) { return object{"name": a.Name}, nil }
	return map[string]channel.Action{
		"send":         act("", "", "threadId silent", nil),
		"thread-reply": act("threads", "target threadId", "message", nil),
		"poll":         act("polls", "target pollQuestion pollOption", "pollMulti pollDurationHours", nil),
		"sticker":      act("stickers", "target stickerId", "", nil),

		"react":         act("reactions", "target messageId", "emoji remove", b.react),
		"reactions":     act("reactions", "target messageId", "limit", b.reactions),
		"read":          act("messages", "target", "limit before after around", b.read),
		"search":        act("search", "query", inGuild+"channelIds authorIds limit", b.search),
		"download-file": act("messages", "target messageId", "fileId", b.download),
		"edit":          act("messages", "target messageId message", "", do("PATCH /channels/{channel}/messages/{message}", "", func(a args) (object, error) { return b.content(a.Text), nil })),
		"delete":        act("messages", "target messageId", "", do("DELETE /channels/{channel}/messages/{message}", "", nil)),
		"pin":           act("pins", "target messageId", "", do("PUT /channels/{channel}/messages/pins/{message}", "", nil)),
		"unpin":         act("pins", "target messageId", "", do("DELETE /channels/{channel}/messages/pins/{message}", "", nil)),
		"list-pins":     act("pins", "target", "", b.pins),

		"thread-create":     act("threads", "target threadName", "messageId message autoArchiveMin appliedTags", b.createThread),
		"topic-create":      act("threads", "target name", "message appliedTags", b.createThread),
		"topic-edit":        act("threads", "target threadId name", "", do("PATCH /channels/{channel}", "", named)),
		"thread-list":       act("threads", "", inGuild+"includeArchived before limit", b.threads),
		"addParticipant":    act("threads", "target userId", "threadId", do("PUT /channels/{channel}/thread-members/{user}", "", nil)),
		"removeParticipant": act("", "target userId", "threadId", do("DELETE /channels/{channel}/thread-members/{user}", "", nil)),
		"leaveGroup":        act("channels", "", inGuild, b.leave),

		"emoji-list":     act("reactions", "", inGuild, do("GET /guilds/{guild}/emojis", "id name", nil)),
		"emoji-upload":   act("emojiUploads", "emojiName media", inGuild+"roleIds", do("POST /guilds/{guild}/emojis", "id name", newEmoji)),
		"sticker-search": act("stickers", "", inGuild+"query", b.stickers),
		"sticker-upload": act("stickerUploads", "stickerName stickerTags media", inGuild+"stickerDesc", b.addSticker),

		"member-info":  act("memberInfo", "userId", inGuild, do("GET /guilds/{guild}/members/{user}", "user.id user.username nick roles joined_at communication_disabled_until", nil)),
		"role-info":    act("roleInfo", "", inGuild, do("GET /guilds/{guild}/roles", "id name position permissions", nil)),
		"permissions":  act("permissions", "target", "", b.permissions),
		"voice-status": act("voiceStatus", "userId", inGuild, do("GET /guilds/{guild}/voice-states/{user}", "user_id channel_id mute deaf self_mute self_deaf", nil)),
		"event-list":   act("events", "", inGuild, do("GET /guilds/{guild}/scheduled-events?with_user_count=true", eventFacts, nil)),
		"event-create": act("events", "eventName startTime", inGuild+"endTime desc location eventType media", do("POST /guilds/{guild}/scheduled-events", "id name", newEvent)),

		"channel-info":    act("channelInfo", "target", "", do("GET /channels/{channel}", roomFacts, nil)),
		"channel-list":    act("channelInfo", "", inGuild, b.channels),
		"channel-create":  act("channels", "name", inGuild+"type "+roomFields, do("POST /guilds/{guild}/channels", roomFacts, roomChanges)),
		"channel-edit":    act("channels", "target", "clearParent "+roomFields, do("PATCH /channels/{channel}", roomFacts, roomChanges)),
		"channel-move":    act("channels", "target", "parentId position clearParent", b.move),
		"channel-delete":  act("channels", "target", "", do("DELETE /channels/{channel}", "", nil)),
		"category-create": act("channels", "name", inGuild+"position", do("POST /guilds/{guild}/channels", roomFacts, newCategory)),
		"category-edit":   act("channels", "categoryId", "name position", b.ofCategory(do("PATCH /channels/{category}", roomFacts, roomChanges))),
		"category-delete": act("channels", "categoryId", "", b.ofCategory(do("DELETE /channels/{category}", "", nil))),
		"renameGroup":     act("channels", "target name", "", do("PATCH /channels/{channel}", "", named)),
		"setGroupIcon":    act("channels", "media", inGuild, do("PATCH /guilds/{guild}", "", func(a args) (object, error) { return object{"icon": dataURL(a.File)}, nil })),

		"role-add":    act("roles", "userId roleId", inGuild+"reason", do("PUT /guilds/{guild}/members/{user}/roles/{role}", "", nil)),
		"role-remove": act("roles", "userId roleId", inGuild+"reason", do("DELETE /guilds/{guild}/members/{user}/roles/{role}", "", nil)),
		"timeout":     act("", "userId", inGuild+"durationMin until remove reason", do("PATCH /guilds/{guild}/members/{user}", "", timeout)),
		"kick":        act("", "userId", inGuild+"reason", do("DELETE /guilds/{guild}/members/{user}", "", nil)),
		"ban": act("", "userId", inGuild+"deleteDays reason", do("PUT /guilds/{guild}/bans/{user}", "", func(a args) (object, error) {
			return object{"delete_message_seconds": a.DeleteDays * 24 * 60 * 60}, nil
		})),

		"set-profile": act("", "", "name media", do("PATCH /users/@me", "id username", func(a args) (object, error) {
			return changes(object{"username": a.Name, "avatar": dataURL(a.File)})
		})),
		"set-presence": wire.Off(act("presence", "", "status activityType activityName activityUrl activityState", b.setPresence)),
	}
}

// endpoint makes an action of one request, which returns the named facts of the reply.
func (b *bot) endpoint(route, facts string, bodyOf func(args) (object, error)) wire.Run {
	return func(ctx context.Context, a args) (result any, err error) {
		var body object
		if bodyOf != nil {
			if body, err = bodyOf(a); err != nil {
				return nil, err
			}
		}
		if err := b.ask(ctx, a, route, body, &result); err != nil || facts == "" {
			return nil, err
		}
		return wire.Pick(result, facts), nil
	}
}

// ask makes the request that a route such as "GET /channels/{channel}" names, with the ids of a call.
func (b *bot) ask(ctx context.Context, a args, route string, body object, result any) error {
	method, path, _ := strings.Cut(route, " ")
	return b.askWith(ctx, a, requestOf(method, body), path, result)
}

func (b *bot) askWith(ctx context.Context, a args, request rest.Request, path string, result any) (err error) {
	if strings.Contains(path, "{guild}") {
		if a.GuildID, err = b.guild(ctx, a); err != nil {
			return err
		}
	}
	if a.Reason != "" {
		request.Header = map[string]string{"X-Audit-Log-Reason": url.PathEscape(a.Reason)}
	}
	in := func(channelID string) error {
		filled := path
		for name, id := range map[string]string{
			"{channel}": channelID, "{guild}": a.GuildID, "{message}": a.MessageID, "{user}": strings.TrimPrefix(a.UserID, "user:"),
			"{role}": a.RoleID, "{category}": a.CategoryID, "{emoji}": a.Emoji,
		} {
			filled = strings.ReplaceAll(filled, name, wire.Path("%s", id))
		}
		return b.do(ctx, request, filled, result)
	}
	if strings.Contains(path, "{channel}") {
		return b.inChannel(ctx, a.Address, in)
	}
	return in("")
}

// guild returns the server that a call names, or else that of its channel.
func (b *bot) guild(ctx context.Context, a args) (id string, err error) {
	if id = a.GuildID; id == "" && a.Address.To != "" {
		err = b.inChannel(ctx, a.Address, func(channelID string) error {
			found, err := b.room(ctx, channelID)
			id = found.GuildID
			return err
		})
	}
	if id == "" && err == nil {
		err = errors.New("give guildId; channel-list without one lists the servers")
	}
	return id, err
}

func changes(all object) (object, error) {
	if all = wire.Given(all); len(all) == 0 {
		return nil, errors.New("give something to change")
	}
	return all, nil
}

func roomChanges(a args) (object, error) {
	all := object{"name": a.Name, "type": a.Type, "topic": a.Topic, "parent_id": a.ParentID, "position": a.Position, "nsfw": a.NSFW, "rate_limit_per_user": a.RateLimitPerUser}
	if !a.ClearParent {
		return changes(all)
	}
	all = wire.Given(all)
	all["parent_id"] = nil
	return all, nil
}

func newCategory(a args) (object, error) {
	a.Type = categoryRoom
	return roomChanges(a)
}

func newEmoji(a args) (object, error) {
	return object{"name": a.EmojiName, "image": dataURL(a.File), "roles": append([]string{}, a.RoleIDs...)}, nil
}

func newEvent(a args) (object, error) {
	const stage, voice, external, membersOnly = 1, 2, 3, 2
	start, end, err := wire.Span(a)
	event := object{
		"name": a.EventName, "description": a.Desc, "image": dataURL(a.File), "privacy_level": membersOnly,
		"scheduled_start_time": start, "scheduled_end_time": end,
	}
	switch {
	case a.EventType == "stage":
		event["entity_type"], event["channel_id"] = stage, a.Address.To
	case a.EventType == "voice":
		event["entity_type"], event["channel_id"] = voice, a.Address.To
	case a.Location != "":
		event["entity_type"], event["entity_metadata"] = external, object{"location": a.Location}
	default:
		return nil, errors.New("give a location, or eventType voice or stage with such a channel as the target")
	}
	return wire.Given(event), err
}

func timeout(a args) (object, error) {
	if a.Remove {
		return object{"communication_disabled_until": nil}, nil
	}
	until, err := wire.Until(a)
	if err != nil {
		return nil, err
	}
	if length := time.Until(until); length <= 0 || length > 28*24*time.Hour {
		return nil, errors.New("give durationMin or until, at most 28 days from now, or remove to lift a timeout")
	}
	return object{"communication_disabled_until": until.UTC().Format(time.RFC3339)}, nil
}

func dataURL(file *channel.File) string {
	if file == nil {
		return ""
	}
	return "data:" + file.MIMEType + ";base64," + base64.StdEncoding.EncodeToString(file.Data)
}

// ofCategory keeps an action to categories, which Discord changes and deletes by the same routes as channels.
func (b *bot) ofCategory(run wire.Run) wire.Run {
	return func(ctx context.Context, a args) (any, error) {
		if found, err := b.room(ctx, a.CategoryID); err != nil || found.Type != categoryRoom {
			return nil, cmp.Or(err, fmt.Errorf("%s is not a category", a.CategoryID))
		}
		return run(ctx, a)
	}
}

func (b *bot) move(ctx context.Context, a args) (any, error) {
	place, err := roomChanges(a)
	if err != nil {
		return nil, err
	}
	place["id"] = a.Address.To
	return nil, b.askWith(ctx, a, rest.Request{Method: http.MethodPatch, JSON: []object{place}}, "/guilds/{guild}/channels", nil)
}

func (b *bot) channels(ctx context.Context, a args) (any, error) {
	if a.GuildID == "" && (a.Address.To == "" || b.direct.Get(a.Address.To) != "") {
		servers, err := b.endpoint("GET /users/@me/guilds", "id name", nil)(ctx, a)
		return object{"guilds": servers}, err
	}
	return b.endpoint("GET /guilds/{guild}/channels", "id name type parent_id", nil)(ctx, a)
}

// leave leaves a server only if it is named: the bot cannot come back by itself.
func (b *bot) leave(ctx context.Context, a args) (any, error) {
	if a.GuildID != "" {
		return nil, b.ask(ctx, a, "DELETE /users/@me/guilds/{guild}", nil, nil)
	}
	if found, err := b.room(ctx, cmp.Or(a.Address.Thread, a.Address.To)); err != nil || found.threadOf() == "" {
		return nil, errors.Join(errors.New("give a thread as the target, or guildId to leave the whole server"), err)
	}
	return nil, b.ask(ctx, a, "DELETE /channels/{channel}/thread-members/@me", nil, nil)
}

func (b *bot) addSticker(ctx context.Context, a args) (result any, err error) {
	request := wire.Form(object{"name": a.StickerName, "description": a.StickerDesc, "tags": a.StickerTags}, "file", a.File)
	err = b.askWith(ctx, a, request, "/guilds/{guild}/stickers", &result)
	return wire.Pick(result, "id name"), err
}

func (b *bot) stickers(ctx context.Context, a args) (any, error) {
	var all []any
	err := b.ask(ctx, a, "GET /guilds/{guild}/stickers", nil, &all)
	found := []any{}
	for _, sticker := range all {
		if words := wire.Text([]any{wire.At(sticker, "name"), wire.At(sticker, "tags")}); strings.Contains(strings.ToLower(words), strings.ToLower(a.Query)) {
			found = append(found, wire.Pick(sticker, "id name tags"))
		}
	}
	return found, err
}
