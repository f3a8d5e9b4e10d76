package markdown

import (
	"strings"

	"github.com/charmbracelet/x/ansi"
	gfm "github.com/yuin/goldmark/extension/ast"
)

// widestColumn bounds padding, so that one long cell does not stretch every row.
const widestColumn = 40

func (b *builder) table(table *gfm.Table) {
	var rows [][]string
	widths := make([]int, len(table.Alignments))
	for row := table.FirstChild(); row != nil; row = row.NextSibling() {
		var cells []string
		for cell := row.FirstChild(); cell != nil && len(cells) < len(widths); cell = cell.NextSibling() {
			inner := builder{source: b.source}
			inner.inlines(cell)
			content := strings.ReplaceAll(inner.out.String(), "|", `\|`)
			widths[len(cells)] = max(widths[len(cells)], min(ansi.StringWidth(content), widestColumn), 1)
			cells = append(cells, content)
		}
		rows = append(rows, cells)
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
