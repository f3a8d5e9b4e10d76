package files

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math"
	"strings"

	"github.com/chela/chela/internal/text"
	"github.com/chela/chela/tool"
)

const (
	pageLines = 2000
	pageBytes = 50 << 10
	scanChunk = 256 << 10
)

// page is the part of a text that one call shows.
type page struct {
	text string
	// first is the first line's number, or its negative distance from the end where lines were not counted.
	first, lines int
	// total is the count of lines in the whole text, or -1 if it is unknown.
	total int
	// left is how many bytes follow the page.
	left int64
	// midLine says that the page ends inside a line, at cursor.
	midLine bool
	cursor  int
	byLines bool
}

type truncation struct {
	Truncated             bool   `json:"truncated"`
	TruncatedBy           string `json:"truncatedBy"`
	OutputLines           int    `json:"outputLines"`
	FirstLineExceedsLimit bool   `json:"firstLineExceedsLimit"`
	NextOffset            int    `json:"nextOffset"`
	NextCursor            int    `json:"nextCursor,omitempty"`
}

// findPage reads only what it must, in bounded memory. Lines are counted to the end only on request.
func findPage(source *io.SectionReader, args readArgs, count bool) (found page, err error) {
	found.first, found.total = args.Offset, -1
	if args.Offset == 0 {
		found.first = 1
	}
	if count {
		if _, found.total, err = skipLines(source, math.MaxInt); err != nil {
			return found, err
		}
		if found.first < 0 {
			found.first = max(1, found.total+found.first+1)
		}
	}
	var start int64
	if found.first < 0 {
		if start, err = lastLines(source, -found.first); start == 0 {
			found.first = 1
		}
	} else {
		var passed int
		if start, passed, err = skipLines(source, found.first-1); start == source.Size() {
			found.total = passed
		}
	}
	if err != nil || start == source.Size() {
		return found, err
	}
	if args.Cursor > 0 {
		line := io.NewSectionReader(source, start, int64(args.Cursor)+1)
		if end, _, err := skipLines(line, 1); err != nil || end <= int64(args.Cursor) {
			return found, errors.Join(err, tool.Errorf(tool.Invalid, "cursor %d is past the end of that line", args.Cursor))
		}
	}
	return found, found.fill(source, start, args)
}

func (p *page) fill(source *io.SectionReader, start int64, args readArgs) error {
	start += int64(args.Cursor)
	buffer := make([]byte, min(pageBytes, source.Size()-start))
	size, err := source.ReadAt(buffer, start)
	if err != nil && !errors.Is(err, io.EOF) {
		return err
	}
	window, reachesEnd := string(buffer[:size]), start+int64(size) == source.Size()
	limit, end := pageLines, 0
	if args.Limit > 0 {
		limit = min(args.Limit, pageLines)
	}
	for line := range strings.Lines(window) {
		if p.byLines = p.lines == limit; p.byLines || !reachesEnd && !strings.HasSuffix(line, "\n") {
			break
		}
		end, p.lines = end+len(line), p.lines+1
	}
	if p.lines == 0 {
		end = len(text.WholeRunes(window))
		p.midLine, p.cursor = true, args.Cursor+end
	}
	p.text, p.left = window[:end], source.Size()-start-int64(end)
	return nil
}

// skipLines returns the offset after the first count lines, and how many lines that passed.
func skipLines(source *io.SectionReader, count int) (offset int64, passed int, err error) {
	if count == 0 {
		return 0, 0, nil
	}
	buffer := make([]byte, min(scanChunk, source.Size()))
	last := byte('\n')
	for err == nil && offset < source.Size() {
		var size int
		size, err = source.ReadAt(buffer, offset)
		chunk := buffer[:size]
		if here := bytes.Count(chunk, []byte{'\n'}); passed+here < count {
			offset, passed = offset+int64(size), passed+here
			if size > 0 {
				last = chunk[size-1]
			}
			continue
		}
		for ; passed < count; passed++ {
			chunk = chunk[bytes.IndexByte(chunk, '\n')+1:]
		}
		return offset + int64(size-len(chunk)), passed, nil
	}
	if last != '\n' {
		passed++
	}
	if errors.Is(err, io.EOF) {
		err = nil
	}
	return offset, passed, err
}

// lastLines returns the offset at which the last count lines start.
func lastLines(source *io.SectionReader, count int) (int64, error) {
	buffer := make([]byte, min(scanChunk, source.Size()))
	for end := source.Size() - 1; end > 0; { // the last byte cannot start a line
		start := max(0, end-scanChunk)
		chunk := buffer[:end-start]
		if _, err := source.ReadAt(chunk, start); err != nil {
			return 0, err
		}
		for at := bytes.LastIndexByte(chunk, '\n'); at >= 0; at = bytes.LastIndexByte(chunk[:at], '\n') {
			if count--; count == 0 {
				return start + int64(at) + 1, nil
			}
		}
		end = start
	}
	return 0, nil
}

// note says what is missing and which call gets it.
func (p page) note() string {
	switch {
	case p.total == 0:
		return "The file is empty."
	case p.text == "":
		return fmt.Sprintf("Offset %d is past the end: there %s %s.", p.first, map[bool]string{true: "is", false: "are"}[p.total == 1], text.Count(p.total, "line"))
	case p.midLine:
		return fmt.Sprintf("This line is cut; %s follow. Continue with offset=%d cursor=%d.", text.Size(p.left), p.first, p.cursor)
	case p.left == 0:
		return ""
	case p.total > 0:
		return fmt.Sprintf("Lines %d-%d of %d. Continue with offset=%d.", p.first, p.first+p.lines-1, p.total, p.first+p.lines)
	}
	return fmt.Sprintf("%s shown; %s follow. Continue with offset=%d.", text.Count(p.lines, "line"), text.Size(p.left), p.first+p.lines)
}

func (p page) truncation() *truncation {
	if p.left == 0 {
		return nil
	}
	cut := &truncation{true, "bytes", p.lines, p.midLine, p.first + p.lines, p.cursor}
	if p.byLines {
		cut.TruncatedBy = "lines"
	}
	return cut
}
