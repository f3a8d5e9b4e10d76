package feishu

import (
	"fmt"
	"strings"

	"github.com/chela/chela/channel/markdown"
)

const (
	// maxText leaves a third of a request's 30 KB for buttons, and for what Feishu adds as it reads the markup.
	maxText = 20_000
	// maxTables is how many one Markdown element of a card may hold.
	maxTables = 4
)

// format is the Markdown of cards, which is CommonMark with tables and some tags.
func format() markdown.Format {
	return markdown.Format{Style: markdown.Style{Escape: escape, Wrap: wrap}, Limit: maxText, Size: size}
}

// size is the bytes that text takes in a request, where it is JSON inside a JSON string. Too many tables never fit.
func size(text string) int {
	total := len(text)
	for _, r := range text {
		switch {
		case r == '"', r == '\\':
			total += 3
		case r == '\n':
			total += 2
		case r < ' ', r == '<', r == '>', r == '&', r == '\u2028', r == '\u2029':
			total += 6
		}
	}
	if strings.Count(text, "\n|-")+strings.Count(text, "\n> |-") > maxTables {
		total += maxText
	}
	return total
}

func escape(text string, within markdown.Mark) string {
	if within.Verbatim() {
		return text
	}
	return entities(text)
}

// entities is how Feishu documents that markup is made plain. A colon is escaped where it could begin an :EMOJI:.
func entities(text string) string {
	var out strings.Builder
	lineStart := true
	for i, r := range text {
		beginsEmoji := r == ':' && i+1 < len(text) && text[i+1] >= 'A' && text[i+1] <= 'Z'
		if strings.ContainsRune("&<>*_~`[]|\\", r) || lineStart && strings.ContainsRune("#-+=", r) || beginsEmoji {
			fmt.Fprintf(&out, "&#%d;", r)
		} else {
			out.WriteRune(r)
		}
		lineStart = r == '\n' || lineStart && r == ' '
	}
	return out.String()
}

// formatted reports whether a chunk has any markup. Where it has none, these characters are all entities.
func formatted(markup string) bool {
	return strings.ContainsAny(markup, "*~`[|>") || strings.Contains(markup, "### ")
}

func wrap(mark markdown.Mark, inner string) string {
	switch mark.Kind {
	case markdown.Link:
		if strings.HasPrefix(strings.ToLower(mark.URL), "mailto:") && !mark.Bare { // a card links only to the web
			return inner + " (" + entities(mark.URL) + ")"
		}
		return "[" + inner + "](" + mark.URL + ")"
	case markdown.Code:
		if strings.Contains(strings.ToLower(inner), "<at") { // backticks beside it could end the span, and wake the tag
			return entities(inner)
		}
	case markdown.Table:
		// A piece of a table that was cut has no head, and is shown as code.
		if lines := strings.Split(inner, "\n"); len(lines) > 2 && strings.HasPrefix(lines[0], "| ") && strings.HasPrefix(lines[1], "|-") {
			return "\n" + table(lines) + "\n"
		}
		fallthrough
	case markdown.Pre:
		return "\n" + markdown.CommonMark().Wrap(mark, inner) // a fence counts only at the start of a line
	}
	return markdown.CommonMark().Wrap(mark, inner)
}

func table(lines []string) string {
	for i, line := range lines {
		if i == 1 {
			continue
		}
		// No text holds a NUL, so one can stand for a bar that is part of a cell.
		cells := strings.Split(strings.ReplaceAll(line, `\|`, "\x00"), "|")
		for j, cell := range cells {
			cells[j] = entities(strings.ReplaceAll(strings.TrimSpace(cell), "\x00", "|"))
		}
		lines[i] = strings.TrimSpace(strings.Join(cells, " | "))
	}
	return strings.Join(lines, "\n")
}
