// Package channel is the contract between chela and a chat service.
//
// A channel speaks its service's protocol and nothing more. chela splits text,
// queues, paces and retries sends, drops repeated messages, decides who may talk
// to the bot, and reconnects.
package channel

import (
	"context"
	"time"

	"github.com/chela/chela/channel/markdown"
)

// Channel is one account on a chat service. It must be safe for concurrent use, and
// making one must not connect. It may also be a Typist, a Downloader and an io.Closer.
type Channel interface {
	// Describe says what the service can do. The answer never changes.
	Describe() Description
	// Resolve checks a target's spelling, without asking the service. Two spellings of
	// one chat must give one To, which is also the To of that chat's incoming messages.
	Resolve(target string) (Address, error)
	// Send makes one attempt at one message and returns its id, if the service gives ids.
	// It must work whether or not Listen is running. See Error for how to fail.
	Send(ctx context.Context, part Part) (id string, err error)
	// Listen hands messages to the inbox until the context ends or the connection
	// breaks. chela then calls it again after a pause, a long one if the error is Refused.
	Listen(ctx context.Context, inbox Inbox) error
	// Check tries the credentials and returns the bot's name.
	Check(ctx context.Context) (name string, err error)
}

// Typist is a Channel that can show that the bot is writing.
type Typist interface {
	// Typing shows it in answer to a message until the context ends, and then returns.
	Typing(ctx context.Context, answering Incoming)
}

// Downloader is a Channel whose messages carry files.
type Downloader interface {
	// Download returns an attachment's content, or refuses one of more than limit bytes.
	Download(ctx context.Context, attachment Attachment, limit int64) ([]byte, error)
}

// Description is what a service can do, and its limits.
type Description struct {
	// Format is how text is written, and how much fits in one message.
	Format markdown.Format
	// Targets tells a model how to name a chat, in a few words.
	Targets string
	// MaxFile is the largest file that can be sent, in bytes. Zero means that there are no files.
	MaxFile int64
	// MaxCaption is how much text may ride on a file, in Format's unit. Longer text goes first, alone.
	MaxCaption int
	// Buttons says that a Part may have buttons. Otherwise they are written as text.
	Buttons bool
	// RepliesThread says that a reply goes in the thread under the message that it answers, so every part must follow it there.
	RepliesThread bool
	// KeyLife is how long the service ignores a repeat of a Part's Key. Zero means that it has no such key.
	KeyLife time.Duration
	// AccountRate limits all sends together.
	AccountRate Rate
	// ChatRate, if set, limits the sends to one chat.
	ChatRate func(to string) Rate
	// Actions are what the channel can do, by the message tool's names. chela itself
	// adds send, reply and broadcast, with MaxFile sendAttachment and upload-file, and with delete unsend.
	Actions map[string]Action
}

// Rate allows Burst sends at once, and then one in each Every. The zero Rate is no limit.
type Rate struct {
	Every time.Duration
	Burst int
}

// Address is a chat, and perhaps a thread in it.
type Address struct {
	To     string `json:"to"`
	Thread string `json:"thread,omitempty"`
}

// Part is one message as the service sees it: text, a file with or without text, a poll or a sticker.
type Part struct {
	Address
	// Key is the same in each attempt at this part: at most 25 letters and digits.
	Key string `json:"-"`
	// Text is within the limit, and in the channel's markup unless Plain is set.
	Text string `json:"-"`
	// Plain says that Text has no markup and nothing in it is escaped, since the service refused the markup.
	Plain bool `json:"-"`

	ReplyTo string `json:"replyTo,omitempty"`
	// Quote is the passage of that message which is answered.
	Quote   string `json:"quote,omitempty"`
	Silent  bool   `json:"silent,omitempty"`
	Effect  string `json:"effect,omitempty"`
	File    *File  `json:"file,omitempty"`
	Poll    *Poll  `json:"poll,omitempty"`
	Sticker string `json:"sticker,omitempty"`
	// Buttons are rows of buttons under the text.
	Buttons [][]Button `json:"buttons,omitempty"`
}

// File is a file's content, and how to show it.
type File struct {
	Name     string `json:"name"`
	MIMEType string `json:"mimeType"`
	Data     []byte `json:"-"`
	// Voice asks for a voice note, Document for a plain file, and Animation for a looping video.
	Voice     bool `json:"voice,omitempty"`
	Document  bool `json:"document,omitempty"`
	Animation bool `json:"animation,omitempty"`
}

// Poll is a question with answers to choose from.
type Poll struct {
	Question string   `json:"question"`
	Options  []string `json:"options"`
	Multiple bool     `json:"multiple,omitempty"`
	// Public asks that votes show who cast them.
	Public bool `json:"public,omitempty"`
	// Duration is how long it stays open. Zero is the service's default.
	Duration time.Duration `json:"duration,omitempty"`
}

// Button opens its URL or, without one, comes back as an Incoming whose Text is its Value.
type Button struct {
	Label string `json:"label"`
	Value string `json:"value,omitempty"`
	URL   string `json:"url,omitempty"`
	Style string `json:"style,omitempty" enum:"primary,secondary,success,danger" arg:"hidden"`
}

// Inbox takes what a listening channel hears.
type Inbox interface {
	// Connected says that the service has accepted the connection.
	Connected()
	// Receive stores a message and returns at once. Acknowledge the message to the
	// service only if it returns nil. A repeat is harmless. Leave out the bot's own messages.
	Receive(Incoming) error
}

// Bookmarker is an Inbox that remembers where it stopped, for a service that does not keep undelivered messages.
type Bookmarker interface {
	// Bookmarks returns one for each of the chats that were heard from last, up to a limit.
	Bookmarks(limit int) ([]Bookmark, error)
}

// Bookmark names the last message that was taken from a chat.
type Bookmark struct{ To, ID string }

// Incoming is a message that someone wrote, or a button that they pressed.
type Incoming struct {
	Address
	// ID is the same each time that the service delivers this message, and unique in its chat.
	ID string `json:"id"`
	// Series names what ID counts within, if that can change for one chat, as when each bot numbers its own messages.
	Series string `json:"series,omitempty"`
	// Synthetic says that ID names no message that could be replied to, as with a button.
	Synthetic bool `json:"synthetic,omitempty"`
	// Group says that the chat is not a direct one.
	Group bool `json:"group,omitempty"`
	// GroupKeys name the entries of the groups setting that may apply, the most exact first. Default: To, then "*".
	GroupKeys []string `json:"groupKeys,omitempty"`
	// Mentioned says that it names the bot or answers one of the bot's messages.
	Mentioned bool `json:"mentioned,omitempty"`
	// SenderID is an id that nobody else can take. SenderName is only shown.
	SenderID   string `json:"senderId"`
	SenderName string `json:"senderName,omitempty"`
	// Text is without the mention of the bot.
	Text string `json:"text,omitempty"`
	// Quoted is someone else's text that came along, as a forward or as the message that is answered.
	Quoted      string       `json:"quoted,omitempty"`
	Attachments []Attachment `json:"attachments,omitempty"`
}

// Attachment is a file that is still on the service. It is fetched only once its sender has been let in.
type Attachment struct {
	// Ref is whatever Download needs.
	Ref      string `json:"ref"`
	Name     string `json:"name,omitempty"`
	MIMEType string `json:"mimeType,omitempty"`
	Voice    bool   `json:"voice,omitempty"`
}
