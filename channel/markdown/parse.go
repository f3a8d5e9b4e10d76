// Package markdown parses a model's Markdown once, writes it in any channel's
// markup, and splits it at that channel's limit with every chunk whole in itself.
package markdown

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/yuin/goldmark/v2/ast"
	gfm "github.com/yuin/goldmark/v2/extension/ast"
)

// Kind is a kind of formatting.
type Kind int

// The kinds. None is ever nested in itself, nor Bold in Heading, and nothing is nested in Code, Pre or Table.
const (
	Bold Kind = iota + 1
	Italic
	Strike
	Code
	// Pre is a block of code.
	Pre
	// Table is a pipe table, padded so that its columns line up in a fixed-width font.
	Table
	Link
	Quote
	Heading
	// target is the " (URL)" after a link's label, which markup that has links leaves out.
	target
)

// Mark is the formatting of a stretch of text.
type Mark struct {
	Kind Kind
	// URL is where a Link leads: an http, https or mailto URL with no space, quote, bracket or bar in it.
	URL string
	// Bare says that a Link's label is its URL.
	Bare bool
	// Language is that of a Pre, if known: letters, digits and "+#.-_".
	Language string
}

// Document is parsed Markdown: its plain text, and the formatting that lies over it.
type Document struct {
	text  string
	spans []span
}

// span is a mark over text[start:end]. Its children are in order and do not overlap.
type span struct {
	Mark
	start, end int
	children   []span
}

// Parse reads Markdown. What is not formatting, HTML included, stays as text.
func Parse(source string) Document {
	source = strings.NewReplacer("\r\n", "\n", "\r", "\n", "\x00", "").Replace(strings.ToValidUTF8(source, "\uFFFD"))
	b := builder{source: []byte(source)}
	b.blocks(newParser().Parse(b.source), "\n\n")
	return Document{b.out.String(), b.spans}
}

// String returns the text without markup.
func (d Document) String() string { return d.text }

type builder struct {
	source []byte
	out    strings.Builder
	spans  []span // at the level that is being written
	open   []Kind
	indent string // of the list item that is being written
}

// mark lays a mark over what write writes.
func (b *builder) mark(mark Mark, write func()) {
	if slices.Contains(b.open, mark.Kind) || mark.Kind == Bold && slices.Contains(b.open, Heading) {
		write()
		return
	}
	siblings, start := b.spans, b.out.Len()
	b.spans, b.open = nil, append(b.open, mark.Kind)
	write()
	siblings = append(siblings, span{mark, start, b.out.Len(), b.spans})
	b.spans, b.open = siblings, b.open[:len(b.open)-1]
}

func (b *builder) blocks(parent ast.Node, gap string) {
	for node := parent.FirstChild(); node != nil; node = node.NextSibling() {
		if node.PreviousSibling() != nil {
			b.out.WriteString(gap)
			if node.Kind() != ast.KindCodeBlock {
				b.out.WriteString(b.indent)
			}
		}
		b.block(node)
	}
}

func (b *builder) block(node ast.Node) {
	switch node := node.(type) {
	case *ast.Heading:
		b.mark(Mark{Kind: Heading}, func() { b.inlines(node) })
	case *ast.Blockquote:
		b.mark(Mark{Kind: Quote}, func() { b.blocks(node, "\n\n") })
	case *ast.CodeBlock:
		b.code(node)
	case *ast.List:
		b.list(node)
	case *ast.ThematicBreak:
		b.out.WriteString("———")
	case *gfm.Table:
		b.mark(Mark{Kind: Table}, func() { b.table(node) })
	default:
		b.inlines(node)
	}
}

func (b *builder) code(node *ast.CodeBlock) {
	info := node.Info.Str(b.source)
	if len(info) > 20 || strings.Trim(strings.ToLower(info), "abcdefghijklmnopqrstuvwxyz0123456789+#.-_") != "" {
		b.out.WriteString(info + "\n") // more than a language, so it is for the reader
		info = ""
	}
	b.mark(Mark{Kind: Pre, Language: info}, func() { b.out.WriteString(strings.TrimSuffix(node.Value.Str(b.source), "\n")) })
}

func (b *builder) list(list *ast.List) {
	const deepest = 16
	outer, number := b.indent, list.Start
	for item := list.FirstChild(); item != nil; item, number = item.NextSibling(), number+1 {
		if item.PreviousSibling() != nil {
			b.out.WriteString("\n" + outer)
		}
		if list.IsOrdered() {
			b.out.WriteString(strconv.Itoa(number) + ". ")
		} else {
			b.out.WriteString("• ")
		}
		b.indent = strings.Repeat(" ", min(len(outer)+2, deepest))
		b.blocks(item, "\n")
	}
	b.indent = outer
}

func (b *builder) inlines(parent ast.Node) {
	for node := parent.FirstChild(); node != nil; node = node.NextSibling() {
		b.inline(node)
	}
}

func (b *builder) inline(node ast.Node) {
	children := func() { b.inlines(node) }
	switch node := node.(type) {
	case *ast.Text:
		b.out.WriteString(node.Value.Value(b.source))
		if node.SoftLineBreak() || node.HardLineBreak() {
			b.out.WriteString("\n" + b.indent)
		}
	case *ast.CodeSpan:
		b.mark(Mark{Kind: Code}, func() { b.out.WriteString(strings.ReplaceAll(node.Value.Value(b.source), "\n", " ")) })
	case *ast.Emphasis:
		b.mark(Mark{Kind: Italic}, children)
	case *ast.Strong:
		b.mark(Mark{Kind: Bold}, children)
	case *gfm.Strikethrough:
		b.mark(Mark{Kind: Strike}, children)
	case *ast.Link:
		b.link(node.Destination.Value(b.source), node.Title.Value(b.source), node)
	case *ast.Image:
		b.link(node.Destination.Value(b.source), node.Title.Value(b.source), node)
	case *ast.AutoLink:
		b.link(node.Label.Str(b.source), "", node)
	default:
		children()
	}
}

func (b *builder) link(url, title string, label ast.Node) {
	start, bare := b.out.Len(), !label.HasChildren()
	write := func() {
		b.inlines(label)
		switch {
		case bare:
			b.out.WriteString(url)
		case url != "" && b.out.String()[start:] != url:
			b.mark(Mark{Kind: target}, func() { b.out.WriteString(" (" + url + ")") })
		}
	}
	// Other schemes do more than lead somewhere: tg://user?id=1 is a mention.
	if scheme, _, _ := strings.Cut(strings.ToLower(url), ":"); scheme == "http" || scheme == "https" || scheme == "mailto" {
		b.mark(Mark{Kind: Link, URL: safeURL(url), Bare: bare}, write)
	} else {
		write()
	}
	if title != "" {
		b.out.WriteString(" (" + title + ")")
	}
}

// safeURL percent-encodes whatever could end a URL in some markup.
func safeURL(url string) string {
	var out strings.Builder
	for _, c := range []byte(url) {
		if c <= ' ' || c > '~' || strings.IndexByte("()[]<>|\"'`\\", c) >= 0 {
			fmt.Fprintf(&out, "%%%02X", c)
		} else {
			out.WriteByte(c)
		}
	}
	return out.String()
}
