package extract

import (
	"bytes"
	"hash/crc32"
	"slices"
	"strings"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"
)

// parser builds a flat tree from tokens. It closes what HTML lets authors leave
// open, but moves no element, which makes it several times cheaper than html.Parse.
type parser struct {
	*document
	tokens *html.Tokenizer
	// open and openTags are the elements that have not ended, outermost first.
	open     []int32
	openTags []atom.Atom
	// skipping is the element whose content is being passed over, and skipDepth how many of it are open.
	skipping  atom.Atom
	skipDepth int
	// strays counts the end tags that ended nothing.
	strays int
	// names is room to gather an element's names.
	names []byte
}

func parse(source string) *document {
	p := parser{document: documents.Get().(*document), tokens: html.NewTokenizer(strings.NewReader(source))}
	if len(source) > maxPooledBytes { // growing step by step would leave several times as much garbage
		p.nodes, p.chars = make([]node, 0, min(strings.Count(source, "<")*3/2, maxNodes)+2), make([]byte, 0, len(source))
	}
	p.nodes = append(p.nodes, node{tag: atom.Body, block: -1})
	p.streamed = map[string]int32{}
	p.open, p.openTags = append(make([]int32, 0, 32), 0), append(make([]atom.Atom, 0, 32), atom.Body)
	for kind := p.tokens.Next(); kind != html.ErrorToken; kind = p.tokens.Next() {
		if p.cut = len(p.nodes) >= maxNodes; p.cut {
			break
		}
		switch kind {
		case html.TextToken:
			if p.skipping == 0 {
				p.text(p.tokens.Text())
			}
		case html.StartTagToken, html.SelfClosingTagToken:
			p.startTag(kind == html.SelfClosingTagToken)
		case html.EndTagToken:
			name, _ := p.tokens.TagName()
			p.endTag(tagOf(name))
		}
	}
	p.closeFrom(0)
	p.placeStreamed()
	return p.document
}

// customTag is set in the tags that stand for names which HTML does not define.
const customTag = 1 << 31

func tagOf(name []byte) atom.Atom {
	if known := atom.Lookup(name); known != 0 {
		return known
	}
	return atom.Atom(crc32.ChecksumIEEE(name) | customTag)
}

func (p *parser) top() *node { return &p.nodes[p.open[len(p.open)-1]] }

// add appends a node with no content to the innermost open element.
func (p *parser) add(n node) {
	n.parent, n.end, n.block = p.open[len(p.open)-1], int32(len(p.nodes)+1), -1
	n.flags |= p.top().flags & inherited
	p.nodes = append(p.nodes, n)
}

func (p *parser) text(text []byte) {
	start := len(p.chars)
	if p.top().flags&inPre != 0 {
		p.chars = append(p.chars, text...)
	} else {
		p.chars = appendCollapsed(p.chars, text)
	}
	n := node{text: p.since(start)}
	if len(bytes.TrimSpace(p.bytes(n.text))) > 0 {
		n.size = int32(n.text.len())
	} else if last := &p.nodes[len(p.nodes)-1]; n.text.len() == 0 || p.top().flags&inPre == 0 && isBlock(last.tag) {
		p.chars = p.chars[:start]
		return
	}
	p.add(n)
	p.top().size += n.size
}

// appendCollapsed appends text with each run of white space as one space, and without soft hyphens.
func appendCollapsed(out, text []byte) []byte {
	out = slices.Grow(out, len(text))
	spaced := false
	for i := 0; i < len(text); i++ {
		c := text[i]
		if c == 0xc2 && i+1 < len(text) && (text[i+1] == 0xa0 || text[i+1] == 0xad) {
			if i++; text[i] == 0xad {
				continue
			}
			c = ' '
		}
		if !isSpace(c) {
			out = append(out, c)
		} else if !spaced {
			out = append(out, ' ')
		}
		spaced = isSpace(c)
	}
	return out
}

func oneLine(text []byte) string { return string(bytes.TrimSpace(appendCollapsed(nil, text))) }

// rawText returns the content of the element just opened, whose content is not markup.
func (p *parser) rawText() []byte {
	if p.tokens.Next() != html.TextToken {
		return nil
	}
	return p.tokens.Text()
}

func (p *parser) startTag(selfClosing bool) {
	name, hasAttributes := p.tokens.TagName()
	tag := tagOf(name)
	if p.skipping != 0 && (isBlock(tag) && tag != atom.Div && tag != atom.P || tag == atom.Body) {
		p.skipping = 0 // it was never closed
	}
	if p.skipping != 0 {
		if selfClosing {
			p.tokens.NextIsNotRawText()
		} else if tag == p.skipping {
			p.skipDepth++
		}
		return
	}
	switch tag {
	case atom.Html, atom.Head, atom.Source, atom.Track, atom.Wbr, atom.Col, atom.Area, atom.Param, atom.Embed:
	case atom.Body:
		p.names = p.names[:0]
		p.attributes(&node{})
		p.namePage(p.names)
	case atom.Script:
		p.script()
	case atom.Style, atom.Iframe, atom.Textarea, atom.Noembed, atom.Noframes:
		if selfClosing {
			p.tokens.NextIsNotRawText()
		} else {
			p.tokens.Next()
		}
	case atom.Title:
		if title := p.rawText(); p.title == "" {
			p.title = oneLine(title)
		}
	case atom.Meta, atom.Link, atom.Base:
		p.metadata(tag)
	case atom.Svg, atom.Select, atom.Datalist, atom.Video, atom.Audio, atom.Canvas:
		if !selfClosing {
			p.skipping, p.skipDepth = tag, 1
		}
	default:
		p.element(tag, name, hasAttributes, selfClosing)
	}
}

