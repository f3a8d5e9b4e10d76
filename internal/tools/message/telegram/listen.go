package telegram

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf16"

	"github.com/chela/chela/channel"
	"github.com/chela/chela/internal/rest"
)

// pollTime is how long Telegram may hold a request for updates.
const pollTime = 45 * time.Second

type update struct {
	ID      int64 `json:"update_id"`
	Message *post
	Press   *struct {
		ID, Data string
		From     user
		Message  *post
	} `json:"callback_query"`
}

type user struct {
	ID        int64
	IsBot     bool   `json:"is_bot"`
	FirstName string `json:"first_name"`
	Username  string
}

type chat struct {
	ID          int64
	Type, Title string
}

// post is Telegram's Message.
type post struct {
	ID              int64 `json:"message_id"`
	ThreadID        int64 `json:"message_thread_id"`
	InTopic         bool  `json:"is_topic_message"`
	From            user
	SenderChat      *chat `json:"sender_chat"`
	Chat            chat
	Text, Caption   string
	Entities        []entity
	CaptionEntities []entity  `json:"caption_entities"`
	ReplyTo         *post     `json:"reply_to_message"`
	Forwarded       *struct{} `json:"forward_origin"`
	ViaBot          *struct{} `json:"via_bot"`

	Photo                         []file
	Document, Audio, Voice, Video *file
	VideoNote                     *file `json:"video_note"`
	Sticker                       *struct {
		file
		Emoji   string
		SetName string `json:"set_name"`
	}
	Location *struct{ Latitude, Longitude float64 }
}

type entity struct {
	Type           string
	Offset, Length int
	User           user
}

type file struct {
	ID       string `json:"file_id"`
	Name     string `json:"file_name"`
	MIMEType string `json:"mime_type"`
}

func (b *bot) Listen(ctx context.Context, inbox channel.Inbox) error {
	var me user
	if err := b.call(ctx, "getMe", nil, &me); err != nil {
		return err
	}
	// Asking from an offset acknowledges all before it, so it moves only past what the inbox has stored.
	asking := params{"timeout": 0, "allowed_updates": []string{"message", "callback_query"}}
	for {
		var updates []update
		if err := b.call(ctx, "getUpdates", asking, &updates); err != nil {
			return err
		}
		inbox.Connected()
		for _, each := range updates {
			if err := b.deliver(ctx, each, me, inbox); err != nil {
				return err
			}
			asking["offset"] = each.ID + 1
		}
		asking["timeout"] = int(pollTime / time.Second)
	}
}

func (b *bot) deliver(ctx context.Context, u update, me user, inbox channel.Inbox) error {
	if press := u.Press; press != nil && press.Message != nil {
		pressed := press.Message.place()
		pressed.ID, pressed.Synthetic, pressed.Mentioned = "press-"+press.ID, true, true
		pressed.SenderID, pressed.SenderName, pressed.Text = strconv.FormatInt(press.From.ID, 10), press.From.FirstName, press.Data
		if err := inbox.Receive(pressed); err != nil {
			return err
		}
		_ = b.call(ctx, "answerCallbackQuery", params{"callback_query_id": press.ID}, nil) // it only stops the button's spinner
	}
	if u.Message == nil || u.Message.From.IsBot && u.Message.SenderChat == nil {
		return nil
	}
	if incoming := u.Message.incoming(me); incoming.Text+incoming.Quoted != "" || len(incoming.Attachments) > 0 {
		return inbox.Receive(incoming)
	}
	return nil
}

func (p *post) place() channel.Incoming {
	in := channel.Incoming{Address: channel.Address{To: strconv.FormatInt(p.Chat.ID, 10)}, Group: p.Chat.Type != "private"}
	if p.InTopic {
		in.Thread = strconv.FormatInt(p.ThreadID, 10)
	}
	return in
}

