package extract

import (
	"bytes"
	"strings"
)

const (
	// maxOutput bounds what a page can grow to, as each link repeats the base address.
	maxOutput = 16 << 20
	// maxIndents is the deepest nesting of lists and quotes that is shown.
	maxIndents = 12
)

// indent is what a list item or quote puts before its lines.
type indent struct {
	first, rest string
	used        bool
}

// mark is inline markup that is open.
type mark struct {
	open, close string
	written     bool
}

// writer lays text out. It holds breaks, spaces and markup back until text
// follows, so that what has no text leaves no trace.
type writer struct {
	out     []byte
	indents []indent
	marks   []mark
	// breaks and space are owed before the next text, and lead starts its line.
	breaks int
	space  bool
	lead   string
	// inCell keeps everything on one line, and pipes says that "|" must be escaped there.
	inCell, pipes bool
}

func (w *writer) full() bool { return len(w.out) > maxOutput }

// lineBreak asks for a new line (1) or a new paragraph (2).
func (w *writer) lineBreak(count int) {
	if w.inCell {
		w.space = true
		return
	}
	w.breaks = max(w.breaks, count)
}

// startLine pays the breaks that are owed.
func (w *writer) startLine() {
	for i := len(w.marks) - 1; i >= 0; i-- {
		if m := &w.marks[i]; m.written {
			w.out = append(w.out, m.close...)
			if m.written = false; m.open == "[" { // a link around several blocks is given once
				m.open, m.close = "", ""
			}
		}
	}
	indents := w.indents[:min(len(w.indents), maxIndents)]
	if len(w.out) > 0 {
		w.out = append(w.out, '\n')
		if w.breaks > 1 {
			for _, in := range indents {
				if in.used {
					w.out = append(w.out, in.rest...)
				}
			}
			w.out = append(bytes.TrimRight(w.out, " "), '\n')
		}
	}
	for i := range indents {
		if in := &indents[i]; in.used {
			w.out = append(w.out, in.rest...)
		} else {
			w.out, in.used = append(w.out, in.first...), true
		}
	}
	w.out = append(w.out, w.lead...)
	w.breaks, w.space, w.lead = 0, false, ""
}

// words writes text whose white space has been collapsed.
func (w *writer) words(text []byte) {
	trimmed := bytes.Trim(text, " ")
	w.space = w.space || len(text) > 0 && text[0] == ' '
	if len(trimmed) == 0 {
		return
	}
	if w.breaks > 0 {
		w.startLine()
	} else if w.space && len(w.out) > 0 && w.out[len(w.out)-1] != ' ' {
		w.out = append(w.out, ' ')
	}
	for i := range w.marks {
		if m := &w.marks[i]; !m.written {
			w.out, m.written = append(w.out, m.open...), true
		}
	}
	if w.pipes {
		trimmed = bytes.ReplaceAll(trimmed, []byte("|"), []byte(`\|`))
	}
	w.out = append(w.out, trimmed...)
	w.space = text[len(text)-1] == ' '
}

// line writes text as it is, on a line of its own.
func (w *writer) line(text []byte) {
	w.lineBreak(1)
	w.startLine()
	w.out = append(w.out, text...)
}

func (w *writer) openMark(open, close string) {
	w.marks = append(w.marks, mark{open: open, close: close})
}

func (w *writer) closeMark() {
	if m := w.marks[len(w.marks)-1]; m.written {
		w.out = append(w.out, m.close...)
	}
	w.marks = w.marks[:len(w.marks)-1]
}

// fenceFor returns a run of backticks, at least this long, that code does not hold.
func fenceFor(code []byte, least int) string {
	run := 0
	for _, c := range code {
		if run++; c != '`' {
			run = 0
		}
		least = max(least, run+1)
	}
	return strings.Repeat("`", least)
}
