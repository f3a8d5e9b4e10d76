package feishu

import (
	"cmp"
	"context"
	"errors"
	"path"
	"slices"
	"strings"

	"github.com/chela/chela/channel"
	"github.com/chela/chela/internal/tools/message"
	"github.com/chela/chela/internal/tools/message/wire"
)

// onMessage keeps an action to the messages of its target.
func (b *bot) onMessage(run wire.Run) wire.Run {
	return func(ctx context.Context, a args) (any, error) {
		if err := b.belongs(ctx, a.MessageID, a.Address.To); err != nil {
			return nil, err
		}
		return run(ctx, a)
	}
}

func (b *bot) remove(route string) wire.Run {
	return func(ctx context.Context, a args) (any, error) {
		return nil, b.call(ctx, wire.Path("DELETE "+route, a.MessageID), nil, nil)
	}
}

// keyOf returns the key of a file, from the Ref that resource gave it.
func keyOf(file channel.Attachment) string {
	key, _, _ := strings.Cut(path.Base(file.Ref), "?")
	return key
}

func (s stored) brief() object {
	words, attachments := s.read()
	var files []object
	for _, each := range attachments {
		files = append(files, wire.Given(object{"fileId": keyOf(each), "name": each.Name}))
	}
	return wire.Given(object{"id": s.ID, "from": s.Sender.ID, "timeMs": s.Time, "text": words, "threadId": s.thread(), "files": files})
}

// read returns one message, or the latest of a thread or a chat.
func (b *bot) read(ctx context.Context, a args) (any, error) {
	named := cmp.Or(a.MessageID, a.Address.Thread)
	if named == "" {
		return b.history(ctx, a, "", func(stored) bool { return true })
	}
	if err := b.belongs(ctx, named, a.Address.To); err != nil {
		return nil, err
	}
	found, err := b.message(ctx, named)
	if err != nil || a.MessageID != "" || found.ThreadID == "" {
		return found.brief(), err
	}
	return b.history(ctx, a, found.ThreadID, func(stored) bool { return true })
}

func (b *bot) threads(ctx context.Context, a args) (any, error) {
	a.Limit = cmp.Or(a.Limit, 50)
	return b.history(ctx, a, "", func(s stored) bool { return s.thread() == s.ID })
}

func (b *bot) history(ctx context.Context, a args, thread string, keep func(stored) bool) (_ any, err error) {
	query := object{
		"container_id_type": "thread", "container_id": thread, "sort_type": "ByCreateTimeDesc",
		"page_size": wire.Limit(a, 50), "page_token": a.PageToken, "card_msg_content_type": "user_card_content",
	}
	if thread == "" {
		query["container_id_type"] = "chat"
		if query["container_id"], err = b.chatID(a.Address.To); err != nil {
			return nil, err
		}
	}
	var found page[stored]
	err = b.call(ctx, "GET /im/v1/messages?"+wire.Query(query), nil, &found)
	messages := []object{}
	for _, each := range found.Items {
		if keep(each) {
			messages = append(messages, each.brief())
		}
	}
	return found.as("messages", messages), err
}

// createThread posts the name: in a thread under a message, or as the message that a thread will hang from.
func (b *bot) createThread(ctx context.Context, a args) (any, error) {
	id, err := b.Send(ctx, channel.Part{Address: channel.Address{To: a.Address.To, Thread: a.MessageID}, Text: a.ThreadName, Plain: true})
	return object{"threadId": cmp.Or(a.MessageID, id)}, err
}

func (b *bot) pins(ctx context.Context, a args) (any, error) {
	var found page[any]
	err := b.inChat(ctx, a, "GET /im/v1/pins?chat_id=%s&"+wire.Query(object{"page_size": 50, "page_token": a.PageToken}), nil, &found)
	return found.as("pins", wire.Pick(found.Items, "message_id operator_id create_time")), err
}

func (b *bot) download(ctx context.Context, a args) (any, error) {
	found, err := b.message(ctx, a.MessageID)
	_, files := found.read()
	for _, each := range files {
		if a.FileID == "" || a.FileID == keyOf(each) {
			data, err := b.Download(ctx, each, message.MaxDownload)
			return &channel.File{Name: each.Name, Data: data}, err
		}
	}
	return nil, cmp.Or(err, errors.New("the message has no such file"))
}

// edit keeps a message's type, since Feishu cannot make a card of a post.
func (b *bot) edit(ctx context.Context, a args) (any, error) {
	found, err := b.message(ctx, a.MessageID)
	switch {
	case err != nil:
		return nil, wire.Preparing(err)
	case found.Type == "interactive":
		return nil, b.call(ctx, wire.Path("PATCH /im/v1/messages/%s", a.MessageID), object{"content": wire.Text(card(channel.Part{Text: a.Text, Plain: a.Plain}))}, nil)
	case !a.Plain && formatted(a.Text):
		return nil, channel.Fail(channel.BadMarkup, errors.New("the message was sent without formatting"))
	}
	return nil, b.call(ctx, wire.Path("PUT /im/v1/messages/%s", a.MessageID), object{"msg_type": "post", "content": wire.Text(literal(a.Text, a.Plain))}, nil)
}

type reaction struct {
	ID       string `json:"reaction_id"`
	Operator struct {
		ID   string `json:"operator_id"`
		Type string `json:"operator_type"`
	} `json:"operator"`
	Emoji struct {
		Name string `json:"emoji_type"`
	} `json:"reaction_type"`
}

func (b *bot) reactions(ctx context.Context, messageID string) ([]reaction, error) {
	const mostPages = 20
	all, token := []reaction{}, ""
	for range mostPages {
		var found page[reaction]
		err := b.call(ctx, wire.Path("GET /im/v1/messages/%s/reactions?", messageID)+wire.Query(object{"page_size": 50, "page_token": token}), nil, &found)
		if all, token = append(all, found.Items...), found.Token; err != nil || !found.More {
			return all, err
		}
	}
	return all, nil
}

func (b *bot) addReaction(ctx context.Context, messageID, name string) (id string, err error) {
	var added reaction
	err = b.call(ctx, wire.Path("POST /im/v1/messages/%s/reactions", messageID), object{"reaction_type": object{"emoji_type": name}}, &added)
	return added.ID, err
}

func (b *bot) removeReaction(ctx context.Context, messageID, id string) error {
	return b.call(ctx, wire.Path("DELETE /im/v1/messages/%s/reactions/%s", messageID, id), nil, nil)
}

// react adds or removes one of the bot's reactions or, given no emoji, removes them all.
func (b *bot) react(ctx context.Context, a args) (any, error) {
	name, err := wire.EmojiName(a.Emoji, func(e wire.Emoji) string { return e.Feishu })
	if err != nil {
		return nil, err
	}
	if name != "" && !a.Remove {
		_, err = b.addReaction(ctx, a.MessageID, name)
		return nil, err
	}
	me, err := b.identity(ctx)
	if err != nil {
		return nil, err
	}
	all, err := b.reactions(ctx, a.MessageID)
	for _, each := range all {
		if err == nil && slices.Contains([]string{b.appID, me.ID}, each.Operator.ID) && (name == "" || name == each.Emoji.Name) {
			err = b.removeReaction(ctx, a.MessageID, each.ID)
		}
	}
	return nil, err
}

// commonEmoji stands in for a list that Feishu has only in its docs.
func commonEmoji(context.Context, args) (any, error) {
	names := object{}
	for _, emoji := range wire.CommonEmoji() {
		names[emoji.Character] = emoji.Feishu
	}
	return object{"common": names, "others": "any emoji_type in Feishu's docs"}, nil
}
