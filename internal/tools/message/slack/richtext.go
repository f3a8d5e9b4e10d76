package slack

import (
	"strings"

	"github.com/chela/chela/channel/markdown"
	"github.com/chela/chela/internal/tools/message/wire"
)

// Slack's mrkdwn has no way to write a literal * or _, and no bold inside a run of Chinese.
// Its rich text blocks have both, and nothing in their text is markup. So a chunk is written
// with tags such as <bold>, which Send turns into those blocks.

func unescape(text string) string {
	return strings.ReplaceAll(strings.ReplaceAll(strings.ReplaceAll(text, "&lt;", "<"), "&gt;", ">"), "&amp;", "&")
}

func wrap(mark markdown.Mark, inner string) string {
	tag := "preformatted"
	switch mark.Kind {
	case markdown.Bold:
		tag = "bold"
	case markdown.Heading:
		tag = "heading"
	case markdown.Italic:
		tag = "italic"
	case markdown.Strike:
		tag = "strike"
	case markdown.Code:
		tag = "code"
	case markdown.Quote:
		tag = "quote"
	case markdown.Link:
		return "<link " + wire.Escape(mark.URL) + ">" + inner + "</link>"
	}
	return "<" + tag + ">" + inner + "</" + tag + ">"
}

type paragraph struct {
	Type     string   `json:"type"`
	Elements []object `json:"elements"`
}

// richText returns a chunk's block, and its text without tags but still escaped, for notifications.
func richText(markup string) (block object, summary string) {
	var paragraphs []paragraph
	var plain strings.Builder
	open := map[string]string{} // the tags in force, with a link's URL
	for markup != "" {
		text, rest, _ := strings.Cut(markup, "<")
		plain.WriteString(text)
		paragraphs = addText(paragraphs, unescape(text), open)
		var tag string
		tag, markup, _ = strings.Cut(rest, ">")
		if name, closes := strings.CutPrefix(tag, "/"); closes {
			delete(open, name)
		} else {
			name, url, _ := strings.Cut(tag, " ")
			open[name] = unescape(url)
		}
	}
	return object{"type": "rich_text", "elements": paragraphs}, plain.String()
}

func addText(paragraphs []paragraph, text string, open map[string]string) []paragraph {
	in := func(tag string) bool {
		_, ok := open[tag]
		return ok
	}
	kind := "rich_text_section"
	if in("preformatted") {
		kind = "rich_text_preformatted"
	} else if in("quote") {
		kind = "rich_text_quote"
	}
	last := len(paragraphs) - 1
	fresh := last < 0 || paragraphs[last].Type != kind
	if fresh && last >= 0 && !in("preformatted") && text != "\n" {
		text = strings.TrimPrefix(text, "\n") // a new paragraph is on a new line already
	}
	if text == "" {
		return paragraphs
	}
	if fresh {
		paragraphs, last = append(paragraphs, paragraph{Type: kind}), last+1
	}
	element := object{"type": "text", "text": text}
	if in("link") {
		element["type"], element["url"] = "link", open["link"]
	}
	if style := wire.Given(object{"bold": in("bold") || in("heading"), "italic": in("italic"), "strike": in("strike"), "code": in("code")}); len(style) > 0 {
		element["style"] = style
	}
	paragraphs[last].Elements = append(paragraphs[last].Elements, element)
	return paragraphs
}
