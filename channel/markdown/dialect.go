package markdown

import (
	"github.com/yuin/goldmark/v2/ast"
	"github.com/yuin/goldmark/v2/extension"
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
		parser.WithInlineParsers(ranked(parser.NewCodeSpanParser(), parser.NewLinkParser(), parser.NewAutoLinkParser(), parser.NewEmphasisParser())...),
		parser.WithExtensions(extension.NewTableParser(), extension.NewLinkifyParser(), extension.NewStrikethroughParser(extension.WithParseDelimiterFunc(doubleTilde))),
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

// doubleTilde keeps the single tildes of "1~2 or 3~4".
func doubleTilde(block text.Reader, _ int, processor parser.DelimiterProcessor, pc parser.Context) ast.Node {
	return parser.ParseDelimiter(block, 2, processor, pc)
}
