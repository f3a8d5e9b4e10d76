package search

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/chela/chela/internal/rest"
	"github.com/chela/chela/internal/text"
	"github.com/chela/chela/provider"
)

func searXNG() Vendor {
	return Vendor{
		ID: "searxng", Entry: "searxng", About: "links and snippets, from your own server", SelfHosted: true, baseVar: "SEARXNG_BASE_URL",
		filters: []provider.Filter{provider.Freshness, provider.Language}, search: searchSearXNG,
	}
}

func searchSearXNG(ctx context.Context, a account, q provider.Query) (provider.Found, error) {
	language := cmp.Or(q.Language, a.Language)
	if base, region, _ := strings.Cut(language, "-"); isCode(region) {
		language = base + "-" + strings.ToUpper(region)
	} else {
		language = base
	}
	params := fields{"q": quoteCommands(q.Text, "!:<"), "format": "json", "categories": a.Categories, "language": language, "time_range": q.Freshness}
	type page struct {
		result
		PublishedDate string
	}
	var reply struct {
		Results []page
		Failed  [][]any `json:"unresponsive_engines"`
	}
	err := a.do(ctx, rest.Request{URL: a.url("/search") + "?" + params.query()}, &reply)
	if statusOf(err) == http.StatusForbidden {
		err = fmt.Errorf("%w (add json to search.formats in the server's settings.yml)", err)
	}
	if err == nil && len(reply.Results) == 0 && len(reply.Failed) > 0 { // an outage comes inside HTTP 200
		err = fmt.Errorf("it found nothing, and these engines failed: %v", reply.Failed)
	}
	if err != nil {
		return provider.Found{}, err
	}
	return hitsOf(reply.Results, func(p page) provider.Hit {
		p.Date = text.Head(p.PublishedDate, len(time.DateOnly))
		return p.hit()
	})
}
