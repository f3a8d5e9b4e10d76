package search

import (
	"context"
	"strings"
	"time"

	"github.com/chela/chela/internal/rest"
	"github.com/chela/chela/internal/text"
	"github.com/chela/chela/provider"
)

func exa() Vendor {
	return Vendor{
		ID: "exa", Entry: "exa", About: "links and passages, found by meaning", KeyVars: []string{"EXA_API_KEY"},
		baseURL: "https://api.exa.ai", filters: timeFilters(provider.Country, provider.Domains), search: searchExa,
	}
}

func searchExa(ctx context.Context, a account, q provider.Query) (provider.Found, error) {
	body := fields{
		"query": q.Text, "numResults": q.Count, "type": "auto", "contents": fields{"highlights": true},
		"userLocation": q.Country, "includeDomains": q.Domains, "excludeDomains": q.ExcludedDomains,
	}
	start, end, _ := period(q)
	if q.Freshness != "" || q.After != "" {
		body["startPublishedDate"] = start.Format(time.RFC3339)
	}
	if q.Before != "" {
		body["endPublishedDate"] = end.Format(time.RFC3339)
	}
	type page struct {
		Title, URL, PublishedDate string
		Highlights                []string
	}
	var reply struct{ Results []page }
	if err := a.do(ctx, rest.Request{URL: a.url("/search"), Header: map[string]string{"x-api-key": a.key()}, JSON: body.set()}, &reply); err != nil {
		return provider.Found{}, err
	}
	return hitsOf(reply.Results, func(p page) provider.Hit {
		return provider.Hit{Title: p.Title, URL: p.URL, Snippet: strings.Join(p.Highlights, " … "), Published: text.Head(p.PublishedDate, len(time.DateOnly))}
	})
}
