package markdown

import (
	"bytes"
	"strings"

	"github.com/charmbracelet/x/ansi"
	"github.com/yuin/goldmark/v2/ast"
	gfm "github.com/yuin/goldmark/v2/extension/ast"
)

// widestColumn bounds padding, so that one long cell does not stretch every row.
const widestColumn = 40

func (b *builder) table(table *gfm.Table) {
	rows := [][]string{b.cells(table.FirstChild())}
	if body := table.FirstChild().NextSibling(); body != nil {
		for row := range body.Children() {
			rows = append(rows, b.cells(row))
		}
	}
	widths := make([]int, len(rows[0]))
	for _, cells := range rows {
		for column, cell := range cells {
			widths[column] = max(widths[column], min(ansi.StringWidth(cell), widestColumn), 1)
		}
	}
	for i, cells := range rows {
		if i > 0 {
			b.out.WriteString("\n")
		}
		for column, cell := range cells {
			b.out.WriteString("| " + cell + strings.Repeat(" ", max(0, widths[column]-ansi.StringWidth(cell))+1))
		}
		b.out.WriteString("|")
		if i == 0 {
			b.out.WriteString("\n|")
			for _, width := range widths {
				b.out.WriteString(strings.Repeat("-", width+2) + "|")
			}
		}
	}
}

func (b *builder) cells(row ast.Node) (cells []string) {
	for cell := range row.Children() {
		inner := builder{source: b.source}
		inner.inlines(cell)
		// The parser drops cells that the header has no column for. They join the last one.
		if source := cell.(*gfm.TableCell).Source(); cell.NextSibling() == nil && len(source) > 0 {
			rest, _, _ := bytes.Cut(b.source[source[0].Stop:], []byte("\n"))
			if rest = bytes.Trim(rest, "| \t"); len(rest) > 0 {
				inner.out.WriteString("|" + string(rest))
			}
		}
		cells = append(cells, strings.ReplaceAll(inner.out.String(), "|", `\|`))
	}
	return cells
}
