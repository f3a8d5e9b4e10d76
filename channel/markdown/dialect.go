package markdown

import (
	"bytes"
	"unicode/utf8"

	"github.com/yuin/goldmark/v2/ast"
	"github.com/yuin/goldmark/v2/extension"
	gfm "github.com/yuin/goldmark/v2/extension/ast"
	"github.com/yuin/goldmark/v2/parser"
	"github.com/yuin/goldmark/v2/text"
	"github.com/yuin/goldmark/v2/util"
)

// newParser reads GitHub's Markdown, less the rules that swallow text: HTML and link definitions.
func newParser() parser.Parser {
	return parser.New(
		parser.WithDefaultParsers(false),
		parser.WithBlockParsers(ranked[parser.BlockParser](
			parser.NewSetextHeadingParser(), parser.NewThematicBreakParser(), shallow{parser.NewListParser()}, parser.NewListItemParser(),
			parser.NewCodeBlockParser(), parser.NewATXHeadingParser(), parser.NewFencedCodeBlockParser(),
			shallow{parser.NewBlockquoteParser()}, parser.NewParagraphParser(),
		)...),
		parser.WithInlineParsers(ranked[parser.InlineParser](
			parser.NewCodeSpanParser(), parser.NewLinkParser(), parser.NewAutoLinkParser(), emphasis{parser.NewEmphasisParser()}, strike{},
		)...),
		parser.WithExtensions(extension.NewTableParser(), extension.NewLinkifyParser()),
	)
}

func ranked[T any](rules ...T) (all []util.PrioritizedValue[T]) {
	for rank, rule := range rules {
		all = append(all, util.Prioritized(rule, rank))
	}
	return all
}

// shallow leaves absurdly deep nesting as text: each level costs every later line some work.
type shallow struct{ parser.BlockParser }

func (s shallow) Open(parent ast.Node, reader text.Reader, pc parser.Context) (ast.Node, parser.State) {
	if len(pc.OpenedBlocks()) > 32 {
		return nil, parser.NoChildren
	}
	return s.BlockParser.Open(parent, reader, pc)
}

// emphasis keeps the stars of "2*3*4" and "x**2 + y**2".
type emphasis struct{ parser.InlineParser }

func (e emphasis) Parse(parent ast.Node, reader text.Reader, pc parser.Context) ast.Node {
	line, _ := reader.PeekLine()
	before, after := reader.PrecedingCharacter(), bytes.TrimLeft(line, "*")
	operand := func(r rune) bool { return r < utf8.RuneSelf && util.IsAlphaNumeric(byte(r)) }
	if operand(before) && len(after) > 0 && operand(rune(after[0])) {
		reader.Advance(len(line) - len(after))
		return ast.NewText(text.NewSingleLineValueFromString(string(line[:len(line)-len(after)]), text.IdentityDecoder))
	}
	return e.InlineParser.Parse(parent, reader, pc)
}

// strike takes only double tildes, unlike GitHub's, so that "1~2 or 3~4" keeps its own.
type strike struct{}

func (strike) Trigger() []byte { return []byte{'~'} }

func (s strike) Parse(_ ast.Node, reader text.Reader, pc parser.Context) ast.Node {
	return parser.ParseDelimiter(reader, 2, s, pc)
}

func (strike) IsDelimiter(b byte) bool { return b == '~' }

func (strike) CanOpenCloser(opener, closer *parser.Delimiter) bool { return opener.Char == closer.Char }

func (strike) OnMatch(int) ast.Node { return gfm.NewStrikethrough() }
