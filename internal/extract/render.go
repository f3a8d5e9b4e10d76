package extract

import (
	"bytes"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/net/html/atom"
)

// renderer writes the kept blocks with the structure around them.
type renderer struct {
	*document
	w        writer
	base     *url.URL
	markdown bool
	// keptBefore[i] counts the bytes of kept text in the nodes before i.
	keptBefore []int32
	// number is that of the next item in the innermost list, or -1 if it has bullets.
	number int
	// items counts the list items that are open.
	items int
}

func (d *document) render(options Options) string {
	r := renderer{document: d, w: writer{out: d.out, breaks: 1}, base: options.URL, markdown: !options.Text, number: -1}
	if base, err := url.Parse(d.base); err == nil && r.base != nil {
		r.base = r.base.ResolveReference(base)
	}
	r.keptBefore = make([]int32, len(d.nodes)+1)
	for i := range d.nodes {
		r.keptBefore[i+1] = r.keptBefore[i]
		if n := &d.nodes[i]; n.block >= 0 && d.blocks[n.block].keep {
			r.keptBefore[i+1] += n.size
		}
	}
	r.w.out = slices.Grow(r.w.out, int(r.kept(0))*3/2)
	r.children(0)
	d.out, d.cut = r.w.out, d.cut || r.w.full()
	return string(d.out)
}

func (r *renderer) kept(i int32) int32 { return r.keptBefore[r.nodes[i].end] - r.keptBefore[i] }

func (r *renderer) children(parent int32) {
	previous := int32(0)
	for i := parent + 1; i < r.nodes[parent].end && !r.w.full(); previous, i = i, r.nodes[i].end {
		switch n := &r.nodes[i]; {
		case n.flags&isDropped != 0:
		case n.size > 0 && r.kept(i) == 0:
			if isBlock(n.tag) {
				r.w.lineBreak(1)
			}
		case n.tag == 0 && n.flags&inPre != 0: // a pre in a table's cell
			r.w.words(appendCollapsed(nil, r.bytes(n.text)))
		case n.tag == 0:
			r.text(r.bytes(n.text))
		default:
			r.w.space = r.w.space || previous > 0 && r.standApart(previous, i)
			r.element(i)
		}
	}
}

func (r *renderer) text(text []byte) {
	if start := bytes.TrimLeft(text, " "); r.markdown && r.w.breaks > 0 && r.w.lead == "" &&
		(bytes.HasPrefix(start, []byte("# ")) || bytes.HasPrefix(start, []byte("```"))) {
		r.w.lead = `\` // or it would turn what follows into a heading or code
	}
	r.w.words(text)
}

// standApart guesses whether styles put a gap between two elements that touch, as with a label and its value.
func (r *renderer) standApart(left, right int32) bool {
	a, b := &r.nodes[left], &r.nodes[right]
	if a.tag == 0 || a.size == 0 || b.size == 0 || (a.flags|b.flags)&inCode != 0 || b.tag == atom.Sup || b.tag == atom.Sub {
		return false
	}
	for r.nodes[right].tag != 0 || r.nodes[right].size == 0 {
		right++
	}
	before, _ := utf8.DecodeLastRune(r.w.out)
	after, _ := utf8.DecodeRune(r.bytes(r.nodes[right].text))
	if after > unicode.MaxLatin1 && !unicode.IsUpper(after) || unicode.IsPunct(after) || strings.ContainsRune("([/$€£.-", before) {
		return false
	}
	return a.tag == atom.A && b.tag == atom.A || a.size > 1 && !unicode.IsLower(after)
}

func (r *renderer) element(i int32) {
	switch n := &r.nodes[i]; {
	case n.tag == atom.Br:
		r.w.lineBreak(min(r.w.breaks+1, 2))
	case n.tag == atom.Img:
		r.image(i)
	case n.tag == atom.Math && n.text.len() > 0:
		r.w.words([]byte("$" + oneLine(r.bytes(n.text)) + "$"))
	case isBlock(n.tag) && r.w.inCell:
		r.w.space = true
		r.children(i)
		r.w.space = true
	case isBlock(n.tag):
		r.block(i)
	default:
		r.inline(i)
	}
}

func (r *renderer) block(i int32) {
	n := &r.nodes[i]
	gap := 2
	if n.tag == atom.Li || n.tag == atom.Dd || r.items > 0 && n.tag != atom.P && n.tag != atom.Pre && n.tag != atom.Table {
		gap = 1
	}
	if n.size == 0 { // only an image can show
		gap = 1
	}
	r.w.lineBreak(gap)
	switch level := headingLevel(n.tag); {
	case n.size == 0:
		r.children(i)
	case level > 0 && r.markdown:
		r.w.lead = "###### "[6-level:]
		r.w.inCell = true
		r.children(i)
		r.w.inCell, r.w.lead = false, ""
	case n.tag == atom.Pre:
		r.code(i)
	case n.flags&isDataTable != 0:
		r.table(i)
	case n.tag == atom.Ul || n.tag == atom.Ol:
		outer := r.number
		if r.number = -1; n.tag == atom.Ol {
			r.number = number(r.bytes(n.value), 1)
		}
		r.children(i)
		r.number = outer
	case n.tag == atom.Li:
		r.item(i)
	case n.tag == atom.Blockquote && r.markdown:
		r.indented(i, "> ", "> ")
	default:
		r.children(i)
	}
	r.w.lineBreak(gap)
}

func number(digits []byte, otherwise int) int {
	if n, err := strconv.ParseUint(string(digits), 10, 30); err == nil {
		return int(n)
	}
	return otherwise
}

func (r *renderer) item(i int32) {
	marker := "- "
	if r.number >= 0 {
		marker = strconv.Itoa(r.number) + ". "
		r.number++
	}
	r.items++
	r.indented(i, marker, strings.Repeat(" ", len(marker)))
	r.items--
}

func (r *renderer) indented(i int32, first, rest string) {
	r.w.indents = append(r.w.indents, indent{first: first, rest: rest})
	r.children(i)
	r.w.indents = r.w.indents[:len(r.w.indents)-1]
}

func (r *renderer) code(pre int32) {
	code := bytes.TrimLeft(bytes.TrimRight(r.textWithin(pre), " \t\n"), "\n")
	code = bytes.ReplaceAll(code, []byte("\u00a0"), []byte(" "))
	fence := fenceFor(code, 3)
	if r.markdown {
		r.w.line([]byte(fence + r.language(pre)))
	}
	for line := range bytes.SplitSeq(code, []byte("\n")) {
		if r.w.line(line); r.w.full() {
			break
		}
	}
	if r.markdown {
		r.w.line([]byte(fence))
	}
}

// language finds the name that highlighters put on a pre, on the code in it or on its wrappers.
func (r *renderer) language(pre int32) string {
	parent := r.nodes[pre].parent
	for _, i := range []int32{pre + 1, pre, parent, r.nodes[parent].parent} {
		for name := range bytes.FieldsSeq(r.bytes(r.nodes[i].names)) {
			for _, prefix := range []string{"language-", "lang-", "highlight-source-", "highlight-"} {
				if language, ok := bytes.CutPrefix(name, []byte(prefix)); ok && len(language) < 20 && string(language) != "default" && !bytes.Contains(language, []byte("`")) {
					return string(language)
				}
			}
		}
	}
	return ""
}

