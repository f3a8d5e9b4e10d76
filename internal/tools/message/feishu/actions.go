package feishu

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/chela/chela/channel"
	"github.com/chela/chela/internal/tools/message/wire"
)

func (b *bot) actions() map[string]channel.Action {
	act, on := wire.Action, b.onMessage
	kick := act("", "target userId", "", b.members("DELETE"))
	return map[string]channel.Action{
		"send":         act("", "", "threadId", nil),
		"thread-reply": act("", "target threadId", "message", nil),
		"sticker":      act("", "target stickerId", "", nil),

		"react":         act("reactions", "target messageId", "emoji remove", on(b.react)),
		"reactions":     act("reactions", "target messageId", "", on(func(ctx context.Context, a args) (any, error) { return b.reactions(ctx, a.MessageID) })),
		"emoji-list":    act("reactions", "", "", commonEmoji),
		"read":          act("", "target", "messageId threadId limit pageToken", b.read),
		"thread-list":   act("", "target", "limit pageToken", b.threads),
		"thread-create": act("", "target threadName", "messageId", b.createThread),
		"download-file": act("", "target messageId", "fileId", on(b.download)),
		"edit":          act("", "target messageId message", "", on(b.edit)),
		"delete":        act("", "target messageId", "", on(b.remove("/im/v1/messages/%s"))),
		"unpin":         act("pins", "target messageId", "", on(b.remove("/im/v1/pins/%s"))),
		"pin": act("pins", "target messageId", "", on(func(ctx context.Context, a args) (any, error) {
			return nil, b.call(ctx, "POST /im/v1/pins", object{"message_id": a.MessageID}, nil)
		})),
		"list-pins": act("pins", "target", "pageToken", b.pins),

		"member-info":  act("", "", "userId target pageToken", b.memberInfo),
		"role-info":    act("", "target", "", b.chatFacts("owner_id user_manager_id_list bot_manager_id_list")),
		"permissions":  act("", "target", "", b.chatFacts("add_member_permission share_card_permission at_all_permission edit_permission moderation_permission membership_approval")),
		"channel-info": act("", "target", "", b.chatFacts("name description chat_mode chat_type external owner_id user_count bot_count")),
		"channel-list": act("", "", "query limit pageToken", b.chats),
		"event-list":   act("events", "", "pageToken", b.events),
		"event-create": act("events", "target eventName startTime", "endTime desc location", b.createEvent),

		"channel-create": act("", "name", "topic userId", b.createChat),
		"channel-edit":   act("", "target", "name topic", b.editChat),
		"renameGroup":    act("", "target name", "", b.editChat),
		"setGroupIcon":   act("", "target media", "", b.setIcon),
		"channel-delete": act("", "target", "", func(ctx context.Context, a args) (any, error) {
			return nil, b.inChat(ctx, a, "DELETE /im/v1/chats/%s", nil, nil)
		}),
		"addParticipant": act("", "target userId", "", b.members("POST")),
		"leaveGroup": act("", "target", "", func(ctx context.Context, a args) (any, error) {
			a.UserID = b.appID
			return b.members("DELETE")(ctx, a)
		}),

		"kick":              kick,
		"removeParticipant": kick,
		"ban":               act("", "target userId", "", b.ban),
		"role-add":          act("roles", "target userId roleId", "", b.managers("add")),
		"role-remove":       act("roles", "target userId roleId", "", b.managers("delete")),
	}
}

// chatID returns the chat_id of a target.
func (b *bot) chatID(to string) (string, error) {
	if id := cmp.Or(b.direct.Get(to), to); idType(id) == "chat_id" {
		return id, nil
	}
	return "", errors.New("give a chat's id (oc_…): a user's chat is known only once a message has passed through it")
}

// inChat makes a request whose route has a %s for the target chat.
func (b *bot) inChat(ctx context.Context, a args, route string, body object, data any) error {
	id, err := b.chatID(a.Address.To)
	if err != nil {
		return err
	}
	return b.call(ctx, strings.Replace(route, "%s", wire.Path("%s", id), 1), body, data)
}

