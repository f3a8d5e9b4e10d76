package markdown

import (
	"sort"
	"strings"
	"unicode"
)

// Style is a channel's markup. The zero Style writes plain text.
type Style struct {
	// Escape makes text stand for itself. within is the innermost mark, or the zero Mark.
	Escape func(text string, within Mark) string
	// Wrap puts markup around text that is already written and is not blank. Except in
	// Code, Pre and Table, that text has no space at either end.
	Wrap func(mark Mark, inner string) string
}

// renderer writes the text from start to end, with the marks over it cut to fit.
type renderer struct {
	Style
	text       string
	start, end int
	longestURL int
}

func (r renderer) render(parent span, linked bool) string {
	var out strings.Builder
	at, end := max(parent.start, r.start), min(parent.end, r.end)
	first := sort.Search(len(parent.children), func(i int) bool { return parent.children[i].end > at })
	for _, child := range parent.children[first:] {
		if child.start >= end {
			break
		}
		out.WriteString(r.escape(r.text[at:max(at, child.start)], parent.Mark))
		out.WriteString(r.marked(child, linked))
		at = min(child.end, end)
	}
	out.WriteString(r.escape(r.text[at:end], parent.Mark))
	return out.String()
}

func (r renderer) marked(s span, linked bool) string {
	switch {
	case s.Kind == target && linked:
		return ""
	case s.Kind == target, s.Kind == Link && len(s.URL) > r.longestURL:
		s.Mark = Mark{}
		return r.render(s, false)
	}
	s.Bare = s.Bare && s.start >= r.start && s.end <= r.end // a piece of a URL is only a label
	inner := r.render(s, s.Kind == Link)
	core := strings.TrimSpace(inner)
	switch {
	case core == "" && s.Kind == Link && s.start >= r.start:
		return r.render(s, false) // no label to carry the URL
	case core == "":
		return inner
	case s.Verbatim():
		return r.Wrap(s.Mark, inner)
	}
	before := len(inner) - len(strings.TrimLeftFunc(inner, unicode.IsSpace))
	return inner[:before] + r.Wrap(s.Mark, core) + inner[before+len(core):]
}

func (r renderer) escape(text string, within Mark) string {
	if r.Escape == nil || text == "" {
		return text
	}
	return r.Escape(text, within)
}

// Verbatim reports whether the mark is one of those that are shown in a fixed-width font.
func (m Mark) Verbatim() bool { return m.Kind == Code || m.Kind == Pre || m.Kind == Table }

// CommonMark is the Style of a service that reads Markdown itself. Tables become blocks of code.
func CommonMark() Style { return Style{escapeCommonMark, wrapCommonMark} }

func escapeCommonMark(text string, within Mark) string {
	if within.Verbatim() || within.Bare {
		return text
	}
	var out strings.Builder
	lineStart := true
	for _, r := range text {
		if strings.ContainsRune("\\*_~`|[]<", r) || lineStart && strings.ContainsRune("#>-+=", r) {
			out.WriteByte('\\')
		}
		out.WriteRune(r)
		lineStart = r == '\n' || lineStart && r == ' '
	}
	return out.String()
}

func wrapCommonMark(mark Mark, inner string) string {
	switch mark.Kind {
	case Bold:
		return "**" + inner + "**"
	case Italic:
		return "*" + inner + "*"
	case Strike:
		return "~~" + inner + "~~"
	case Heading:
		return "### " + strings.ReplaceAll(inner, "\n", " ")
	case Quote:
		return "> " + strings.ReplaceAll(inner, "\n", "\n> ")
	case Code:
		fence := fenceFor(inner, 1)
		if len(fence) > 1 {
			inner = " " + inner + " "
		}
		return fence + inner + fence
	case Link:
		if mark.Bare {
			return inner
		}
		return "[" + inner + "](" + mark.URL + ")"
	}
	fence := fenceFor(inner, 3)
	return fence + mark.Language + "\n" + inner + "\n" + fence
}

// fenceFor returns a run of backticks that is longer than any in the code.
func fenceFor(code string, length int) string {
	run := 0
	for i := range len(code) {
		if run++; code[i] != '`' {
			run = 0
		}
		length = max(length, run+1)
	}
	return strings.Repeat("`", length)
}