func (p *post) incoming(me user) channel.Incoming {
	in := p.place()
	in.Series = strconv.FormatInt(me.ID, 10) // with another bot's token, a direct chat's ids start again
	in.ID, in.SenderID, in.SenderName = strconv.FormatInt(p.ID, 10), strconv.FormatInt(p.From.ID, 10), p.From.FirstName
	if p.SenderChat != nil { // From is then a stand-in that all such posts share
		in.SenderID, in.SenderName = strconv.FormatInt(p.SenderChat.ID, 10), p.SenderChat.Title
	}
	in.Text, in.Mentioned = p.withoutMention(me)
	in.Attachments = p.attachments()
	if p.Sticker != nil {
		in.Text = fmt.Sprintf("[sticker %s, stickerId %s, stickerName %s]", p.Sticker.Emoji, p.Sticker.ID, p.Sticker.SetName)
	}
	if p.Location != nil {
		in.Text = fmt.Sprintf("[location %v, %v]", p.Location.Latitude, p.Location.Longitude)
	}
	// In a topic, a message that answers none is given as a reply to the topic's first.
	switch answered := p.ReplyTo; {
	case p.Forwarded != nil, p.ViaBot != nil:
		in.Text, in.Quoted = "", cmp.Or(in.Text, "(a forwarded file)")
	case answered == nil, p.InTopic && answered.ID == p.ThreadID:
	case answered.From.ID == me.ID:
		in.Mentioned = true
	case answered.From.ID == p.From.ID && answered.Forwarded == nil && answered.ViaBot == nil && answered.SenderChat == nil:
		in.Text += "\n[In reply to their own message: " + answered.Text + answered.Caption + "]"
		in.Attachments = append(in.Attachments, answered.attachments()...)
	default:
		in.Quoted, in.Attachments = cmp.Or(answered.Text, answered.Caption, "(a file)"), append(in.Attachments, answered.attachments()...)
	}
	return in
}

// withoutMention returns the text less the bot's @name, and whether it names the bot. Offsets count UTF-16 units.
func (p *post) withoutMention(me user) (text string, mentioned bool) {
	units, name := utf16.Encode([]rune(p.Text+p.Caption)), "@"+strings.ToLower(me.Username)
	for _, e := range slices.Backward(slices.Concat(p.Entities, p.CaptionEntities)) {
		end := e.Offset + e.Length
		if e.Offset < 0 || e.Length < 0 || end > len(units) {
			continue
		}
		word := strings.ToLower(string(utf16.Decode(units[e.Offset:end])))
		if (e.Type == "mention" || e.Type == "bot_command") && strings.HasSuffix(word, name) {
			units, mentioned = slices.Delete(units, end-len(name), end), true
		}
		mentioned = mentioned || e.Type == "text_mention" && e.User.ID == me.ID
	}
	text = strings.TrimSpace(string(utf16.Decode(units)))
	if text == "" && mentioned {
		text = name
	}
	return text, mentioned
}

func (p *post) attachments() (all []channel.Attachment) {
	if len(p.Photo) > 0 { // its sizes, the largest last
		all = append(all, channel.Attachment{Ref: p.Photo[len(p.Photo)-1].ID, Name: "photo.jpg", MIMEType: "image/jpeg"})
	}
	if p.Voice != nil {
		all = append(all, channel.Attachment{Ref: p.Voice.ID, Name: "voice.ogg", MIMEType: cmp.Or(p.Voice.MIMEType, "audio/ogg"), Voice: true})
	}
	for _, each := range []*file{p.Document, p.Audio, p.Video, p.VideoNote} {
		if each != nil {
			all = append(all, channel.Attachment{Ref: each.ID, Name: each.Name, MIMEType: each.MIMEType})
		}
	}
	return all
}

func (b *bot) Download(ctx context.Context, attachment channel.Attachment, limit int64) ([]byte, error) {
	var found struct {
		Path string `json:"file_path"`
	}
	if err := b.call(ctx, "getFile", params{"file_id": attachment.Ref}, &found); err != nil {
		return nil, err
	}
	reply, err := b.http.Bytes(ctx, rest.Request{URL: b.root + "/file/bot" + b.token + "/" + found.Path, MaxBytes: limit, Timeout: 2 * time.Minute, Retries: 2})
	return reply.Body, err
}
