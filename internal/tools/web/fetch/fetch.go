// Package fetch is the web_fetch tool: it downloads a URL and gives its content in a form that a model can read.
package fetch

import (
	"cmp"
	"context"
	"errors"
	"net/url"
	"strings"
	"sync"
	"time"

	"github.com/chela/chela/channel/markdown"
	"github.com/chela/chela/internal/config"
	"github.com/chela/chela/internal/netguard"
	"github.com/chela/chela/internal/store"
	"github.com/chela/chela/internal/text"
	"github.com/chela/chela/provider"
	"github.com/chela/chela/tool"
)

const (
	defaultMaxChars = 20_000
	leastChars      = 100
	maxURL          = 8192
	// maxParsedMarkdown bounds the parser's time. Longer Markdown keeps its marks in text mode.
	maxParsedMarkdown = 200_000
	// noteRoom is for what a result holds besides the page: its title, address and notes.
	noteRoom = 2*maxURL + 8000
)

type args struct {
	URL         string `json:"url" jsonschema:"http or https"`
	ExtractMode string `json:"extractMode,omitempty" enum:"markdown,text"`
	MaxChars    int    `json:"maxChars,omitempty"`
	Offset      int    `json:"offset,omitempty" jsonschema:"character to continue from"`
	Full        bool   `json:"full,omitempty" jsonschema:"keep menus, sidebars and comments too"`
	Encoding    string `json:"encoding,omitempty" arg:"hidden" jsonschema:"the page's charset, where it declares none or a wrong one"`
}

// Fetcher serves web_fetch under one config. It is safe for concurrent use.
type Fetcher struct {
	settings  config.WebFetch
	guard     *netguard.Guard
	transport func() *netguard.Transport
	provider  func() (provider.Fetch, bool)
	cache     *cache
}

// New returns a Fetcher. fallback gives the provider for pages that cannot be read directly, if there is one.
func New(settings config.WebFetch, guard *netguard.Guard, db *store.Store, fallback func() (provider.Fetch, bool)) *Fetcher {
	settings.MaxChars = cmp.Or(settings.MaxChars, defaultMaxChars)
	settings.MaxCharsCap = max(leastChars, cmp.Or(settings.MaxCharsCap, max(defaultMaxChars, settings.MaxChars)))
	settings.MaxResponseBytes = min(max(cmp.Or(settings.MaxResponseBytes, maxResponseBytes), leastResponseBytes), maxResponseBytes)
	life := time.Duration(config.Or(settings.CacheTTLMinutes, 15.0) * float64(time.Minute))
	return &Fetcher{settings, guard, sync.OnceValue(guard.Transport), fallback, &cache{life: life, db: db}}
}

// Close closes the connections that are kept for reuse.
func (f *Fetcher) Close() { f.transport().CloseIdleConnections() }

// Tool returns web_fetch.
func (f *Fetcher) Tool() tool.Tool {
	spec := tool.Spec{
		Name: "web_fetch", Group: "web", ReadOnly: true, OpenWorld: true,
		Doc:     "Read a URL: a page's main content as Markdown, or a PDF, JSON, text or image. Runs no JavaScript.",
		MaxText: 4*f.settings.MaxCharsCap + noteRoom,
	}
	if !config.Or(f.settings.Enabled, true) {
		spec.Unavailable = "tools.web.fetch.enabled is false"
	}
	return tool.New(spec, f.run)
}

func (f *Fetcher) run(ctx context.Context, a args) (tool.Result, error) {
	started := time.Now()
	target, err := a.check()
	if err != nil {
		return tool.Result{}, err
	}
	key := a.cacheKey(target)
	// A command-line call ends with its process, so the page that it is part way through waits on disk.
	oneShot := tool.CallerOf(ctx).OneShot
	p := f.cache.get(key)
	if p == nil && oneShot && a.Offset > 0 {
		p = f.cache.restore(key)
	}
	cached := p != nil
	if !cached {
		if p, err = f.load(ctx, target, a); err != nil {
			if failed, ok := errors.AsType[*pageError](err); ok {
				return failed.result(), nil
			}
			return tool.Result{}, err
		}
		f.cache.put(key, p)
	}
	part, err := p.part(a.Offset, min(max(cmp.Or(a.MaxChars, f.settings.MaxChars), leastChars), f.settings.MaxCharsCap))
	if err != nil {
		return tool.Result{}, err
	}
	if oneShot && !cached && part.end < p.Chars {
		if err := f.cache.save(key, p); err != nil {
			tool.CallerOf(ctx).Progress("the page could not be kept for the next call: " + err.Error())
		}
	}
	return p.result(a, part, cached, started), nil
}

func (a *args) check() (*url.URL, error) {
	a.ExtractMode = cmp.Or(a.ExtractMode, "markdown")
	if a.Offset < 0 || a.MaxChars < 0 {
		return nil, tool.Errorf(tool.Invalid, "offset and maxChars cannot be negative.")
	}
	if a.Encoding != "" {
		if _, err := text.Named(a.Encoding); err != nil {
			return nil, tool.Errorf(tool.Invalid, "%w.", err)
		}
	}
	target, err := url.Parse(strings.TrimSpace(a.URL))
	if err != nil {
		return nil, tool.Errorf(tool.Invalid, "url is not a valid URL: %w.", errors.Unwrap(err))
	}
	if !fetchable(target) {
		return nil, tool.Errorf(tool.Invalid, "url must start with http:// or https://, name a host and be at most %d bytes long.", maxURL)
	}
	return target, nil
}

func fetchable(target *url.URL) bool {
	return (target.Scheme == "http" || target.Scheme == "https") && target.Hostname() != "" && len(target.String()) <= maxURL
}

// load reads a page directly, and failing that through the provider.
func (f *Fetcher) load(ctx context.Context, target *url.URL, a args) (*page, error) {
	p, err := f.direct(ctx, target, a)
	if failed, ok := errors.AsType[*pageError](err); ok && failed.worthRetry && ctx.Err() == nil {
		var problem error
		if p, problem = f.fallback(ctx, target); p != nil {
			err = nil
		} else if problem != nil {
			failed.outside = strings.TrimSpace(failed.outside + "\n\n" + problem.Error())
		}
	} else if err == nil && p.Extractor == wholePage && !a.Full { // readability is off
		if scraped, _ := f.fallback(ctx, target); scraped != nil { // the whole page is still an answer
			p = scraped
		}
	}
	if err = cmp.Or(ctx.Err(), err); err != nil {
		return nil, err
	}
	if a.ExtractMode == "text" && p.ContentType == "text/markdown" && len(p.Content) <= maxParsedMarkdown {
		p.Content = markdown.Parse(p.Content).String()
	}
	p.finish()
	return p, nil
}
