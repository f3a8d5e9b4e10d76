package telegram

import (
	"cmp"
	"context"
	"errors"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/chela/chela/channel"
	"github.com/chela/chela/internal/tools/message"
	"github.com/chela/chela/internal/tools/message/wire"
)

type (
	args = channel.Args
	run  = wire.Run
)

func (b *bot) actions() map[string]channel.Action {
	act, off := wire.Action, wire.Off
	none := func(args) params { return params{} }
	ofMessage := func(a args) params {
		return params{"message_id": number(a.MessageID), "disable_notification": a.Silent}
	}
	ofUser := func(a args) params { return params{"user_id": number(a.UserID)} }
	topic := b.method("createForumTopic", func(a args) params { return params{"name": cmp.Or(a.Name, a.ThreadName)} })
	kick := act("", "target userId", "", b.kick)
	return map[string]channel.Action{
		"send":           act("sendMessage", "", "threadId silent", nil),
		"thread-reply":   act("sendMessage", "target threadId", "message", nil),
		"sendWithEffect": act("sendMessage", "target effectId", "message", nil),
		"poll":           act("", "target pollQuestion pollOption", "pollMulti pollPublic pollDurationSeconds", nil),
		"sticker":        off(act("", "target stickerId", "", nil)),
		"sticker-search": off(act("sticker", "stickerName", "query", b.stickers)),
		"sticker-upload": off(act("sticker", "userId stickerName media emoji", "", b.addSticker("regular"))),
		"emoji-upload":   off(act("sticker", "userId stickerName media emoji", "", b.addSticker("custom_emoji"))),
		"emoji-list":     act("reactions", "target", "", b.chatFacts("available_reactions")),
		"download-file":  act("", "fileId", "", b.download),

		"react":     act("reactions", "target messageId", "emoji remove", b.method("setMessageReaction", reaction)),
		"edit":      act("editMessage", "target messageId message", "", b.edit),
		"delete":    act("deleteMessage", "target messageId", "", b.method("deleteMessage", ofMessage)),
		"pin":       act("pins", "target messageId", "silent", b.method("pinChatMessage", ofMessage)),
		"unpin":     act("pins", "target messageId", "", b.method("unpinChatMessage", ofMessage)),
		"list-pins": act("pins", "target", "", b.chatFacts("pinned_message")),

		"topic-create":  act("createForumTopic", "target name", "", topic),
		"thread-create": act("createForumTopic", "target threadName", "", topic),
		"topic-edit": act("editForumTopic", "target threadId name", "", b.method("editForumTopic", func(a args) params {
			return params{"message_thread_id": number(a.ThreadID), "name": a.Name}
		})),

		"member-info":  act("", "target userId", "", b.method("getChatMember", ofUser)),
		"role-info":    act("", "target", "", b.method("getChatAdministrators", none)),
		"channel-info": act("", "target", "", b.chatFacts("id", "type", "title", "username", "first_name", "description", "is_forum", "permissions")),
		"permissions": act("", "target", "", b.method("getChatMember", func(args) params {
			own, _, _ := strings.Cut(b.token, ":")
			return params{"user_id": number(own)}
		})),

		"renameGroup":  act("", "target name", "", b.editChat),
		"channel-edit": act("", "target", "name topic", b.editChat),
		"setGroupIcon": act("", "target media", "", b.method("setChatPhoto", func(a args) params { return params{"photo": a.File} })),
		"leaveGroup":   act("", "target", "", b.method("leaveChat", none)),
		"set-profile":  act("", "", "name desc", b.setProfile),

		"kick":              kick,
		"removeParticipant": kick,
		"ban":               act("", "target userId", "until durationMin", b.restrict("banChatMember", nil)),
		"timeout":           act("", "target userId", "until durationMin", b.restrict("restrictChatMember", params{"can_send_messages": false})),
		"role-add":          act("roles", "target userId roleId", "", b.promote(true)),
		"role-remove":       act("roles", "target userId roleId", "", b.promote(false)),
	}
}

// method makes an action of one call about the target chat.
func (b *bot) method(name string, with func(args) params) run {
	return func(ctx context.Context, a args) (any, error) { return b.inChat(ctx, name, a, with(a)) }
}

func (b *bot) inChat(ctx context.Context, method string, a args, given params) (result any, err error) {
	given["chat_id"] = number(a.Address.To)
	if err := b.call(ctx, method, given, &result); err != nil || result == true {
		return nil, err
	}
	return result, nil
}

// chatFacts makes an action that returns some of what getChat tells.
func (b *bot) chatFacts(keys ...string) run {
	return func(ctx context.Context, a args) (any, error) {
		var all map[string]any
		err := b.call(ctx, "getChat", params{"chat_id": number(a.Address.To)}, &all)
		facts := map[string]any{}
		for _, key := range keys {
			if all[key] != nil {
				facts[key] = all[key]
			}
		}
		if keys[0] == "available_reactions" && len(facts) == 0 {
			return "all standard reactions are allowed", err
		}
		return facts, err
	}
}