// userOf returns the user that a call names, and the kind of that id.
func (b *bot) userOf(a args) (id, kind string) {
	if id = strings.TrimPrefix(cmp.Or(a.UserID, a.UnionID), "user:"); id == b.appID {
		return id, "app_id"
	}
	return id, cmp.Or(a.MemberIDType, idType(id), "user_id")
}

// page is a page of any of Feishu's lists.
type page[T any] struct {
	Items []T
	More  bool   `json:"has_more"`
	Token string `json:"page_token"`
}

// as shows the items under a name, with the way to the next page if there is one.
func (p page[T]) as(name string, items any) object {
	if p.More {
		return object{name: items, "pageToken": p.Token}
	}
	return object{name: items}
}

func (b *bot) chatFacts(names string) wire.Run {
	return func(ctx context.Context, a args) (chat any, err error) {
		var all object
		err = b.inChat(ctx, a, "GET /im/v1/chats/%s", nil, &all)
		return wire.Pick(all, names), err
	}
}

func (b *bot) chats(ctx context.Context, a args) (any, error) {
	var found page[any]
	route := "GET /im/v1/chats?"
	if a.Query != "" {
		route = "GET /im/v1/chats/search?"
	}
	err := b.call(ctx, route+wire.Query(object{"query": a.Query, "page_size": wire.Limit(a, 100), "page_token": a.PageToken}), nil, &found)
	return found.as("chats", wire.Pick(found.Items, "chat_id name description")), err
}

// memberInfo describes a user or, given none, lists a chat's members.
func (b *bot) memberInfo(ctx context.Context, a args) (any, error) {
	if id, kind := b.userOf(a); id != "" {
		var found object
		err := b.call(ctx, wire.Path("GET /contact/v3/users/%s?user_id_type=%s", id, kind), nil, &found)
		return wire.Pick(found["user"], "open_id name en_name nickname email job_title"), err
	}
	var members page[any]
	err := b.inChat(ctx, a, "GET /im/v1/chats/%s/members?"+wire.Query(object{"page_size": 100, "page_token": a.PageToken}), nil, &members)
	return members.as("members", wire.Pick(members.Items, "member_id name")), err
}

func (b *bot) createChat(ctx context.Context, a args) (any, error) {
	var made object
	body, query := object{"name": a.Name, "description": a.Topic}, ""
	if id, kind := b.userOf(a); id != "" {
		body["user_id_list"], query = []string{id}, "?"+wire.Query(object{"user_id_type": kind})
	}
	err := b.call(ctx, "POST /im/v1/chats"+query, wire.Given(body), &made)
	return wire.Pick(made, "chat_id name"), err
}

func (b *bot) editChat(ctx context.Context, a args) (any, error) {
	if a.Name == "" && a.Topic == "" {
		return nil, errors.New("give a name or a topic")
	}
	return nil, b.inChat(ctx, a, "PUT /im/v1/chats/%s", wire.Given(object{"name": a.Name, "description": a.Topic}), nil)
}

func (b *bot) setIcon(ctx context.Context, a args) (any, error) {
	image, err := b.uploadImage(ctx, "avatar", a.File)
	if err != nil {
		return nil, wire.Preparing(err)
	}
	return nil, b.inChat(ctx, a, "PUT /im/v1/chats/%s", object{"avatar": image["image_key"]}, nil)
}

// members adds or removes one. Feishu's code is 0 even for an id that it could do nothing with.
func (b *bot) members(method string) wire.Run {
	return func(ctx context.Context, a args) (any, error) {
		var skipped struct {
			Invalid []string `json:"invalid_id_list"`
			Missing []string `json:"not_existed_id_list"`
			Pending []string `json:"pending_approval_id_list"`
		}
		id, kind := b.userOf(a)
		err := b.inChat(ctx, a, method+" /im/v1/chats/%s/members?"+wire.Query(object{"member_id_type": kind}), object{"id_list": []string{id}}, &skipped)
		switch {
		case len(skipped.Invalid)+len(skipped.Missing) > 0:
			return nil, fmt.Errorf("Feishu could do nothing with the id %s", id)
		case len(skipped.Pending) > 0:
			return "an admin has yet to approve it", nil
		}
		return nil, err
	}
}

