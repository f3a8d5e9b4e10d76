package textfile

import (
	"sort"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
	"golang.org/x/text/width"
)

// View is text with some differences folded away, that can point back into the original.
type View struct {
	Text   string
	shifts []shift
}

// shift says that from an offset in the view on, the original's offsets are larger by some bytes.
type shift struct{ from, by int }

// LF returns s with CRLF line ends as LF.
func LF(s string) string { return strings.ReplaceAll(s, "\r\n", "\n") }

// FoldCR returns s with LF line ends if it has only lone CRs. Beside an LF, a CR is part of its line.
func FoldCR(s string) string {
	if strings.Contains(s, "\n") {
		return s
	}
	return strings.ReplaceAll(s, "\r", "\n")
}

// Exact folds only line ends.
func Exact(source string) View {
	view := View{Text: LF(source)}
	for at, by := 0, 0; by < len(source)-len(view.Text); by++ {
		at += strings.Index(source[at:], "\r\n") + 2
		view.shifts = append(view.shifts, shift{at - by - 1, by + 1})
	}
	return view
}

// Loose also folds what models retype wrongly: spaces at the ends of lines, curly
// quotes, dashes, unusual spaces, wide forms and composed accents. Indentation stays.
func Loose(source string) View {
	var view View
	out := make([]byte, 0, len(source))
	moved := func(consumed int) {
		by, last := consumed-len(out), 0
		if len(view.shifts) > 0 {
			last = view.shifts[len(view.shifts)-1].by
		}
		if by != last {
			view.shifts = append(view.shifts, shift{len(out), by})
		}
	}
	at := 0
	for line := range strings.Lines(source) {
		body := strings.TrimRightFunc(line, unicode.IsSpace)
		for i := 0; i < len(body); {
			if body[i] < utf8.RuneSelf && (i+1 == len(body) || body[i+1] < utf8.RuneSelf) {
				out, i = append(out, body[i]), i+1
				continue
			}
			size := max(1, norm.NFC.NextBoundaryInString(body[i:], true))
			out, i = append(out, strings.Map(plain, norm.NFC.String(body[i:i+size]))...), i+size
			moved(at + i)
		}
		if at += len(line); strings.HasSuffix(line, "\n") {
			out = append(out, '\n')
			moved(at)
		}
	}
	view.Text = string(out)
	return view
}

func plain(r rune) rune {
	switch {
	case r >= '\u2018' && r <= '\u201b':
		return '\''
	case r >= '\u201c' && r <= '\u201f':
		return '"'
	case r >= '\u2010' && r <= '\u2015', r == '\u2212':
		return '-'
	case unicode.Is(unicode.Zs, r):
		return ' '
	}
	if folded := width.LookupRune(r).Folded(); folded != 0 {
		return folded
	}
	return r
}

// Source returns the original's offset for an offset in the view. What was dropped
// before a line end counts as part of that line end.
func (v View) Source(offset int) int {
	if i := sort.Search(len(v.shifts), func(i int) bool { return v.shifts[i].from > offset }); i > 0 {
		return offset + v.shifts[i-1].by
	}
	return offset
}