// reaction sets the bot's one reaction, or clears it.
func reaction(a args) params {
	reactions := []params{}
	if a.Emoji != "" && !a.Remove { // Telegram lists its emoji without variation selectors
		reactions = append(reactions, params{"type": "emoji", "emoji": strings.ReplaceAll(a.Emoji, "\uFE0F", "")})
	}
	return params{"message_id": number(a.MessageID), "reaction": reactions}
}

func (b *bot) edit(ctx context.Context, a args) (any, error) {
	id, mode := number(a.MessageID), parseMode(a.Plain)
	_, err := b.inChat(ctx, "editMessageText", a, params{"message_id": id, "text": a.Text, "parse_mode": mode, "link_preview_options": b.previews()})
	if says(err, "no text in the message") {
		_, err = b.inChat(ctx, "editMessageCaption", a, params{"message_id": id, "caption": a.Text, "parse_mode": mode})
	}
	if says(err, "message is not modified") {
		return nil, nil
	}
	return nil, err
}

func (b *bot) editChat(ctx context.Context, a args) (_ any, err error) {
	if a.Name == "" && a.Topic == "" {
		return nil, errors.New("give a name or a topic")
	}
	if a.Name != "" {
		_, err = b.inChat(ctx, "setChatTitle", a, params{"title": a.Name})
	}
	if a.Topic != "" && err == nil {
		_, err = b.inChat(ctx, "setChatDescription", a, params{"description": a.Topic})
	}
	return nil, err
}

func (b *bot) setProfile(ctx context.Context, a args) (_ any, err error) {
	if a.Name == "" && a.Desc == "" {
		return nil, errors.New("give a name or a desc")
	}
	if a.Name != "" {
		err = b.call(ctx, "setMyName", params{"name": a.Name}, nil)
	}
	if a.Desc != "" && err == nil {
		err = b.call(ctx, "setMyDescription", params{"description": a.Desc}, nil)
	}
	return nil, err
}

// kick removes a member who is free to come back. In a supergroup that is done by lifting a ban that is not there.
func (b *bot) kick(ctx context.Context, a args) (any, error) {
	member := params{"user_id": number(a.UserID)}
	_, err := b.inChat(ctx, "unbanChatMember", a, member)
	if says(err, "available for supergroup") { // a basic group keeps no bans
		return b.inChat(ctx, "banChatMember", a, member)
	}
	return nil, err
}

// restrict makes a ban or, with permissions, a timeout.
func (b *bot) restrict(method string, permissions any) run {
	return func(ctx context.Context, a args) (_ any, err error) {
		until, err := wire.Until(a)
		if err != nil {
			return nil, err
		}
		given := params{"user_id": number(a.UserID), "permissions": permissions}
		if permissions != nil || a.Until != "" || a.DurationMin != 0 {
			// Telegram takes a time outside these bounds to mean for ever.
			if length := time.Until(until); length < 40*time.Second || length > 365*24*time.Hour {
				return nil, errors.New("give durationMin or until, between a minute and a year from now")
			}
			given["until_date"] = until.Unix()
		}
		return b.inChat(ctx, method, a, given)
	}
}

// promote gives or takes the one role that Telegram has.
func (b *bot) promote(admin bool) run {
	return func(ctx context.Context, a args) (any, error) {
		if a.RoleID != "admin" {
			return nil, errors.New(`the only roleId is "admin"`)
		}
		return b.inChat(ctx, "promoteChatMember", a, params{
			"user_id": number(a.UserID), "can_manage_chat": admin, "can_delete_messages": admin, "can_restrict_members": admin,
			"can_invite_users": admin, "can_pin_messages": admin,
		})
	}
}

// stickers lists a set's stickers, or those for the emoji in the query. Bots cannot search across sets.
func (b *bot) stickers(ctx context.Context, a args) (any, error) {
	type sticker struct {
		ID    string `json:"file_id"`
		Emoji string `json:"emoji"`
	}
	var set struct{ Stickers []sticker }
	err := b.call(ctx, "getStickerSet", params{"name": a.StickerName}, &set)
	return slices.DeleteFunc(set.Stickers, func(s sticker) bool { return a.Query != "" && !strings.Contains(a.Query, s.Emoji) }), err
}

// addSticker adds to a user's set, making the set if there is none.
func (b *bot) addSticker(kind string) run {
	return func(ctx context.Context, a args) (any, error) {
		format := cmp.Or(map[string]string{".tgs": "animated", ".webm": "video"}[path.Ext(a.File.Name)], "static")
		sticker := params{"sticker": "attach://upload", "format": format, "emoji_list": []string{a.Emoji}}
		err := b.call(ctx, "addStickerToSet", params{"user_id": number(a.UserID), "name": a.StickerName, "sticker": sticker, "upload": a.File}, nil)
		if says(err, "STICKERSET_INVALID") {
			err = b.call(ctx, "createNewStickerSet", params{
				"user_id": number(a.UserID), "name": a.StickerName, "title": a.StickerName, "sticker_type": kind, "stickers": []params{sticker}, "upload": a.File,
			}, nil)
		}
		return nil, err
	}
}

func (b *bot) download(ctx context.Context, a args) (any, error) {
	data, err := b.Download(ctx, channel.Attachment{Ref: a.FileID}, message.MaxDownload)
	return &channel.File{Data: data}, err
}
