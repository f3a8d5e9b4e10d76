package search

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/chela/chela/provider"
	"github.com/chela/chela/tool"
)

const maxFirecrawlCount = 100

func firecrawl() Vendor {
	return Vendor{
		ID: "firecrawl", Entry: "firecrawl", About: "links and snippets; its key also lets web_fetch read pages that need a browser",
		KeyVars: []string{"FIRECRAWL_API_KEY"}, SelfHosted: true, baseVar: "FIRECRAWL_BASE_URL", baseURL: "https://api.firecrawl.dev",
		filters: timeFilters(provider.Country, provider.Domains),
		search: func(ctx context.Context, a account, q provider.Query) (provider.Found, error) {
			return searchFirecrawl(ctx, a, firecrawlQuery(q))
		},
	}
}

func firecrawlQuery(q provider.Query) fields {
	body := fields{"query": q.Text, "limit": q.Count, "country": q.Country, "includeDomains": q.Domains, "excludeDomains": q.ExcludedDomains}
	if start, end, set := period(q); q.Freshness != "" {
		body["tbs"] = "qdr:" + q.Freshness[:1]
	} else if set {
		body["tbs"] = "cdr:1,cd_min:" + start.Format("01/02/2006") + ",cd_max:" + end.Format("01/02/2006")
	}
	return body
}

// askFirecrawl returns a reply's data. A failure can come inside HTTP 200.
func askFirecrawl[T any](ctx context.Context, a account, path string, body fields) (T, error) {
	var reply struct {
		Success bool
		Error   string
		Data    T
	}
	a.BaseURL = strings.TrimSuffix(strings.TrimRight(a.BaseURL, "/"), "/v2")
	err := a.post(ctx, path, body.set(), &reply)
	if err == nil && !reply.Success {
		err = errors.New(cmp.Or(reply.Error, "the reply does not report success"))
	}
	return reply.Data, err
}

func searchFirecrawl(ctx context.Context, a account, body fields) (found provider.Found, err error) {
	type page struct {
		result
		Description, Markdown, ImageURL string
	}
	data, err := askFirecrawl[struct{ Web, News, Images []page }](ctx, a, "/v2/search", body)
	for _, p := range slices.Concat(data.Web, data.News, data.Images) {
		p.Snippet = cmp.Or(p.Markdown, p.Description, p.Snippet)
		if p.ImageURL != "" && p.Snippet == "" {
			p.URL, p.Snippet = p.ImageURL, "An image on "+p.URL
		}
		found.Hits = append(found.Hits, p.hit())
	}
	return found, err
}

type firecrawlArgs struct {
	Query      string   `json:"query"`
	Count      int      `json:"count,omitempty" jsonschema:"1-100"`
	Sources    []string `json:"sources,omitempty" enum:"web,news,images"`
	Categories []string `json:"categories,omitempty" jsonschema:"github, research or pdf"`
	Scrape     bool     `json:"scrapeResults,omitempty" jsonschema:"give the start of each page"`
	Include    []string `json:"includeDomains,omitempty" jsonschema:"only these domains" arg:"hidden"`
	Exclude    []string `json:"excludeDomains,omitempty" jsonschema:"all but these domains" arg:"hidden"`
	Time       string   `json:"tbs,omitempty" jsonschema:"a time filter such as qdr:w" arg:"hidden"`
	Location   string   `json:"location,omitempty" jsonschema:"a place to search from" arg:"hidden"`
	Country    string   `json:"country,omitempty" jsonschema:"2-letter code" arg:"hidden"`
	Timeout    int      `json:"timeoutSeconds,omitempty" jsonschema:"default 60" arg:"hidden"`
}

func (s *Service) firecrawlSearch() tool.Tool {
	a := s.account(firecrawl())
	spec := webSpec("firecrawl_search", "Search the web, news or images through Firecrawl, optionally with each page's text.", a.lacks())
	return tool.New(spec, func(ctx context.Context, args firecrawlArgs) (tool.Result, error) {
		started := time.Now()
		for _, domain := range args.Exclude {
			args.Include = append(args.Include, "-"+domain)
		}
		q, err := searchArgs{Query: args.Query, Country: args.Country, Domains: args.Include}.query(s.cfg.Tools.Web.Search.MaxResults)
		if err != nil {
			return tool.Result{}, err
		}
		q.Count = min(max(cmp.Or(args.Count, q.Count), 1), maxFirecrawlCount)
		body := firecrawlQuery(q)
		maps.Copy(body, fields{"sources": args.Sources, "categories": args.Categories, "tbs": args.Time, "location": args.Location})
		count := q.Count * max(len(args.Sources), 1) // the limit holds for each source
		room := min(maxAllText/count, maxSnippet)
		if args.Scrape {
			body["scrapeOptions"], room = fields{"formats": []string{"markdown"}}, maxAllText/count
		}
		out := outcome{by: a.ID}
		out.Found, out.cached, err = remember(s.cache, s.cfg.Tools.Web.Search.CacheTTLMinutes, []any{spec.Name, a.identity(), body.set()}, func() (provider.Found, error) {
			return call(ctx, s, a, seconds(max(args.Timeout, 0), pageTimeout), func(ctx context.Context) (provider.Found, error) {
				found, err := searchFirecrawl(ctx, a, body)
				return tidy(found, count, room), err
			})
		})
		if err != nil {
			return tool.Result{}, err
		}
		return present(q.Text, out, started), nil
	})
}
