package memory

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"github.com/chela/chela/internal/text"
	"github.com/chela/chela/internal/untrusted"
	"github.com/chela/chela/internal/workspace"
	"github.com/chela/chela/tool"
)

const (
	usualLines = 120
	maxPage    = 12_000
	// markedSource labels what was written by a session that had seen outside content.
	markedSource = "Memory written after outside content"
)

type getArgs struct {
	Path   string `json:"path"`
	From   int    `json:"from,omitempty" alias:"offset" jsonschema:"first line, from 1"`
	Lines  int    `json:"lines,omitempty" alias:"limit"`
	Skip   int    `json:"skip,omitempty" arg:"hidden" jsonschema:"bytes of the first line to pass over"`
	Corpus string `json:"corpus,omitempty" enum:"memory,wiki,all" arg:"hidden"`
}

type page struct {
	Text      string `json:"text"`
	Path      string `json:"path"`
	From      int    `json:"from,omitempty"`
	Lines     int    `json:"lines,omitempty"`
	Truncated bool   `json:"truncated,omitempty"`
	NextFrom  int    `json:"nextFrom,omitempty"`
}

func (m *Memory) getTool(settingsOf func(string) Settings) tool.Tool {
	spec := tool.Spec{Name: "memory_get", Doc: "Read lines of a note that memory_search found."}
	return tool.New(spec, func(ctx context.Context, args getArgs) (tool.Result, error) {
		_, p, err := open(ctx, settingsOf)
		if err = cmp.Or(err, checkCorpus(args.Corpus)); err != nil {
			return tool.Result{}, err
		}
		if min(args.From, args.Lines, args.Skip) < 0 {
			return tool.Result{}, tool.Errorf(tool.Invalid, "from, lines and skip cannot be negative")
		}
		path, err := workspace.Resolve(ctx, args.Path)
		if err != nil {
			return tool.Result{}, err
		}
		if _, ours := p.rootOf(path.Real); !ours || !isNote(path.Real) {
			return tool.Result{}, tool.Errorf(tool.Denied, "%s is not a note: memory_get reads MEMORY.md and the .md files under memory/ and extraPaths", args.Path)
		}
		content, err := p.text(ctx, path.Real)
		if errors.Is(err, fs.ErrNotExist) {
			return tool.Textf("%s does not exist yet.", path).WithDetails(page{Path: path.String()}), nil
		} else if err != nil {
			return tool.Result{}, err
		}
		shown, remark := pageOf(content, args)
		shown.Path = path.String()
		result := tool.Text(shown.Text)
		if m.Marks.FileMarked(path.Real) {
			result = untrusted.Result(markedSource, shown.Text)
		}
		if remark != "" {
			result.Content[0].Text = strings.TrimPrefix(result.Content[0].Text+"\n\n["+remark+"]", "\n\n")
		}
		return result.WithDetails(shown), nil
	})
}

// pageOf cuts out the lines that were asked for, and says how to get the rest.
func pageOf(content string, args getArgs) (shown page, remark string) {
	lines := slices.Collect(strings.Lines(content))
	shown.From = max(args.From, 1)
	if shown.From > len(lines) {
		return shown, "The note has " + text.Count(len(lines), "line") + "."
	}
	rest := lines[shown.From-1:]
	rest[0] = text.FromRuneStart(rest[0][min(args.Skip, len(rest[0])):])
	if len(rest[0]) > maxPage {
		shown.Text, shown.Lines, shown.Truncated = text.Head(rest[0], maxPage), 1, true
		return shown, fmt.Sprintf("Line %d has %d more bytes. Continue with from=%[1]d skip=%[3]d.", shown.From, len(rest[0])-len(shown.Text), args.Skip+len(shown.Text))
	}
	for size := 0; shown.Lines < min(len(rest), cmp.Or(args.Lines, usualLines)); shown.Lines++ {
		if size += len(rest[shown.Lines]); size > maxPage {
			break
		}
	}
	shown.Text = strings.TrimSuffix(strings.Join(rest[:shown.Lines], ""), "\n")
	if left := len(rest) - shown.Lines; left > 0 {
		shown.Truncated, shown.NextFrom = true, shown.From+shown.Lines
		remark = fmt.Sprintf("%s left. Continue with from=%d.", text.Count(left, "line"), shown.NextFrom)
	}
	return shown, remark
}
