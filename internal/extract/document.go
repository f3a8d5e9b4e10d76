package extract

import (
	"sync"

	"golang.org/x/net/html/atom"
)

const (
	// maxDepth is the deepest nesting kept. Deeper elements become siblings, as in browsers.
	maxDepth = 200
	// maxNodes bounds the memory of one document.
	maxNodes = 500_000
	// maxStrays is how many end tags may be searched for in vain. Later ones end only the innermost element.
	maxStrays = 100_000
	// These keep one huge page from holding its memory afterwards.
	maxPooledBlocks = 2000
	maxPooledNodes  = 20_000
	maxPooledBytes  = 1 << 20
)

// span is a stretch of a document's characters.
type span struct{ start, end int32 }

func (s span) len() int { return int(s.end - s.start) }

// flags are facts about a node. Those up to inherited also hold for all that lies within.
type flags uint16

const (
	inLink flags = 1 << iota
	// inJump marks a link to a place in the same page.
	inJump
	inPre
	inCode
	inBold
	inHidden
	inDataRow
	inherited flags = 1<<iota - 1
)

const (
	isHidden flags = (inherited + 1) << iota
	// isPanel marks what a reader opens with a click, such as a tab or an answer in a list of questions.
	isPanel
	isDataTable
	isLayoutTable
	// isDropped marks what is never content.
	isDropped
)

// node is an element, or text if its tag is zero. Nodes stand in document order,
// so the descendants of node i are those from i+1 up to its end.
type node struct {
	tag         atom.Atom
	parent, end int32
	// text is a text node's characters, or an image's description.
	text span
	// names holds the class, id, role and the like, with spaces between.
	names span
	// value is a link's or image's address, a cell's column and row spans, or a list's first number.
	value span
	// block is the block that a text node belongs to, or -1.
	block int32
	// size counts the bytes of text within.
	size  int32
	flags flags
}

// document is a parsed page and all that is worked out about it. Node 0 is the root.
type document struct {
	nodes  []node
	chars  []byte
	blocks []block

	title, description, base, refresh string
	// pageNames holds what the page calls itself: the classes of its body, its declared types and its path.
	pageNames []byte
	// streamed gives the element of each part that was sent out of its place, by number.
	streamed map[string]int32
	scripts  int
	cut      bool

	outline Outline
	out     []byte
}

var documents = sync.Pool{New: func() any { return new(document) }}

func (d *document) release() {
	if cap(d.nodes) <= maxPooledNodes && cap(d.chars) <= maxPooledBytes && cap(d.out) <= maxPooledBytes {
		*d = document{nodes: d.nodes[:0], chars: d.chars[:0], blocks: d.blocks[:0], outline: d.outline, out: d.out[:0]}
		documents.Put(d)
	}
}

func (d *document) bytes(s span) []byte { return d.chars[s.start:s.end] }

func (d *document) store(text []byte) span {
	start := len(d.chars)
	d.chars = append(d.chars, text...)
	return d.since(start)
}

func (d *document) since(start int) span { return span{int32(start), int32(len(d.chars))} }

func isBlock(tag atom.Atom) bool {
	switch tag {
	case atom.Address, atom.Article, atom.Aside, atom.Blockquote, atom.Caption, atom.Center, atom.Dd, atom.Details,
		atom.Dialog, atom.Div, atom.Dl, atom.Dt, atom.Fieldset, atom.Figcaption, atom.Figure, atom.Footer, atom.Form,
		atom.H1, atom.H2, atom.H3, atom.H4, atom.H5, atom.H6, atom.Header, atom.Hgroup, atom.Hr, atom.Legend, atom.Li,
		atom.Main, atom.Menu, atom.Nav, atom.Noscript, atom.Ol, atom.P, atom.Pre, atom.Section, atom.Summary, atom.Table,
		atom.Tbody, atom.Td, atom.Template, atom.Tfoot, atom.Th, atom.Thead, atom.Tr, atom.Ul:
		return true
	}
	return false
}

// headingLevel gives 1 to 6 for a heading, and 0 for any other element.
func headingLevel(tag atom.Atom) int {
	switch tag {
	case atom.H1, atom.H2, atom.H3, atom.H4, atom.H5, atom.H6:
		return int(tag.String()[1] - '0')
	}
	return 0
}

func isCell(tag atom.Atom) bool { return tag == atom.Td || tag == atom.Th }

func isSpace(c byte) bool { return c <= ' ' }
