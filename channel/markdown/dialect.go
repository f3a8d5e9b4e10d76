package markdown

import (
	"bytes"

	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/extension"
	"github.com/yuin/goldmark/parser"
	"github.com/yuin/goldmark/text"
	"github.com/yuin/goldmark/util"
)

// newParser reads GitHub's Markdown, less the rules that swallow text: HTML and link definitions.
func newParser() parser.Parser {
	return parser.NewParser(
		parser.WithBlockParsers(ranked(
			parser.NewSetextHeadingParser(), parser.NewThematicBreakParser(), shallow{parser.NewListParser()}, parser.NewListItemParser(),
			parser.NewCodeBlockParser(), parser.NewATXHeadingParser(), parser.NewFencedCodeBlockParser(),
			shallow{parser.NewBlockquoteParser()}, parser.NewParagraphParser(),
		)...),
		parser.WithInlineParsers(ranked(
			parser.NewCodeSpanParser(), parser.NewLinkParser(), parser.NewAutoLinkParser(), parser.NewEmphasisParser(),
			doubleTilde{extension.NewStrikethroughParser()}, extension.NewLinkifyParser(),
		)...),
		parser.WithParagraphTransformers(ranked(wholeTable{extension.NewTableParagraphTransformer()})...),
		parser.WithASTTransformers(ranked(extension.NewTableASTTransformer())...),
	)
}

func ranked(rules ...any) (all []util.PrioritizedValue) {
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
type doubleTilde struct{ parser.InlineParser }

func (d doubleTilde) Parse(parent ast.Node, reader text.Reader, pc parser.Context) ast.Node {
	if line, _ := reader.PeekLine(); !bytes.HasPrefix(line, []byte("~~")) {
		return nil
	}
	return d.InlineParser.Parse(parent, reader, pc)
}

// wholeTable leaves a table as text if a row is wider than the header, whose extra cells would be dropped.
type wholeTable struct{ parser.ParagraphTransformer }

func (w wholeTable) Transform(node *ast.Paragraph, reader text.Reader, pc parser.Context) {
	columns := 0
	for _, segment := range node.Lines().Sliced(0, node.Lines().Len()) {
		line := bytes.TrimSpace(segment.Value(reader.Source()))
		line = bytes.TrimSuffix(bytes.TrimPrefix(bytes.ReplaceAll(line, []byte(`\|`), []byte("x")), []byte("|")), []byte("|"))
		cells := bytes.Count(line, []byte("|")) + 1
		if columns == 0 && len(bytes.Trim(line, "|:- \t")) == 0 {
			columns = cells
		} else if columns > 0 && cells > columns {
			return
		}
	}
	w.ParagraphTransformer.Transform(node, reader, pc)
}
