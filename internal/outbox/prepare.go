package outbox

import (
	"cmp"
	"strings"

	"github.com/chela/chela/channel"
	"github.com/chela/chela/channel/markdown"
	"github.com/chela/chela/internal/text"
	"github.com/chela/chela/tool"
)

// MaxText is the most Markdown that one item may hold, in bytes.
const MaxText = 256 << 10

// Prepared is an item as it would be sent.
type Prepared struct {
	Channel, Account string
	channel.Address
	Parts []Part

	key, source string
}

// Part is one message, with its text in both forms.
type Part struct {
	channel.Part
	markdown.Chunk
}

// Target checks that something could be sent to a chat, and fills in the defaults as Item describes them.
func (o *Outbox) Target(channelName, account, to string) (Route, channel.Address, error) {
	route, err := o.Route(channelName, account)
	if err != nil {
		return route, channel.Address{}, err
	}
	if to = strings.TrimPrefix(strings.TrimSpace(cmp.Or(to, route.DefaultTo)), route.Channel+":"); to == "" {
		return route, channel.Address{}, tool.Errorf(tool.Invalid, "target is missing; on %s it is %s", route.Channel, route.Targets)
	}
	address, err := route.Sender.Resolve(to)
	if err != nil {
		err = tool.Errorf(tool.Invalid, "%q is not a target on %s: %w", text.Shorten(to, 80), route.Channel, err)
	}
	return route, address, err
}

// Prepare checks an item and splits it into parts. It stores and sends nothing.
func (o *Outbox) Prepare(item Item) (Prepared, error) {
	if item.Webhook != "" {
		return o.prepareWebhook(item)
	}
	route, address, err := o.Target(item.Channel, item.Account, item.To)
	if err == nil {
		err = check(item, route)
	}
	if err != nil {
		return Prepared{}, err
	}
	address.Thread = cmp.Or(item.Thread, address.Thread)
	if route.RepliesThread {
		address.Thread = cmp.Or(address.Thread, item.ReplyTo)
	}
	parts := split(item, markdown.Parse(o.Mask(item.Text+unpressable(item, route))), route.Description)
	if len(parts) == 0 {
		return Prepared{}, tool.Errorf(tool.Invalid, "there is nothing to send: give a message or media")
	}
	for i := range parts {
		parts[i].Address, parts[i].Silent = address, item.Silent
	}
	parts[0].ReplyTo, parts[0].Quote, parts[0].Effect = item.ReplyTo, item.Quote, item.Effect
	if route.Buttons {
		last := len(parts) - 1
		for route.MaxCaption == 0 && last > 0 && parts[last].Markup == "" { // where a file takes no text, it takes no buttons
			last--
		}
		parts[last].Buttons = item.Buttons
	}
	return Prepared{route.Channel, route.Account, address, parts, item.Key, item.Source}, nil
}

func check(item Item, route Route) error {
	if len(item.Text) > MaxText {
		return tool.Errorf(tool.TooLarge, "the text is %s, over the limit of %s; send it as a file", text.Size(int64(len(item.Text))), text.Size(MaxText))
	}
	for _, file := range item.Files {
		switch size := int64(len(file.Data)); {
		case route.MaxFile == 0:
			return tool.Errorf(tool.Invalid, "%s cannot carry files; send a link instead", route.Channel)
		case size == 0:
			return tool.Errorf(tool.Invalid, "%s is empty", file.Name)
		case size > route.MaxFile:
			return tool.Errorf(tool.TooLarge, "%s is %s, over %s's limit of %s", file.Name, text.Size(size), route.Channel, text.Size(route.MaxFile))
		}
	}
	return nil
}

// unpressable writes buttons as a list, for a channel that has none.
func unpressable(item Item, route Route) (list string) {
	if route.Buttons {
		return ""
	}
	for _, row := range item.Buttons {
		for _, button := range row {
			list += "\n- " + button.Label
			if value := cmp.Or(button.URL, button.Value); value != "" && value != button.Label {
				list += ": " + value
			}
		}
	}
	return list
}

func split(item Item, document markdown.Document, service channel.Description) (parts []Part) {
	var caption markdown.Chunk
	if len(item.Files) > 0 && service.MaxCaption > 0 {
		short := service.Format
		short.Limit = service.MaxCaption
		if chunks := document.Split(short); len(chunks) == 1 {
			caption, document = chunks[0], markdown.Document{}
		}
	}
	for _, chunk := range document.Split(service.Format) {
		parts = append(parts, Part{Chunk: chunk})
	}
	for _, file := range item.Files {
		parts, caption = append(parts, Part{channel.Part{File: &file}, caption}), markdown.Chunk{}
	}
	if item.Poll != nil {
		parts = append(parts, Part{Part: channel.Part{Poll: item.Poll}})
	}
	if item.Sticker != "" {
		parts = append(parts, Part{Part: channel.Part{Sticker: item.Sticker}})
	}
	return parts
}

// String says what the part holds, without markup.
func (p Part) String() string {
	switch {
	case p.File != nil:
		return strings.TrimSpace("[" + p.File.Name + ", " + p.File.MIMEType + ", " + text.Size(int64(len(p.File.Data))) + "] " + p.Chunk.Plain)
	case p.Poll != nil:
		return "[poll] " + p.Poll.Question + " " + strings.Join(p.Poll.Options, " / ")
	case p.Sticker != "":
		return "[sticker " + p.Sticker + "]"
	}
	return p.Chunk.Plain
}

func (p Prepared) preview() string { return text.Shorten(p.Parts[0].String(), 200) }
