package slack

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/chela/chela/channel"
	"github.com/chela/chela/internal/tools/message"
	"github.com/chela/chela/internal/tools/message/wire"
)

const channelFacts = "id name is_private is_member is_archived num_members topic.value purpose.value"

func (b *bot) actions() map[string]channel.Action {
	act, do := wire.Action, b.method
	none := func(args) object { return object{} }
	ofMessage := func(a args) object { return object{"timestamp": a.MessageID} }
	kick := act("", "target userId", "", do("conversations.kick", func(a args) object { return object{"user": userOf(a)} }))
	all := map[string]channel.Action{
		"send":         act("messages", "", "threadId", nil),
		"thread-reply": act("messages", "target threadId", "message", nil),

		"react":         act("reactions", "target messageId", "emoji remove", b.react),
		"reactions":     act("reactions", "target messageId", "", func(ctx context.Context, a args) (any, error) { return b.reactions(ctx, a) }),
		"emoji-list":    act("emojiList", "", "query", b.emoji),
		"read":          act("messages", "target", "threadId limit before after pageToken", b.history(false)),
		"thread-list":   act("messages", "target", "limit before pageToken", b.history(true)),
		"thread-create": act("messages", "target threadName", "messageId", b.createThread),
		"download-file": act("messages", "fileId", "", b.download),
		"edit": act("messages", "target messageId message", "", do("chat.update", func(a args) object {
			given := content(a.Text, a.Plain, nil)
			given["ts"] = a.MessageID
			return given
		})),
		"delete":    act("messages", "target messageId", "", do("chat.delete", func(a args) object { return object{"ts": a.MessageID} })),
		"pin":       act("pins", "target messageId", "", do("pins.add", ofMessage, "already_pinned")),
		"unpin":     act("pins", "target messageId", "", do("pins.remove", ofMessage, "no_pin", "not_pinned")),
		"list-pins": act("pins", "target", "", b.pins),

		"member-info": act("memberInfo", "userId", "", b.facts("users.info", "user", "id name real_name tz is_admin is_bot deleted profile.title profile.status_text", func(a args) object {
			return object{"user": userOf(a)}
		})),
		"role-info":    act("memberInfo", "", "", b.facts("usergroups.list", "usergroups", "id name handle description users", func(args) object { return object{"include_users": true} })),
		"permissions":  act("", "", "", b.scopes),
		"channel-info": act("", "target", "", b.channelInfo),
		"channel-list": act("", "", "limit pageToken includeArchived", b.channels),

		"channel-create": act("", "name", "", b.facts("conversations.create", "channel", "id name", func(a args) object { return object{"name": a.Name} })),
		"channel-edit":   act("", "target", "name topic", b.editChannel),
		"renameGroup":    act("", "target name", "", b.editChannel),
		// Only an organization's admin can delete a channel. Archiving is what an app can do.
		"channel-delete": act("", "target", "", do("conversations.archive", none)),
		"leaveGroup":     act("", "target", "", do("conversations.leave", none)),
		"addParticipant": act("", "target userId", "", do("conversations.invite", func(a args) object { return object{"users": userOf(a)} }, "already_in_channel")),

		"kick":              kick,
		"removeParticipant": kick,
		"role-add":          act("roles", "userId roleId", "", b.membership(true)),
		"role-remove":       act("roles", "userId roleId", "", b.membership(false)),
		"set-presence":      wire.Off(act("presence", "status", "", b.setPresence)),
	}
	if b.searches {
		all["search"] = act("", "query", "limit", b.search)
	}
	return all
}

func userOf(a args) string { return strings.TrimPrefix(a.UserID, "user:") }

// method makes an action of one call about the target chat. The harmless errors say that it was so already.
func (b *bot) method(name string, with func(args) object, harmless ...string) wire.Run {
	return func(ctx context.Context, a args) (any, error) {
		if err := b.inChat(ctx, name, a.Address.To, with(a), nil); !says(err, harmless...) {
			return nil, err
		}
		return nil, nil
	}
}

// facts makes an action of one call, which returns some of what one member of the reply holds.
func (b *bot) facts(method, member, names string, with func(args) object) wire.Run {
	return func(ctx context.Context, a args) (any, error) {
		var reply object
		err := b.call(ctx, method, with(a), &reply)
		return wire.Pick(reply[member], names), err
	}
}

func (b *bot) channelInfo(ctx context.Context, a args) (any, error) {
	var reply object
	err := b.inChat(ctx, "conversations.info", a.Address.To, object{"include_num_members": true}, &reply)
	return wire.Pick(reply["channel"], channelFacts), err
}

func (b *bot) channels(ctx context.Context, a args) (any, error) {
	var reply object
	err := b.call(ctx, "conversations.list", object{
		"types": "public_channel,private_channel", "exclude_archived": !a.IncludeArchived, "limit": min(cmp.Or(a.Limit, 200), 999), "cursor": a.PageToken,
	}, &reply)
	return wire.Given(object{"channels": wire.Pick(reply["channels"], "id name is_private is_member"), "pageToken": wire.At(reply, "response_metadata.next_cursor")}), err
}

func (b *bot) editChannel(ctx context.Context, a args) (_ any, err error) {
	if a.Name == "" && a.Topic == "" {
		return nil, errors.New("give a name or a topic")
	}
	if a.Name != "" {
		err = b.inChat(ctx, "conversations.rename", a.Address.To, object{"name": a.Name}, nil)
	}
	if a.Topic != "" && err == nil {
		err = b.inChat(ctx, "conversations.setTopic", a.Address.To, object{"topic": wire.Escape(a.Topic)}, nil)
	}
	return nil, err
}

