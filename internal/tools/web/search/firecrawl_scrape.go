package search

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/chela/chela/channel/markdown"
	"github.com/chela/chela/internal/config"
	"github.com/chela/chela/internal/rest"
	"github.com/chela/chela/internal/text"
	"github.com/chela/chela/internal/untrusted"
	"github.com/chela/chela/provider"
	"github.com/chela/chela/tool"
)

// scraper is Firecrawl's page reader with the user's settings for it.
type scraper struct {
	account  account
	settings config.Scraper
}

// scraper merges the settings with those in their older place, tools.web.fetch.firecrawl.
func (s *Service) scraper(older config.Scraper) scraper {
	own := s.cfg.Plugins.Entries["firecrawl"].Config.WebFetch
	a := s.account(firecrawl())
	a.APIKey, a.BaseURL = cmp.Or(own.APIKey, older.APIKey, a.APIKey), cmp.Or(own.BaseURL, older.BaseURL, a.BaseURL)
	return scraper{a, config.Scraper{
		Enabled: cmp.Or(own.Enabled, older.Enabled), OnlyMainContent: cmp.Or(own.OnlyMainContent, older.OnlyMainContent),
		MaxAgeMs: cmp.Or(own.MaxAgeMs, older.MaxAgeMs), TimeoutSeconds: cmp.Or(own.TimeoutSeconds, older.TimeoutSeconds),
	}}
}

// Fetcher returns the provider that web_fetch falls back on, if there is one: that with the id,
// or for "" and "auto" the first registered, else Firecrawl.
func (s *Service) Fetcher(id string, older config.Scraper) (provider.Fetch, bool) {
	if registered, ok := s.registered.fetcher(id); ok {
		return registered, true
	}
	reader := s.scraper(older)
	fetch := func(ctx context.Context, link string) (provider.Page, error) {
		return within(ctx, reader.timeout(0), func(ctx context.Context) (provider.Page, error) { return reader.scrape(ctx, scrapeArgs{URL: link}) })
	}
	return provider.Fetch{ID: "firecrawl", Fetch: fetch}, (isAuto(id) || id == "firecrawl") && reader.account.setUp() && config.Or(reader.settings.Enabled, true)
}

func (r scraper) timeout(asked int) time.Duration {
	return seconds(max(asked, 0), cmp.Or(r.settings.TimeoutSeconds, pageTimeout))
}

func (r scraper) scrape(ctx context.Context, args scrapeArgs) (provider.Page, error) {
	body := fields{
		"url": args.URL, "formats": []string{"markdown"}, "onlyMainContent": config.Or(cmp.Or(args.OnlyMain, r.settings.OnlyMainContent), true),
		"timeout": r.timeout(args.Timeout).Milliseconds(), "proxy": cmp.Or(args.Proxy, "auto"), "storeInCache": config.Or(args.Store, true),
	}
	if maxAge := cmp.Or(args.MaxAgeMs, r.settings.MaxAgeMs); maxAge != nil {
		body["maxAge"] = maxAge // as a pointer, 0 is sent too: it skips Firecrawl's cache
	}
	data, err := askFirecrawl[struct {
		Markdown string
		Metadata struct {
			Title          any // a list, if the page has several
			URL, SourceURL string
			StatusCode     int
		}
	}](ctx, r.account, "/v2/scrape", body)
	about := data.Metadata
	page := provider.Page{URL: cmp.Or(about.URL, about.SourceURL, args.URL), Status: about.StatusCode, Title: rest.MessageIn(about.Title), Markdown: data.Markdown}
	switch {
	case err != nil:
		return page, err
	case page.Status >= http.StatusBadRequest:
		return page, fmt.Errorf("the page answered Firecrawl with HTTP %d", page.Status)
	case strings.TrimSpace(page.Markdown) == "":
		return page, errors.New("Firecrawl found no text on the page")
	}
	return page, nil
}

type scrapeArgs struct {
	URL      string `json:"url"`
	MaxChars int    `json:"maxChars,omitempty" jsonschema:"default 20000"`
	Offset   int    `json:"offset,omitempty" jsonschema:"the character to start at"`
	Mode     string `json:"extractMode,omitempty" enum:"markdown,text" arg:"hidden"`
	OnlyMain *bool  `json:"onlyMainContent,omitempty" jsonschema:"false keeps menus and footers" arg:"hidden"`
	MaxAgeMs *int   `json:"maxAgeMs,omitempty" jsonschema:"how old a cached copy may be; 0 reads the page anew" arg:"hidden"`
	Proxy    string `json:"proxy,omitempty" enum:"auto,basic,stealth,enhanced" arg:"hidden"`
	Store    *bool  `json:"storeInCache,omitempty" jsonschema:"false keeps the page out of Firecrawl's cache" arg:"hidden"`
	Timeout  int    `json:"timeoutSeconds,omitempty" jsonschema:"default 60" arg:"hidden"`
}

func (s *Service) firecrawlScrape() tool.Tool {
	reader := s.scraper(s.cfg.Tools.Web.Fetch.Firecrawl)
	spec := webSpec("firecrawl_scrape", "Read a public page in Firecrawl's browser, when web_fetch gets too little of it.", reader.account.lacks())
	spec.MaxText = maxPageText
	return tool.New(spec, func(ctx context.Context, args scrapeArgs) (tool.Result, error) {
		started := time.Now()
		if err := s.checkPublic(ctx, args.URL); err != nil {
			return tool.Result{}, err
		}
		minutes := s.cfg.Tools.Web.Search.CacheTTLMinutes
		maxAge := cmp.Or(args.MaxAgeMs, reader.settings.MaxAgeMs)
		if maxAge != nil {
			minutes = new(min(config.Or(minutes, 15), float64(*maxAge)/60_000))
		}
		key := []any{spec.Name, reader.account.identity(), reader.settings, args.URL, args.OnlyMain, args.Proxy, maxAge}
		page, cached, err := remember(s.cache, minutes, key, func() (provider.Page, error) {
			return call(ctx, s, reader.account, reader.timeout(args.Timeout), func(ctx context.Context) (provider.Page, error) { return reader.scrape(ctx, args) })
		})
		if err != nil {
			return tool.Result{}, err
		}
		if args.Mode == "text" {
			page.Markdown = markdown.Parse(page.Markdown).String()
		}
		content, more := window(page.Markdown, args.Offset, min(max(cmp.Or(args.MaxChars, usualPageChars), 1), maxPageChars))
		title := text.Shorten(oneLine(page.Title), maxTitle)
		result := outside(strings.TrimSpace("Read by Firecrawl. "+more), pageSource, strings.TrimSpace(title+"\nURL: "+page.URL)+"\n\n"+content)
		return result.WithDetails(fields{
			"url": args.URL, "finalUrl": page.URL, "status": page.Status, "title": untrusted.Wrap(pageSource, title), "extractor": "firecrawl",
			"extractMode": cmp.Or(args.Mode, "markdown"), "text": untrusted.Wrap(pageSource, content), "truncated": more != "", "cached": cached,
			"tookMs": time.Since(started).Milliseconds(), "externalContent": external("web_fetch", "firecrawl"),
		}), nil
	})
}
