package extract

import (
	"bytes"

	"golang.org/x/net/html/atom"
)

// maxSpan bounds the columns that one cell may claim.
const maxSpan = 50

// cell is a table's cell and the column where it starts.
type cell struct {
	node   int32
	column int
}

// table writes a data table, a row to a line, with each cell under its heading.
func (r *renderer) table(table int32) {
	var rows [][]cell
	var busyUntil []int // for each column, the first row that no cell from above reaches
	for i, row := table+1, 0; i < r.nodes[table].end; i++ {
		switch n := &r.nodes[i]; {
		case n.flags&isDropped != 0:
			i = n.end - 1
		case n.tag == atom.Caption:
			r.children(i)
			r.w.lineBreak(2)
			i = n.end - 1
		case n.tag == atom.Tr:
			if cells := r.place(i, row, &busyUntil); r.kept(i) > 0 {
				rows = append(rows, cells)
			}
			i, row = n.end-1, row+1
		}
	}
	for i, cells := range rows {
		if r.w.full() {
			return
		}
		r.row(cells, len(busyUntil))
		if i == 0 && r.markdown {
			r.w.line(append(bytes.Repeat([]byte("| --- "), len(busyUntil)), '|'))
		}
	}
}

// place finds the columns of a row's cells.
func (r *renderer) place(tr int32, row int, busyUntil *[]int) (cells []cell) {
	column := 0
	for i := tr + 1; i < r.nodes[tr].end; i = r.nodes[i].end {
		n := &r.nodes[i]
		if n.flags&isDropped != 0 || n.size == 0 && !isCell(n.tag) {
			continue
		}
		for column < min(len(*busyUntil), maxSpan) && (*busyUntil)[column] > row {
			column++
		}
		cells = append(cells, cell{i, column})
		across, down, _ := bytes.Cut(r.bytes(n.value), []byte(","))
		for range max(1, min(number(across, 1), maxSpan-column)) {
			if column == len(*busyUntil) {
				*busyUntil = append(*busyUntil, 0)
			}
			(*busyUntil)[column] = row + number(down, 1)
			column++
		}
	}
	return cells
}

func (r *renderer) row(cells []cell, columns int) {
	r.w.line(nil)
	r.w.inCell, r.w.pipes = true, r.markdown
	for column := range columns {
		if r.markdown || column > 0 {
			r.w.out = append(r.w.out, "| "...)
		}
		if len(cells) > 0 && cells[0].column == column {
			if n := &r.nodes[cells[0].node]; n.tag == 0 {
				r.text(r.bytes(n.text))
			} else {
				r.children(cells[0].node)
			}
			cells = cells[1:]
		}
		if r.markdown || column < columns-1 {
			r.w.out = append(r.w.out, ' ')
		}
	}
	if r.markdown {
		r.w.out = append(r.w.out, '|')
	}
	r.w.inCell, r.w.pipes = false, false
}
