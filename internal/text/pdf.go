package text

import (
	"context"
	"fmt"
	"io"
	"math"
	"strings"

	"github.com/ledongthuc/pdf"
)

// maxPDFText bounds the text taken from one PDF.
const maxPDFText = 16 << 20

// PDF returns a document's text, page by page. Pages that hold no text, or that
// cannot be read, are named in their place.
func PDF(ctx context.Context, file io.ReaderAt, size int64) (content string, err error) {
	defer func() { // the library reports a damaged file by panicking
		if problem := recover(); problem != nil {
			err = fmt.Errorf("the PDF is damaged: %v", problem)
		}
	}()
	document, err := pdf.NewReader(file, size)
	if err != nil {
		return "", fmt.Errorf("the PDF cannot be opened: %w", err)
	}
	var out strings.Builder
	pages := document.NumPage()
	for number := 1; number <= pages; number++ {
		if err := ctx.Err(); err != nil {
			return "", err
		}
		if out.Len() > maxPDFText {
			fmt.Fprintf(&out, "[Pages %d to %d are left out: the text is over %s]\n", number, pages, Size(maxPDFText))
			break
		}
		fmt.Fprintf(&out, "[Page %d of %d]\n%s\n", number, pages, pageText(document, number))
	}
	return out.String(), nil
}

// pageText rebuilds lines and spaces from where the glyphs stand, as a PDF need not store either.
func pageText(document *pdf.Reader, number int) (content string) {
	defer func() {
		if problem := recover(); problem != nil {
			content = fmt.Sprintf("[This page cannot be read: %v]", problem)
		}
	}()
	var out strings.Builder
	var last pdf.Text
	for _, glyph := range document.Page(number).Content().Text {
		if glyph.S == "\n" { // the library's mark for the end of a run, not of a line
			continue
		}
		size := max(math.Abs(glyph.FontSize), 1)
		switch {
		case out.Len() == 0:
		case math.Abs(glyph.Y-last.Y) > size/2:
			out.WriteByte('\n')
		case last.W > 0 && glyph.X-(last.X+last.W) > size/6 && last.S != " " && glyph.S != " ":
			out.WriteByte(' ')
		}
		out.WriteString(glyph.S)
		last = glyph
	}
	if strings.TrimSpace(out.String()) == "" {
		return "[This page has no text; it may be a scan]"
	}
	return out.String()
}
