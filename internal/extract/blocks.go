package extract

import (
	"bytes"
	"slices"

	"golang.org/x/net/html/atom"
)

// block is the unit that is kept or left out: a run of text between the edges of
// block elements, a whole pre, or a row of a data table.
type block struct {
	// owner is the innermost block element around it.
	owner int32
	// first and last are its first and last text nodes.
	first, last int32
	size        int32
	keep        bool
}

// segment drops what is never content and cuts the rest into blocks.
func (d *document) segment() {
	d.blocks = slices.Grow(d.blocks, len(d.nodes)/2)
	s := segmenter{document: d}
	s.visit(0, 0, false)
}

type segmenter struct {
	*document
	// growing says that the last block takes the next text; breaks counts the line breaks since its last.
	growing bool
	breaks  int
}

// visit walks the children of a node. Within a unit, all text goes to one block.
func (s *segmenter) visit(parent, owner int32, unit bool) {
	for i := parent + 1; i < s.nodes[parent].end; i = s.nodes[i].end {
		n := &s.nodes[i]
		switch {
		case n.tag == 0:
			s.addText(i, owner)
		case s.neverContent(n):
			n.flags |= isDropped
		case unit:
			s.visit(i, owner, true)
		case n.tag == atom.Br:
			if s.breaks++; s.breaks > 1 {
				s.growing = false
			}
		case isBlock(n.tag):
			if n.tag == atom.Table {
				s.classifyTable(i)
			}
			s.growing = false
			s.visit(i, i, n.tag == atom.Pre || n.flags&inDataRow != 0)
			s.growing = false
		default:
			s.visit(i, owner, false)
		}
	}
}

func (s *segmenter) addText(i, owner int32) {
	n := &s.nodes[i]
	if n.size > 0 {
		if !s.growing {
			s.blocks = append(s.blocks, block{owner: owner, first: i})
		}
		b := &s.blocks[len(s.blocks)-1]
		b.last, b.size = i, b.size+n.size
		s.growing, s.breaks = true, 0
		n.block = int32(len(s.blocks) - 1)
	}
}

// neverContent recognises text that no reader sees, and the furniture that
// documentation generators and highlighters put inside headings and code.
func (d *document) neverContent(n *node) bool {
	if n.flags&isHidden != 0 && n.tag != atom.Math {
		// A script reveals a page's body or one of its panels; other hidden text is not meant to be read.
		revealed := n.size > d.nodes[0].size/5 && n.size > 200 || n.flags&isPanel != 0 || d.named(n, "js_content")
		return !revealed
	}
	if n.tag == atom.Button && n.flags&inPre != 0 || n.tag == atom.Rp || n.tag == atom.Annotation {
		return true
	}
	if n.names.len() == 0 || n.size == 0 {
		return false
	}
	if (n.flags&inPre != 0 || n.tag == atom.Td) && d.named(n, "linenos", "lineno", "linenumber", "lnt", "ln", "gutter", "line-number") {
		return true
	}
	return (n.tag == atom.A || n.tag == atom.Span || n.tag == atom.I) &&
		d.named(n, "headerlink", "hash-link", "mw-editsection", "katex-html", "material-icons", "material-symbols-outlined")
}

// named reports whether an element has one of the names, as a class, id or role.
func (d *document) named(n *node, names ...string) bool {
	for name := range bytes.SplitSeq(d.bytes(n.names), []byte(" ")) {
		for _, wanted := range names {
			if string(name) == wanted {
				return true
			}
		}
	}
	return false
}

// classifyTable marks a table of data and its rows. Any other table only lays the page out.
func (d *document) classifyTable(table int32) {
	t := &d.nodes[table]
	if t.flags&isLayoutTable != 0 {
		return
	}
	var headers, rows, cells, parts, mostParts int
	for i := table + 1; i < t.end; i++ {
		switch n := &d.nodes[i]; {
		case n.tag == atom.Table || n.tag == atom.Pre && (headers == 0 || bytes.Count(d.textWithin(i), []byte("\n")) > 1):
			return
		case n.tag == atom.Tr:
			rows++
		case isCell(n.tag):
			if cells, parts = cells+1, 0; n.tag == atom.Th {
				headers++
			}
		case n.size > 0 && (isBlock(n.tag) && n.tag != atom.Li) || n.tag == atom.Br:
			parts++
			mostParts = max(mostParts, parts)
		}
	}
	if cells <= rows || headers == 0 && (rows < 2 || mostParts > 4) {
		return
	}
	t.flags |= isDataTable
	for i := table + 1; i < t.end; i++ {
		if d.nodes[i].tag == atom.Tr {
			d.nodes[i].flags |= inDataRow
		}
	}
}

// textWithin returns the text of an element, with a line for each block or break in it.
func (d *document) textWithin(element int32) []byte {
	return d.appendText(nil, element)
}

func (d *document) appendText(out []byte, parent int32) []byte {
	for i := parent + 1; i < d.nodes[parent].end; i = d.nodes[i].end {
		switch n := &d.nodes[i]; {
		case n.flags&isDropped != 0:
		case n.tag == 0:
			out = append(out, d.bytes(n.text)...)
		case n.tag == atom.Br:
			out = append(out, '\n')
		case isBlock(n.tag) && !isCell(n.tag):
			out = endLine(d.appendText(endLine(out), i))
		case n.flags&inPre != 0 && d.named(n, "line", "highlight-line", "code-line"): // highlighters make these blocks by a style
			out = d.appendText(endLine(out), i)
		default:
			out = d.appendText(out, i)
		}
	}
	return out
}

func endLine(out []byte) []byte {
	if len(out) > 0 && out[len(out)-1] != '\n' {
		return append(out, '\n')
	}
	return out
}

func (d *document) keepAll() {
	for i := range d.blocks {
		d.blocks[i].keep = true
	}
}
