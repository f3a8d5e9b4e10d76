package memory

import (
	"strings"

	"github.com/chela/chela/internal/text"
)

const (
	// A chunk is about 400 tokens, and repeats up to 80 of the one before.
	chunkBytes   = 1600
	overlapBytes = 320
	snippetBytes = 700
)

// passage is a stretch of a document, and the line that it starts in.
type passage struct {
	line int
	text string
}

// pieces cuts a passage into lines, and those that are long into parts that overlap, so that no word is lost in a cut.
func (p passage) pieces(most int) (pieces []passage) {
	line := p.line
	for rest := range strings.Lines(p.text) {
		for len(rest) > most {
			head := text.Head(rest, most)
			if space := strings.LastIndexByte(head, ' '); space > most/2 {
				head, rest = head[:space+1], rest[space+1:]
			} else {
				rest = text.FromRuneStart(rest[most-most/8:])
				head += " "
			}
			pieces = append(pieces, passage{line, head})
		}
		pieces = append(pieces, passage{line, rest})
		line++
	}
	return pieces
}

func joined(pieces []passage) passage {
	var all strings.Builder
	for _, piece := range pieces {
		all.WriteString(piece.text)
	}
	return passage{pieces[0].line, all.String()}
}

func (p passage) lastLine() int {
	return p.line + strings.Count(strings.TrimSuffix(p.text, "\n"), "\n")
}

// chunksOf cuts a document into the passages that are searched.
func chunksOf(content string) (chunks []passage) {
	pieces := passage{1, content}.pieces(chunkBytes)
	for start := 0; start < len(pieces); {
		end, size := start+1, len(pieces[start].text)
		for ; end < len(pieces) && size+len(pieces[end].text) <= chunkBytes; end++ {
			size += len(pieces[end].text)
		}
		if chunk := joined(pieces[start:end]); strings.TrimSpace(chunk.text) != "" {
			chunks = append(chunks, chunk)
		}
		if end == len(pieces) {
			break
		}
		room := min(overlapBytes, chunkBytes-len(pieces[end].text))
		for ; end > start+1 && len(pieces[end-1].text) <= room; end-- {
			room -= len(pieces[end-1].text)
		}
		start = end
	}
	return chunks
}

// snippet returns the part of a chunk around its most worthy line.
func (p passage) snippet(worth func(string) float64) passage {
	if len(p.text) <= snippetBytes {
		return p
	}
	pieces := p.pieces(snippetBytes - 1)
	start, best := 0, 0.0
	for i, piece := range pieces {
		if value := worth(piece.text); value > best {
			start, best = i, value
		}
	}
	end, room := start+1, snippetBytes-len(pieces[start].text)
	for grew := true; grew; {
		grew = false
		if end < len(pieces) && len(pieces[end].text) <= room {
			room, end, grew = room-len(pieces[end].text), end+1, true
		}
		if start > 0 && len(pieces[start-1].text) <= room {
			room, start, grew = room-len(pieces[start-1].text), start-1, true
		}
	}
	return joined(pieces[start:end])
}