func (r *renderer) inline(i int32) {
	n := &r.nodes[i]
	outer := r.nodes[n.parent].flags
	var open, close string
	switch {
	case !r.markdown || n.size == 0 || outer&inCode != 0:
	case n.tag == atom.A:
		if target := r.address(n.value); target != "" {
			open, close = "[", "]("+target+")"
		}
	case n.flags&inCode != 0:
		open = fenceFor(r.textWithin(i), 1)
		if close = open; len(open) > 1 {
			open, close = open+" ", " "+close
		}
	case n.flags&^outer&inBold != 0:
		open, close = "**", "**"
	case n.tag == atom.Em || n.tag == atom.I:
		open, close = "*", "*"
	case n.tag == atom.Del || n.tag == atom.S || n.tag == atom.Strike:
		open, close = "~~", "~~"
	}
	if n.tag == atom.Sup && n.size > 0 && n.size < 4 && r.nodes[i+1].tag == 0 && bytes.ContainsAny(r.bytes(r.nodes[i+1].text), "0123456789") {
		open = "^" // or 10² would read as 102
	}
	if open == "" {
		r.children(i)
		return
	}
	r.w.openMark(open, close)
	r.children(i)
	r.w.closeMark()
}

// image writes a picture that stands among text which is mostly kept.
func (r *renderer) image(i int32) {
	around := i
	for around > 0 && r.nodes[around].size == 0 {
		around = r.nodes[around].parent
	}
	if !r.markdown || r.kept(around)*2 < r.nodes[around].size || r.nodes[r.nodes[i].parent].tag == atom.Noscript {
		return
	}
	if source := r.address(r.nodes[i].value); source != "" {
		description := strings.ReplaceAll(strings.ReplaceAll(oneLine(r.bytes(r.nodes[i].text)), "[", "("), "]", ")")
		r.w.words([]byte("![" + description + "](" + source + ")"))
	}
}

// address makes a link absolute and safe between parentheses. It is empty for one that leads nowhere else.
func (r *renderer) address(value span) string {
	written := string(r.bytes(value))
	target, err := url.Parse(written)
	if err != nil || written == "" || written[0] == '#' || target.Scheme == "javascript" || target.Scheme == "data" {
		return ""
	}
	if r.base != nil {
		target = r.base.ResolveReference(target)
		target.User = nil
	}
	address := target.String()
	if strings.ContainsAny(address, " ()|") {
		address = strings.NewReplacer(" ", "%20", "(", "%28", ")", "%29", "|", "%7C").Replace(address)
	}
	return address
}
