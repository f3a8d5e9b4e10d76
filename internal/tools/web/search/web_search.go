package search

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/chela/chela/internal/config"
	"github.com/chela/chela/provider"
	"github.com/chela/chela/tool"
)

func (s *Service) webSearch() tool.Tool {
	settings := s.cfg.Tools.Web.Search
	spec := webSpec("web_search", "Search the web. Gives titles, URLs and snippets, or an answer with sources. Read a page with web_fetch.", "")
	if !config.Or(settings.Enabled, true) {
		spec.Unavailable = "tools.web.search.enabled is false"
	}
	spec.Narrow = s.offerUsableFilters
	return tool.New(spec, func(ctx context.Context, args searchArgs) (tool.Result, error) {
		started := time.Now()
		q, err := args.query(settings.MaxResults)
		if err != nil {
			return tool.Result{}, err
		}
		out, err := s.run(ctx, s.chain(), q)
		if err != nil {
			return tool.Result{}, err
		}
		return present(q.Text, out, started), nil
	})
}

// offerUsableFilters drops from the schema the filters that no provider in use has.
func (s *Service) offerUsableFilters(schema *tool.Schema) {
	usable := []provider.Filter{"query", "count"}
	for _, e := range s.chain() {
		usable = append(usable, e.Filters...)
	}
	schema.Properties = slices.DeleteFunc(schema.Properties, func(p tool.Property) bool { return !slices.Contains(usable, provider.Filter(p.Name)) })
}

// Standing is one provider's place in the setup.
type Standing struct {
	ID string
	// Problem says why it cannot be asked, if so.
	Problem string
}

// Order lists the providers that a query may go to, in turn. It asks none of them.
func (s *Service) Order() (order []Standing) {
	for _, e := range s.chain() {
		order = append(order, Standing{e.ID, e.problem})
	}
	return order
}

// Lacks says what a vendor needs before it can be asked, or "".
func (s *Service) Lacks(v Vendor) string { return s.account(v).lacks() }

// Try makes one search at a vendor, past the cache and the fallbacks. It returns the number of hits.
func (s *Service) Try(ctx context.Context, v Vendor) (int, error) {
	e := s.builtIn(s.account(v))
	if e.problem != "" {
		return 0, errors.New(e.problem)
	}
	found, err := e.ask(ctx, provider.Query{Text: "latest release of the Go programming language", Count: 3})
	return len(found.Hits), err
}
