package output

import (
	"bytes"
	"fmt"
	"strings"

	"github.com/charmbracelet/x/ansi"

	"github.com/chela/chela/internal/text"
)

const (
	headSize = Shown / 3
	tailSize = Shown - headSize
	// cleanWhole is the size up to which output is cleaned before it is cut: progress bars shrink to a line.
	cleanWhole     = 1 << 20
	maxMatches     = 100
	maxMatchLength = 500
)

// Clean turns raw output into the text that a terminal would leave: no escape
// codes, and only the last drawing of a line that was redrawn.
func Clean(raw string) string {
	isControl := func(r rune) bool { return r < ' ' && r != '\n' && r != '\t' || r == 0x7f }
	if raw = strings.ToValidUTF8(raw, "\uFFFD"); !strings.ContainsFunc(raw, isControl) {
		return raw
	}
	var out strings.Builder
	for line := range strings.Lines(raw) {
		body, ended := strings.CutSuffix(line, "\n")
		if strings.Contains(body, "\x1b") {
			body = ansi.Strip(body)
		}
		body = strings.TrimRight(body, "\r")
		for _, r := range body[strings.LastIndexByte(body, '\r')+1:] {
			if r == 0 { // it separates names
				out.WriteByte(' ')
			} else if !isControl(r) {
				out.WriteRune(r)
			}
		}
		if ended {
			out.WriteByte('\n')
		}
	}
	return out.String()
}

// Excerpt is the output from some offset on, with its middle left out if it is long.
type Excerpt struct {
	Text string
	// End is the offset after it.
	End int64
	Cut bool
}

// Since returns the output from an offset on. If it has to be cut, the note in the
// gap gives the arguments that read on, after the words in how.
func (l *Log) Since(from int64, how string) Excerpt {
	l.mu.Lock()
	defer l.mu.Unlock()
	if size := l.total - from; size <= cleanWhole {
		raw := l.read(from, int(size))
		whole := text.WholeRunes(string(raw))
		if cleaned := Clean(whole); int64(len(raw)) == size && (len(cleaned) <= Shown || size <= Shown) {
			return Excerpt{Text: cleaned, End: from + int64(len(whole))}
		}
	}
	head := text.WholeRunes(string(l.read(from, headSize)))
	if end := strings.LastIndexByte(head, '\n'); end > headSize/2 {
		head = head[:end+1]
	}
	tail := text.FromRuneStart(string(l.read(max(from, l.total-tailSize), tailSize)))
	if start := strings.IndexByte(tail, '\n'); start >= 0 && start < tailSize/2 {
		tail = tail[start+1:]
	}
	gapStart := from + int64(len(head))
	note := fmt.Sprintf("[%d bytes left out; the whole output is %d bytes, %s.", l.total-gapStart-int64(len(tail)), l.total, text.Count(l.lines(), "line"))
	if l.filed < l.recentStart() {
		note += fmt.Sprintf(" Its first %s and its end are kept.", text.Size(max(l.filed, Shown)))
	}
	note += fmt.Sprintf(" Read on with %s %s, or search it with pattern.]", how, l.position(gapStart, head))
	whole := text.WholeRunes(tail)
	return Excerpt{strings.TrimSuffix(Clean(head), "\n") + "\n" + note + "\n" + Clean(whole), l.total - int64(len(tail)-len(whole)), true}
}

// position gives the argument that reads on from an offset. before is the text that ends there.
func (l *Log) position(offset int64, before string) string {
	if strings.HasSuffix(before, "\n") && l.nextKept(offset) == offset {
		return fmt.Sprintf("offset=%d", l.lineAt(offset))
	}
	return fmt.Sprintf("cursor=%d", offset)
}

// Last returns about the last size bytes.
func (l *Log) Last(size int) string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return Clean(text.WholeRunes(text.FromRuneStart(string(l.recent[max(0, len(l.recent)-size):]))))
}

// Page is a run of lines that was read back.
type Page struct {
	Text string
	// Next is the argument that continues it, or "" at the end.
	Next string
}

// PageAtLine returns up to limit lines, counted from 0.
func (l *Log) PageAtLine(line, limit int) Page {
	l.mu.Lock()
	defer l.mu.Unlock()
	start := l.seekLine(line)
	page := l.page(start, limit)
	if first := l.lineAt(start); first > line {
		page.Text = fmt.Sprintf("[Line %d was not kept; this is from line %d on]\n%s", line, first, page.Text)
	}
	return page
}

// PageAtByte returns up to limit lines from a byte offset.
func (l *Log) PageAtByte(offset int64, limit int) Page {
	l.mu.Lock()
	defer l.mu.Unlock()
	start := l.nextKept(offset)
	page := l.page(start, limit)
	if start > offset {
		page.Text = gapNote(start-offset) + "\n" + page.Text
	}
	return page
}

func (l *Log) page(start int64, limit int) Page {
	raw := string(l.read(start, Shown))
	if len(raw) == 0 && start < l.total {
		return Page{Text: "[This part is no longer kept]", Next: l.position(l.recentStart(), "")}
	}
	end := 0
	for line := range strings.Lines(raw) {
		if limit == 0 || end > 0 && len(raw) == Shown && !strings.HasSuffix(line, "\n") {
			break
		}
		end, limit = end+len(line), limit-1
	}
	if raw = raw[:end]; end == Shown {
		raw = text.WholeRunes(raw)
	}
	page := Page{Text: Clean(text.FromRuneStart(raw))}
	if next := start + int64(len(raw)); next < l.total {
		page.Next = l.position(next, raw)
	}
	return page
}

// Search returns the lines from a line on that match, each after its offset.
func (l *Log) Search(matches func(string) bool, fromLine int) Page {
	l.mu.Lock()
	at := l.seekLine(fromLine)
	line, total := l.lineAt(at), l.total
	l.mu.Unlock()
	var out strings.Builder
	for found := 0; at < total; {
		chunk, start := l.Read(at, scanChunk)
		if len(chunk) == 0 {
			break
		}
		if start > at {
			l.mu.Lock()
			line = l.lineAt(start)
			l.mu.Unlock()
			out.WriteString(gapNote(start-at) + "\n")
		}
		if end := bytes.LastIndexByte(chunk, '\n'); end >= 0 {
			chunk = chunk[:end+1]
		}
		at = start + int64(len(chunk))
		cleaned := Clean(string(chunk))
		if !matches(cleaned) {
			line += strings.Count(cleaned, "\n")
			continue
		}
		for piece := range strings.Lines(cleaned) {
			body, ended := strings.CutSuffix(piece, "\n")
			if matches(body) {
				if found++; found > maxMatches || out.Len() > Shown {
					return Page{out.String(), fmt.Sprintf("offset=%d", line)}
				}
				fmt.Fprintf(&out, "%d: %s\n", line, text.Shorten(body, maxMatchLength))
			}
			if ended {
				line++
			}
		}
	}
	return Page{Text: out.String()}
}
