package markdown

import (
	"sort"
	"strings"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"
)

// Format is how a channel's text is written, and how much fits in one message.
type Format struct {
	Style Style
	// Limit is the most that Size may give for a chunk. Markup counts. Zero is no limit.
	Limit int
	// Size measures text in the service's unit, of which no character has less than one. Default Bytes.
	Size func(string) int
	// OneLine says that a message cannot hold a line break.
	OneLine bool
}

// Bytes measures text in bytes of UTF-8.
func Bytes(text string) int { return len(text) }

// UTF16 measures text in UTF-16 units.
func UTF16(text string) (units int) {
	for _, r := range text {
		units += utf16.RuneLen(r)
	}
	return units
}

// Chunk is the text of one message. Both forms are within the limit.
type Chunk struct {
	Markup string
	// Plain is the same text without markup or escapes.
	Plain string
}

// Split writes the document as chunks. It cuts between paragraphs where it can, else
// between lines, sentences, words or characters. Only space is dropped, and only at a cut.
func (d Document) Split(format Format) (chunks []Chunk) {
	if format.Size == nil {
		format.Size = Bytes
	}
	if format.Limit <= 0 {
		format.Limit = 1 << 28
	}
	for start := 0; start < len(d.text); {
		end := d.cut(format, start)
		if chunk := d.chunk(format, start, end); strings.TrimSpace(chunk.Markup) != "" {
			chunks = append(chunks, chunk)
		}
		for start = end; start < len(d.text) && d.text[start] == '\n'; {
			start++
		}
	}
	return chunks
}

func (d Document) chunk(format Format, start, end int) Chunk {
	plain := strings.TrimRight(d.text[start:end], "\n")
	if format.Style.Wrap == nil {
		return Chunk{renderer{Style: format.Style}.escape(plain, Mark{}), plain}
	}
	r := renderer{format.Style, d.text, start, start + len(plain), format.Limit / 2}
	return Chunk{r.render(span{end: len(d.text), children: d.spans}, false), plain}
}

// cut returns where the chunk that begins at start ends.
func (d Document) cut(format Format, start int) int {
	fits := func(end int) bool {
		chunk := d.chunk(format, start, end)
		return format.Size(chunk.Markup) <= format.Limit && format.Size(chunk.Plain) <= format.Limit
	}
	end := d.runeStart(min(len(d.text), start+format.Limit*utf8.UTFMax+utf8.UTFMax))
	if line := strings.IndexByte(d.text[start:end], '\n'); format.OneLine && line >= 0 {
		end = start + line
	}
	// Closing a mark early can lengthen a chunk, so each choice is measured again.
	for !fits(end) {
		longest := d.runeStart(start + sort.Search(end-start, func(n int) bool { return !fits(d.runeStart(start + n + 1)) }))
		if longest == start {
			_, size := utf8.DecodeRuneInString(d.text[start:])
			return start + size // the limit is too small for any text
		}
		end = start + pause(d.text[start:], longest-start)
	}
	return end
}

func (d Document) runeStart(at int) int {
	for at < len(d.text) && !utf8.RuneStart(d.text[at]) {
		at--
	}
	return at
}

// pause returns the best place to cut text, at most at limit and not far before it.
func pause(text string, limit int) int {
	for _, breaks := range [][]string{{"\n\n"}, {"\n"}, {". ", "! ", "? ", "。", "！", "？"}, {" ", "，", "；", "、"}} {
		best := 0
		for _, mark := range breaks {
			if i := strings.LastIndex(text[:limit], mark); i >= 0 {
				best = max(best, i+len(mark))
			}
		}
		if best > limit/2 {
			return best
		}
	}
	for at := limit; at > limit/2; {
		before, size := utf8.DecodeLastRuneInString(text[:at])
		if after, _ := utf8.DecodeRuneInString(text[at:]); !joined(before, after) {
			return at
		}
		at -= size
	}
	return limit
}

// joined reports whether two characters may be drawn as one, as in an accent, a flag or a family emoji.
func joined(before, after rune) bool {
	const joiner = '\u200d'
	skinTone := after >= 0x1F3FB && after <= 0x1F3FF
	flag := unicode.Is(unicode.Regional_Indicator, before) && unicode.Is(unicode.Regional_Indicator, after)
	return before == joiner || after == joiner || skinTone || flag || unicode.IsMark(after)
}
