package search

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/chela/chela/internal/text"
	"github.com/chela/chela/internal/untrusted"
	"github.com/chela/chela/tool"
)

const (
	maxExtractURLs = 20
	maxChunks      = 5
	maxImages      = 20
)

type extractArgs struct {
	URLs   []string `json:"urls" jsonschema:"up to 20" alias:"url"`
	Query  string   `json:"query,omitempty" jsonschema:"keep only the passages about this"`
	Depth  string   `json:"extract_depth,omitempty" enum:"basic,advanced" jsonschema:"advanced runs scripts"`
	Chunks int      `json:"chunks_per_source,omitempty" jsonschema:"passages a page, 1-5; needs query" arg:"hidden"`
	Images bool     `json:"include_images,omitempty" jsonschema:"list the pages' images" arg:"hidden"`
	Offset int      `json:"offset,omitempty" jsonschema:"the character at which each page starts" arg:"hidden"`
}

type extraction struct {
	Results []struct {
		URL     string   `json:"url"`
		Content string   `json:"raw_content"`
		Images  []string `json:"images"`
	} `json:"results"`
	Failed []struct {
		URL   string `json:"url"`
		Error string `json:"error"`
	} `json:"failed_results"`
}

func (s *Service) tavilyExtract() tool.Tool {
	a := s.account(tavily())
	spec := webSpec("tavily_extract", "Read several public pages at once, through Tavily.", a.lacks())
	spec.MaxText = maxPageText
	return tool.New(spec, func(ctx context.Context, args extractArgs) (tool.Result, error) {
		started := time.Now()
		switch {
		case len(args.URLs) == 0 || len(args.URLs) > maxExtractURLs:
			return tool.Result{}, tool.Errorf(tool.Invalid, "give 1 to %d urls", maxExtractURLs)
		case args.Chunks != 0 && (args.Query == "" || args.Chunks < 0 || args.Chunks > maxChunks):
			return tool.Result{}, tool.Errorf(tool.Invalid, "chunks_per_source needs a query, and must be 1 to %d", maxChunks)
		}
		if err := s.checkPublic(ctx, args.URLs...); err != nil {
			return tool.Result{}, err
		}
		body := fields{
			"urls": args.URLs, "query": args.Query, "extract_depth": args.Depth, "chunks_per_source": args.Chunks,
			"include_images": args.Images, "format": "markdown",
		}.set()
		reply, _, err := remember(s.cache, s.cfg.Tools.Web.Search.CacheTTLMinutes, []any{spec.Name, a.identity(), body}, func() (extraction, error) {
			return call(ctx, s, a, seconds(0, pageTimeout), func(ctx context.Context) (reply extraction, err error) {
				if err = a.post(ctx, "/extract", body, &reply); err == nil && len(reply.Results) == 0 {
					err = errors.New(strings.TrimSpace("it read no page\n" + reply.failures()))
				}
				return reply, err
			})
		})
		if err != nil {
			return tool.Result{}, err
		}
		return reply.present(args, started), nil
	})
}

// failures lists the pages that could not be read. They come inside HTTP 200.
func (e extraction) failures() string {
	var failed []failure
	for _, page := range e.Failed {
		failed = append(failed, failure{page.URL, text.Shorten(page.Error, maxTitle)})
	}
	return describeFailures(failed)
}

func (e extraction) present(args extractArgs, started time.Time) tool.Result {
	var parts []string
	results, failed := []fields{}, []fields{}
	for _, page := range e.Results {
		content, more := window(page.Content, args.Offset, min(usualPageChars, maxPageChars/len(e.Results)))
		images := page.Images[:min(len(page.Images), maxImages)]
		parts = append(parts, strings.TrimSpace(strings.Join(append([]string{"URL: " + page.URL, content, more}, images...), "\n")))
		results = append(results, fields{"url": page.URL, "rawContent": untrusted.Wrap(pageSource, content), "images": images, "truncated": more != ""}.set())
	}
	if len(e.Failed) > 0 {
		parts = append(parts, "Not read:\n"+e.failures())
	}
	for _, page := range e.Failed {
		failed = append(failed, fields{"url": page.URL, "error": wrap(page.Error)})
	}
	heading := fmt.Sprintf("Tavily read %d of %s.", len(e.Results), text.Count(len(args.URLs), "page"))
	return outside(heading, pageSource, strings.Join(parts, "\n\n")).WithDetails(fields{
		"provider": "tavily", "count": len(results), "results": results, "failedResults": failed,
		"tookMs": time.Since(started).Milliseconds(), "externalContent": external("web_fetch", "tavily"),
	})
}
