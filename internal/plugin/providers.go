package plugin

import (
	"context"
	"encoding/json"
	"errors"
	"slices"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/chela/chela/internal/text"
	"github.com/chela/chela/provider"
)

// WebProviders returns the search and fetch providers of the plugins that are on.
func (h *Host) WebProviders() (searches []provider.Search, fetches []provider.Fetch) {
	l := h.lineup()
	for _, s := range l.slots {
		p := l.plugins[slices.IndexFunc(l.plugins, func(p Plugin) bool { return p.ID == s.plugin && p.Off == "" })]
		for _, id := range sortedKeys(p.Search) {
			if entry := p.Search[id]; entry.Server == s.name {
				searches = append(searches, provider.Search{ID: id, Filters: entry.Filters, Search: func(ctx context.Context, query provider.Query) (provider.Found, error) {
					return s.search(ctx, entry.Tool, query)
				}})
			}
		}
		for _, id := range sortedKeys(p.Fetch) {
			if entry := p.Fetch[id]; entry.Server == s.name {
				fetches = append(fetches, provider.Fetch{ID: id, Fetch: func(ctx context.Context, url string) (provider.Page, error) {
					return s.fetch(ctx, entry.Tool, url)
				}})
			}
		}
	}
	return searches, fetches
}

// search reads {hits}, {results} or a list of hits, and takes any other text for an answer in prose.
func (s *server) search(ctx context.Context, name string, query provider.Query) (provider.Found, error) {
	prose, data, err := s.provide(ctx, name, query)
	var found struct {
		provider.Found
		Results []provider.Hit
	}
	if json.Unmarshal(data, &found) != nil && json.Unmarshal(data, &found.Hits) != nil || found.Hits == nil && found.Results == nil && found.Answer == "" {
		return provider.Found{Answer: prose}, err
	}
	found.Hits = append(found.Hits, found.Results...)
	return found.Found, err
}

// fetch reads {markdown, title}, and takes any other text for the page itself.
func (s *server) fetch(ctx context.Context, name, url string) (page provider.Page, err error) {
	prose, data, err := s.provide(ctx, name, map[string]string{"url": url})
	if json.Unmarshal(data, &page) != nil || page.Markdown == "" {
		page = provider.Page{Markdown: prose}
	}
	return page, err
}

// provide calls a provider's tool, and returns its text and what may be JSON.
func (s *server) provide(ctx context.Context, name string, args any) (prose string, data []byte, err error) {
	if _, err := s.connect(ctx); err != nil {
		return "", nil, err
	}
	var members map[string]json.RawMessage
	if err := json.Unmarshal(encode(args), &members); err != nil {
		return "", nil, err
	}
	// A tool that takes only a query need not know of count.
	tools, _ := s.known().outcome()
	if i := slices.IndexFunc(tools, func(t *mcp.Tool) bool { return t.Name == name }); i >= 0 && reduce(tools[i].InputSchema).schema.Property("count") == nil {
		delete(members, "count")
	}
	answer, err := s.call(ctx, name, encode(members))
	if err != nil {
		return "", nil, err
	}
	prose, _ = contentOf(answer)
	if answer.IsError {
		return "", nil, errors.New(text.Shorten(prose, 500))
	}
	if answer.StructuredContent != nil {
		return prose, encode(answer.StructuredContent), nil
	}
	return prose, []byte(prose), nil
}