func (p post) brief() object {
	var files []object
	for _, each := range p.Files {
		files = append(files, object{"fileId": each.ID, "name": each.Name})
	}
	return wire.Given(object{"id": p.TS, "from": cmp.Or(p.User, p.BotID), "text": unescape(p.Text), "quoted": p.quoted(), "threadId": p.ThreadTS, "replies": p.ReplyCount, "files": files})
}

// history reads a chat or a thread, or only those of a chat's messages that have replies.
func (b *bot) history(threadsOnly bool) wire.Run {
	return func(ctx context.Context, a args) (any, error) {
		var page struct {
			Messages []post
			Metadata struct {
				Next string `json:"next_cursor"`
			} `json:"response_metadata"`
		}
		method, given := "conversations.history", object{"limit": wire.Limit(a, 200), "latest": a.Before, "oldest": a.After, "cursor": a.PageToken}
		if threadsOnly {
			given["limit"] = min(cmp.Or(a.Limit, 100), 200)
		} else if a.Address.Thread != "" {
			method, given["ts"] = "conversations.replies", a.Address.Thread
		}
		err := b.inChat(ctx, method, a.Address.To, given, &page)
		messages := []object{}
		for _, each := range page.Messages {
			if !threadsOnly || each.ReplyCount > 0 {
				messages = append(messages, each.brief())
			}
		}
		return wire.Given(object{"messages": messages, "pageToken": page.Metadata.Next}), err
	}
}

// createThread posts the name: under a message, or as the one that replies will hang from.
func (b *bot) createThread(ctx context.Context, a args) (any, error) {
	id, err := b.Send(ctx, channel.Part{Address: channel.Address{To: a.Address.To, Thread: a.MessageID}, Text: a.ThreadName, Plain: true})
	return object{"threadId": cmp.Or(a.MessageID, id)}, err
}

func (b *bot) pins(ctx context.Context, a args) (any, error) {
	var reply struct{ Items []struct{ Message post } }
	err := b.inChat(ctx, "pins.list", a.Address.To, object{}, &reply)
	pinned := []object{}
	for _, item := range reply.Items {
		pinned = append(pinned, item.Message.brief())
	}
	return pinned, err
}

func (b *bot) search(ctx context.Context, a args) (any, error) {
	var reply object
	_, err := b.callAs(ctx, b.userToken, "search.messages", object{"query": a.Query, "count": wire.Limit(a, 100)}, &reply)
	return object{"total": wire.At(reply, "messages.total"), "messages": wire.Pick(wire.At(reply, "messages.matches"), "ts user text channel.id channel.name")}, err
}

func (b *bot) download(ctx context.Context, a args) (any, error) {
	found, err := b.fetch(ctx, a.FileID, message.MaxDownload)
	return &found, err
}

func (b *bot) reactions(ctx context.Context, a args) ([]reaction, error) {
	var reply struct{ Message post }
	err := b.inChat(ctx, "reactions.get", a.Address.To, object{"timestamp": a.MessageID, "full": true}, &reply)
	return append([]reaction{}, reply.Message.Reactions...), err
}

// react adds or removes one of the bot's reactions or, given no emoji, removes them all.
func (b *bot) react(ctx context.Context, a args) (any, error) {
	change := func(method, name string) error {
		_, err := b.method(method, func(args) object { return object{"timestamp": a.MessageID, "name": name} }, "already_reacted", "no_reaction")(ctx, a)
		return err
	}
	switch name, err := wire.EmojiName(a.Emoji, func(e wire.Emoji) string { return e.Slack }); {
	case err != nil:
		return nil, err
	case name != "" && a.Remove:
		return nil, change("reactions.remove", name)
	case name != "":
		return nil, change("reactions.add", name)
	}
	var me identity
	all, err := b.reactions(ctx, a)
	err = cmp.Or(err, b.call(ctx, "auth.test", nil, &me))
	for _, each := range all {
		if err == nil && slices.Contains(each.Users, me.ID) {
			err = change("reactions.remove", each.Name)
		}
	}
	return nil, err
}

func (b *bot) emoji(ctx context.Context, a args) (any, error) {
	var reply struct{ Emoji map[string]string }
	err := b.call(ctx, "emoji.list", nil, &reply)
	return object{"custom": slices.DeleteFunc(slices.Sorted(maps.Keys(reply.Emoji)), func(name string) bool { return !strings.Contains(name, a.Query) })}, err
}

func (b *bot) scopes(ctx context.Context, _ args) (any, error) {
	header, err := b.callAs(ctx, b.token, "auth.test", nil, nil)
	return object{"scopes": header.Get("X-OAuth-Scopes")}, err
}

// membership adds to or takes from a user group, which Slack sets only as a whole.
func (b *bot) membership(member bool) wire.Run {
	return func(ctx context.Context, a args) (any, error) {
		var group struct{ Users []string }
		if err := b.call(ctx, "usergroups.users.list", object{"usergroup": a.RoleID}, &group); err != nil {
			return nil, wire.Preparing(err)
		}
		users := slices.DeleteFunc(group.Users, func(id string) bool { return id == userOf(a) })
		if member {
			users = append(users, userOf(a))
		}
		return nil, b.call(ctx, "usergroups.users.update", object{"usergroup": a.RoleID, "users": strings.Join(users, ",")}, nil)
	}
}

func (b *bot) setPresence(ctx context.Context, a args) (any, error) {
	presence := map[string]string{"online": "auto", "auto": "auto", "away": "away", "idle": "away", "invisible": "away"}[a.Status]
	if presence == "" {
		return nil, errors.New("status is online or away")
	}
	return nil, b.call(ctx, "users.setPresence", object{"presence": presence}, nil)
}