func (p *parser) element(tag atom.Atom, name []byte, hasAttributes, selfClosing bool) {
	n := node{tag: tag}
	p.names = p.names[:0]
	if tag&customTag != 0 {
		p.names = append(append(p.names, name...), ' ')
	}
	if hasAttributes {
		p.attributes(&n)
	}
	n.names = p.store(p.names)
	switch tag {
	case atom.Noscript: // what a reader without scripts sees, which for some forums is everything
		p.tokens.NextIsNotRawText()
	case atom.Pre, atom.Xmp, atom.Listing, atom.Plaintext:
		n.tag, n.flags = atom.Pre, n.flags|inPre
	case atom.Code, atom.Kbd, atom.Samp, atom.Tt:
		n.flags |= inCode
	case atom.B, atom.Strong:
		n.flags |= inBold
	case atom.Template:
		n.flags |= isHidden | inHidden
	}
	p.closeImplied(tag)
	if len(p.open) == maxDepth { // the newcomer takes the innermost element's place
		p.closeFrom(maxDepth - 1)
	}
	p.add(n)
	void := tag == atom.Br || tag == atom.Hr || tag == atom.Img || tag == atom.Input || selfClosing && (tag&customTag != 0 || tag == atom.A)
	if !void {
		p.open, p.openTags = append(p.open, int32(len(p.nodes)-1)), append(p.openTags, tag)
	}
}

// closeImplied ends the open elements that a new one cannot stand in.
func (p *parser) closeImplied(tag atom.Atom) {
	switch tag {
	case atom.A, atom.Button:
		p.closeNearest([]atom.Atom{tag}, atom.Td, atom.Th)
	case atom.Li:
		p.closeNearest([]atom.Atom{tag}, atom.Ul, atom.Ol, atom.Menu, atom.Table)
	case atom.Dt, atom.Dd:
		p.closeNearest([]atom.Atom{atom.Dt, atom.Dd}, atom.Dl, atom.Table)
	case atom.Td, atom.Th:
		p.closeNearest([]atom.Atom{atom.Td, atom.Th}, atom.Tr, atom.Table)
	case atom.Tr:
		p.closeNearest([]atom.Atom{tag}, atom.Table)
	case atom.Tbody, atom.Tfoot:
		p.closeNearest([]atom.Atom{atom.Thead, atom.Tbody}, atom.Table)
	}
	if !isBlock(tag) || tag == atom.Noscript || tag == atom.Template {
		return
	}
	for i := len(p.open) - 1; i > 0; i-- {
		if outer := p.openTags[i]; isBlock(outer) || outer == atom.Button {
			if outer == atom.P || headingLevel(outer) > 0 && headingLevel(tag) > 0 {
				p.closeFrom(i)
			}
			return
		}
	}
}

// closeNearest ends the innermost open element among targets, unless one of fences lies between.
func (p *parser) closeNearest(targets []atom.Atom, fences ...atom.Atom) {
	for i := len(p.open) - 1; i > 0 && !slices.Contains(fences, p.openTags[i]); i-- {
		if slices.Contains(targets, p.openTags[i]) {
			p.closeFrom(i)
			return
		}
	}
}

func (p *parser) closeFrom(depth int) {
	for i := len(p.open) - 1; i >= depth; i-- {
		n := &p.nodes[p.open[i]]
		if n.end = int32(len(p.nodes)); i > 0 {
			p.nodes[n.parent].size += n.size
		}
	}
	p.open, p.openTags = p.open[:depth], p.openTags[:depth]
}

func (p *parser) endTag(tag atom.Atom) {
	if p.skipping != 0 {
		if tag == p.skipping {
			if p.skipDepth--; p.skipDepth == 0 {
				p.skipping = 0
			}
		}
		return
	}
	depth := len(p.open)
	switch {
	case tag == p.openTags[depth-1] && depth > 1:
		p.closeFrom(depth - 1)
	case p.strays > maxStrays:
	case headingLevel(tag) > 0:
		p.closeNearest([]atom.Atom{atom.H1, atom.H2, atom.H3, atom.H4, atom.H5, atom.H6}, atom.Table)
	case tag == atom.Table || tag == atom.Template || tag == atom.Noscript:
		p.closeNearest([]atom.Atom{tag})
	case tag == atom.Li:
		p.closeNearest([]atom.Atom{tag}, atom.Ul, atom.Ol, atom.Table)
	case tag == atom.Span || tag == atom.Font:
		p.closeNearest([]atom.Atom{tag}, atom.Div, atom.Li, atom.Table)
	default:
		p.closeNearest([]atom.Atom{tag}, atom.Table)
	}
	if len(p.open) == depth {
		p.strays++
	}
}