// ban is the nearest that Feishu has: there is no list of the banned, but an admin can be made to approve who joins.
func (b *bot) ban(ctx context.Context, a args) (any, error) {
	if _, err := b.members("DELETE")(ctx, a); err != nil {
		return nil, err
	}
	if err := b.inChat(ctx, a, "PUT /im/v1/chats/%s", object{"membership_approval": "approval_required"}, nil); err != nil {
		return nil, channel.Fail(channel.Refused, fmt.Errorf("they were removed, but may be able to come back: %w", err))
	}
	return "removed; from now on an admin must approve anyone who joins", nil
}

func (b *bot) managers(change string) wire.Run {
	return func(ctx context.Context, a args) (any, error) {
		if a.RoleID != "admin" {
			return nil, errors.New(`the only roleId is "admin"`)
		}
		id, kind := b.userOf(a)
		return nil, b.inChat(ctx, a, "POST /im/v1/chats/%s/managers/"+change+"_managers?"+wire.Query(object{"member_id_type": kind}), object{"manager_ids": []string{id}}, nil)
	}
}

// eventsPath returns where the events of the bot's own calendar are.
func (b *bot) eventsPath(ctx context.Context) (string, error) {
	var found struct {
		Calendars []struct {
			Calendar struct {
				ID string `json:"calendar_id"`
			}
		}
	}
	if err := b.call(ctx, "POST /calendar/v4/calendars/primary", object{}, &found); err != nil || len(found.Calendars) == 0 {
		return "", wire.Preparing(cmp.Or(err, errors.New("the bot has no calendar")))
	}
	return wire.Path("/calendar/v4/calendars/%s/events", found.Calendars[0].Calendar.ID), nil
}

func (b *bot) events(ctx context.Context, a args) (any, error) {
	path, err := b.eventsPath(ctx)
	if err != nil {
		return nil, err
	}
	var found page[any]
	err = b.call(ctx, "GET "+path+"?"+wire.Query(object{"anchor_time": time.Now().Unix(), "page_token": a.PageToken}), nil, &found)
	return found.as("events", wire.Pick(found.Items, "event_id summary description status start_time.timestamp end_time.timestamp location.name")), err
}

// createEvent puts an event in the bot's calendar, and invites the target.
func (b *bot) createEvent(ctx context.Context, a args) (any, error) {
	start, end, err := wire.Span(a)
	if err != nil {
		return nil, err
	}
	path, err := b.eventsPath(ctx)
	if err != nil {
		return nil, err
	}
	at := func(moment time.Time) object { return object{"timestamp": strconv.FormatInt(moment.Unix(), 10)} }
	body := object{"summary": a.EventName, "description": a.Desc, "start_time": at(start), "end_time": at(end)}
	if a.Location != "" {
		body["location"] = object{"name": a.Location}
	}
	var made object
	if err := b.call(ctx, "POST "+path, wire.Given(body), &made); err != nil {
		return nil, err
	}
	id, guest := wire.Text(wire.At(made, "event.event_id")), object{"type": "user", "user_id": a.Address.To}
	if idType(a.Address.To) == "chat_id" {
		guest = object{"type": "chat", "chat_id": a.Address.To}
	}
	result := object{"event_id": id}
	// As an error this could be tried again, and make a second event.
	if err := b.call(ctx, "POST "+path+wire.Path("/%s/attendees", id), object{"attendees": []object{guest}}, nil); err != nil {
		result["warning"] = "the event is there, but nobody may be invited: " + err.Error()
	}
	return result, nil
}
