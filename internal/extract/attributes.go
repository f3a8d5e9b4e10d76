package extract

import (
	"bytes"
	"strings"

	"golang.org/x/net/html/atom"
)

// attributes reads what matters of the current tag's attributes into n and p.names.
func (p *parser) attributes(n *node) {
	var columns, rows []byte
	for more := true; more; {
		var key, value []byte
		key, value, more = p.tokens.TagAttr()
		switch string(key) {
		case "class", "id", "itemprop", "data-testid", "slot":
			p.name("", value)
			if number, ok := bytes.CutPrefix(value, []byte("S:")); ok && string(key) == "id" && n.flags&isHidden != 0 && n.tag != 0 {
				p.streamed[string(number)] = int32(len(p.nodes))
				n.flags &^= isHidden | inHidden
			}
		case "data-lang", "data-language":
			p.name("language-", value)
		case "role":
			p.name("role-", value)
			switch string(value) {
			case "tabpanel", "region":
				n.flags |= isPanel
			case "presentation", "none":
				n.flags |= isLayoutTable
			}
		case "hidden":
			if string(value) != "until-found" {
				n.flags |= isHidden | inHidden
			}
		case "aria-hidden":
			if string(value) == "true" {
				p.name("", []byte("ariahidden"))
			}
		case "aria-labelledby":
			n.flags |= isPanel
		case "style":
			if hidesElement(value) {
				n.flags |= isHidden | inHidden
			}
		case "href":
			if n.tag == atom.A {
				n.value, n.flags = p.store(bytes.TrimSpace(value)), n.flags|inLink
				if bytes.HasPrefix(value, []byte("#")) {
					n.flags |= inJump
				}
			}
		case "src", "data-src", "data-original", "data-lazy-src":
			// Where scripts load an image late, src holds a placeholder.
			if n.tag == atom.Img && len(value) > 0 && !bytes.HasPrefix(value, []byte("data:")) && (len(key) > 3 || n.value.len() == 0) {
				n.value = p.store(bytes.TrimSpace(value))
			}
		case "alt", "alttext":
			n.text = p.store(value)
		case "start":
			if n.tag == atom.Ol {
				n.value = p.store(value)
			}
		case "colspan":
			columns = value
		case "rowspan":
			rows = value
		}
	}
	if isCell(n.tag) && len(columns)+len(rows) > 0 {
		n.value = p.store(bytes.Join([][]byte{columns, rows}, []byte(",")))
	}
}

func (p *parser) name(prefix string, value []byte) {
	p.names = append(append(append(p.names, prefix...), value...), ' ')
}

func (p *parser) namePage(names []byte) { p.pageNames = append(append(p.pageNames, names...), ' ') }

func hidesElement(style []byte) bool {
	for declaration := range bytes.SplitSeq(style, []byte(";")) {
		property, value, _ := bytes.Cut(declaration, []byte(":"))
		value, _, _ = bytes.Cut(value, []byte("!"))
		property, value = bytes.TrimSpace(property), bytes.TrimSpace(value)
		if is(property, "display") && is(value, "none") || is(property, "visibility") && is(value, "hidden") {
			return true
		}
	}
	return false
}

func is(text []byte, word string) bool {
	return len(text) == len(word) && strings.EqualFold(string(text), word)
}

// metadata reads a meta, link or base element.
func (p *parser) metadata(tag atom.Atom) {
	var name, content []byte
	for more := true; more; {
		var key, value []byte
		key, value, more = p.tokens.TagAttr()
		switch string(key) {
		case "name", "property", "http-equiv", "rel":
			name = value
		case "content", "href":
			content = value
		}
	}
	switch {
	case tag == atom.Base && p.base == "":
		p.base = oneLine(content)
	case is(name, "description") || is(name, "og:description") && p.description == "":
		p.description = oneLine(content)
	case is(name, "og:title") && p.title == "":
		p.title = oneLine(content)
	case is(name, "og:type") || is(name, "generator"):
		p.namePage(content)
	case is(name, "canonical") || is(name, "og:url"):
		if parts := bytes.SplitN(content, []byte("/"), 4); len(parts) == 4 {
			p.namePage(parts[3])
		}
	case is(name, "refresh") && p.top().tag != atom.Noscript:
		p.refresh = oneLine(content)
	}
}

func (p *parser) script() {
	linked := false
	for more := true; more; {
		var key, value []byte
		key, value, more = p.tokens.TagAttr()
		linked = linked || string(key) == "type" && is(value, "application/ld+json")
	}
	if linked {
		for rest := range bytes.SplitSeq(p.rawText(), []byte(`"@type"`)) {
			if parts := bytes.SplitN(rest, []byte(`"`), 3); len(parts) == 3 {
				p.namePage(bytes.ToLower(parts[1]))
			}
		}
		return
	}
	p.scripts++
	p.tokens.Next()
}
