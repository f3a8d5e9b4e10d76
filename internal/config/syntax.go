package config

import (
	"fmt"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/titanous/json5"
)

const maxNesting = 64

// Node is a JSON5 value that remembers where it stands. The JSON5 library reads
// the scalars; it keeps no positions, and messages must name file, line and key.
type Node struct {
	// Value is nil, a bool, a float64, a string, a []*Node or a []Member.
	Value any
	// Start and End are byte offsets in the source.
	Start, End int
	source     *source
}

// Member is a key of an object, and its value.
type Member struct {
	Key string
	// Start is the byte offset of the key.
	Start int
	*Node
}

type source struct{ name, text string }

// Where names the node's file and line.
func (n *Node) Where() string { return n.source.where(n.Start) }

func (s *source) where(offset int) string {
	return s.name + ":" + strconv.Itoa(1+strings.Count(s.text[:offset], "\n"))
}

// Parse reads JSON5 text. Text that holds only comments is an empty object.
func Parse(name, text string) (*Node, error) {
	p := parser{source: &source{name, text}}
	if p.skipBlank(); p.at == len(text) {
		return &Node{Value: []Member{}, source: p.source}, nil
	}
	root, err := p.value(0)
	if p.skipBlank(); err == nil && p.at < len(text) {
		err = p.unexpected("the end of the file")
	}
	return root, err
}

type parser struct {
	*source
	at int
}

func (p *parser) value(depth int) (node *Node, err error) {
	if depth > maxNesting {
		return nil, fmt.Errorf("%s: nested deeper than %d levels", p.where(p.at), maxNesting)
	}
	p.skipBlank()
	node = &Node{Start: p.at, source: p.source}
	switch {
	case p.take('{'):
		members := []Member{}
		err = p.list('}', func() error {
			member, err := p.member(depth)
			members = append(members, member)
			return err
		})
		node.Value = members
	case p.take('['):
		items := []*Node{}
		err = p.list(']', func() error {
			item, err := p.value(depth + 1)
			items = append(items, item)
			return err
		})
		node.Value = items
	default:
		node.Value, err = p.scalar()
	}
	node.End = p.at
	return node, err
}

func (p *parser) list(closer byte, item func() error) error {
	for !p.take(closer) {
		if err := item(); err != nil {
			return err
		}
		if p.take(closer) {
			break
		}
		if !p.take(',') {
			return p.unexpected(fmt.Sprintf("',' or '%c'", closer))
		}
	}
	return nil
}

func (p *parser) member(depth int) (member Member, err error) {
	member.Start = p.at
	if p.atQuote() {
		key, err := p.scalar()
		if err != nil {
			return member, err
		}
		member.Key, _ = key.(string)
	} else if member.Key = p.word("_$"); member.Key == "" {
		return member, p.unexpected("a key or '}'")
	}
	if !p.take(':') {
		return member, p.unexpected("':' after " + member.Key)
	}
	member.Node, err = p.value(depth + 1)
	return member, err
}

func (p *parser) scalar() (value any, err error) {
	start := p.at
	if p.atQuote() {
		p.skipString()
	} else if p.word("+-.") == "" {
		return nil, p.unexpected("a value")
	}
	// The library needs to see what follows a number, so the value goes into a list.
	var one [1]any
	if json5.Unmarshal([]byte("["+p.text[start:p.at]+"]"), &one) != nil {
		return nil, fmt.Errorf("%s: this is not a string, number, true, false or null; is a quote missing?", p.where(start))
	}
	return one[0], nil
}

func (p *parser) atQuote() bool {
	return p.at < len(p.text) && (p.text[p.at] == '"' || p.text[p.at] == '\'')
}

func (p *parser) skipString() {
	quote := p.text[p.at]
	for p.at++; p.at < len(p.text) && p.text[p.at] != quote; p.at++ {
		if p.text[p.at] == '\\' {
			p.at++
		}
	}
	p.at = min(p.at+1, len(p.text))
}

func (p *parser) word(extra string) string {
	rest := p.text[p.at:]
	after := strings.TrimLeftFunc(rest, func(r rune) bool {
		return unicode.IsLetter(r) || unicode.IsDigit(r) || strings.ContainsRune(extra, r)
	})
	p.at += len(rest) - len(after)
	return rest[:len(rest)-len(after)]
}

func (p *parser) take(c byte) bool {
	p.skipBlank()
	if p.at < len(p.text) && p.text[p.at] == c {
		p.at++
		return true
	}
	return false
}

func (p *parser) skipBlank() {
	for {
		rest := strings.TrimLeftFunc(p.text[p.at:], func(r rune) bool { return unicode.IsSpace(r) || r == '\ufeff' })
		p.at = len(p.text) - len(rest)
		switch {
		case strings.HasPrefix(rest, "//"):
			p.at += strings.IndexAny(rest+"\n", "\r\n")
		case strings.HasPrefix(rest, "/*") && strings.Contains(rest[2:], "*/"):
			p.at += strings.Index(rest[2:], "*/") + 4
		default:
			return
		}
	}
}

func (p *parser) unexpected(wanted string) error {
	found := "the end of the file"
	if r, size := utf8.DecodeRuneInString(p.text[p.at:]); size > 0 {
		found = strconv.QuoteRune(r)
	}
	return fmt.Errorf("%s: expected %s, found %s", p.where(p.at), wanted, found)
}
