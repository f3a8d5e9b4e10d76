package memory

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"strings"

	"github.com/chela/chela/internal/text"
	"github.com/chela/chela/internal/untrusted"
	"github.com/chela/chela/internal/workspace"
	"github.com/chela/chela/tool"
)

const (
	maxResults = 50
	maxQuery   = 4000
)

type searchArgs struct {
	Query      string   `json:"query"`
	MaxResults int      `json:"maxResults,omitempty" alias:"limit"`
	MinScore   *float64 `json:"minScore,omitempty" jsonschema:"0 to 1; default 0.35"`
	Corpus     string   `json:"corpus,omitempty" enum:"memory,wiki,all,sessions" jsonschema:"sessions: past conversations"`
}

type searchDetails struct {
	Results  []result `json:"results"`
	Provider string   `json:"provider"`
	Model    string   `json:"model,omitempty"`
	// Mode is "keyword" or "hybrid".
	Mode     string    `json:"mode"`
	Fallback *fallback `json:"fallback,omitempty"`
	Warning  string    `json:"warning,omitempty"`
}

type fallback struct {
	From   string `json:"from"`
	Reason string `json:"reason"`
}

type result struct {
	Path      string  `json:"path"`
	StartLine int     `json:"startLine"`
	EndLine   int     `json:"endLine"`
	Score     float64 `json:"score"`
	Snippet   string  `json:"snippet"`
	Source    string  `json:"source"`
	Corpus    string  `json:"corpus"`
	Citation  string  `json:"citation"`
	Untrusted bool    `json:"untrusted,omitempty"`
}

func (m *Memory) searchTool(settingsOf func(string) Settings) tool.Tool {
	spec := tool.Spec{
		Name: "memory_search",
		Doc:  "Search the notes in MEMORY.md and memory/**.md. Use it before answering about earlier work, decisions, people or preferences.",
		Narrow: func(schema *tool.Schema) {
			schema.Property("corpus").Schema.Enum = []string{"memory", "sessions", "all"}
		},
	}
	return tool.New(spec, func(ctx context.Context, args searchArgs) (tool.Result, error) {
		settings, p, err := open(ctx, settingsOf)
		if err = cmp.Or(err, args.check()); err != nil {
			return tool.Result{}, err
		}
		return m.search(ctx, args, settings, p)
	})
}

func (args searchArgs) check() error {
	switch {
	case strings.TrimSpace(args.Query) == "":
		return tool.Errorf(tool.Invalid, "query is empty")
	case len(args.Query) > maxQuery:
		return tool.Errorf(tool.TooLarge, "query is over %d bytes; give a few keywords", maxQuery)
	case args.MaxResults < 0:
		return tool.Errorf(tool.Invalid, "maxResults must be from 1 to %d", maxResults)
	}
	return checkCorpus(args.Corpus)
}

func checkCorpus(corpus string) error {
	if corpus == "wiki" {
		return tool.Errorf(tool.Unavailable, "chela has no wiki; leave corpus out to use the notes")
	}
	return nil
}

func (m *Memory) search(ctx context.Context, args searchArgs, settings Settings, p places) (tool.Result, error) {
	var shelves []shelf
	var remarks []string
	if args.Corpus != "sessions" {
		notes, problems, err := m.notesShelf(ctx, p)
		if err != nil {
			return tool.Result{}, err
		}
		shelves = append(shelves, notes)
		for _, problem := range problems {
			remarks = append(remarks, "Not searched: "+text.Visible(problem)+".")
		}
	}
	if args.Corpus == "sessions" || args.Corpus == "all" || args.Corpus == "" && settings.Sessions {
		sessions, err := m.sessionsShelf(ctx, settings.Transcripts)
		if err != nil {
			return tool.Result{}, err
		}
		shelves = append(shelves, sessions)
	}

	details := searchDetails{Results: []result{}, Provider: "none", Mode: "keyword"}
	var similar map[int64]float64
	if e := settings.Embedder; e != nil {
		var pending int
		var err error
		details.Provider, details.Model = e.Provider, e.Model
		if similar, pending, err = e.similar(ctx, shelves, args.Query); err != nil {
			details.Fallback = &fallback{e.Provider, text.Visible(untrusted.Defuse(text.Shorten(err.Error(), 200)))}
			remarks = append(remarks, "Keyword results only: the embeddings failed ("+details.Fallback.Reason+").")
		} else if details.Mode = "hybrid"; pending > 0 {
			remarks = append(remarks, "Not embedded yet, and so searched by keyword only: "+text.Count(pending, "passage")+".")
		}
	}

	count, minScore := min(cmp.Or(args.MaxResults, settings.MaxResults), maxResults), settings.MinScore
	if args.MinScore != nil {
		minScore = *args.MinScore
	}
	r := newRanking(args.Query)
	hits, err := r.rank(shelves, similar, count)
	if err = cmp.Or(err, ctx.Err()); err != nil {
		return tool.Result{}, err
	}
	for _, h := range r.choose(hits, count, minScore) {
		details.Results = append(details.Results, m.resultOf(h, p))
	}
	if args.MaxResults > maxResults && len(details.Results) == maxResults {
		remarks = append(remarks, fmt.Sprintf("A search gives at most %d results; narrow the query for others.", maxResults))
	}
	details.Warning = strings.Join(remarks, "\n")
	return details.report(), nil
}

func (m *Memory) resultOf(h hit, p places) result {
	r := result{
		Path: h.name, StartLine: h.line, EndLine: h.lastLine(), Score: math.Round(h.score*1000) / 1000,
		Snippet: strings.TrimRight(h.text, " \n"), Source: h.source, Corpus: h.source,
	}
	if h.source == "sessions" {
		r.Citation, r.Untrusted = "session "+h.name, h.stranger || m.Marks.Marked(h.name)
		return r
	}
	r.Path, r.Untrusted = workspace.Path{Real: h.name, Base: p.workspace}.String(), m.Marks.FileMarked(h.name)
	if r.Citation = fmt.Sprintf("%s#L%d", r.Path, r.StartLine); r.EndLine > r.StartLine {
		r.Citation += fmt.Sprintf("-L%d", r.EndLine)
	}
	return r
}

func (d searchDetails) report() tool.Result {
	var blocks []string
	outside := false
	for _, r := range d.Results {
		block := fmt.Sprintf("%s (%.2f)\n%s", text.Visible(r.Citation), r.Score, r.Snippet)
		if r.Untrusted {
			block, outside = untrusted.Wrap(markedSource, block), true
		}
		blocks = append(blocks, block)
	}
	if len(blocks) == 0 {
		blocks = append(blocks, "No matches.")
	}
	if outside {
		blocks[0] = untrusted.Warning + "\n" + blocks[0]
	}
	if d.Warning != "" {
		blocks = append(blocks, d.Warning)
	}
	reported := tool.Text(strings.Join(blocks, "\n\n")).WithDetails(d)
	reported.Untrusted = outside
	return reported
}
