package app

import (
	"context"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/chela/chela/internal/config"
	"github.com/chela/chela/internal/tools/web/search"
	"github.com/chela/chela/provider"
	"github.com/chela/chela/tool"
)

type searchParts struct {
	webProviders search.Registry
	// searching is the service of the config that tools were last built from.
	searching atomic.Pointer[search.Service]
}

// wireSearch sets up the search tools.
func (a *App) wireSearch() feature {
	return feature{
		tools: func(cfg *config.Config) []tool.Tool { return a.Search(cfg).Tools() },
		check: func(_ context.Context, cfg *config.Config) []Finding { return a.checkSearch(cfg) },
	}
}

// Search returns the search service for a config, which need not be the one in force.
func (a *App) Search(cfg *config.Config) *search.Service {
	service := a.searching.Load()
	if service == nil || service.Config() != cfg { // keeping it keeps its connections
		service = search.New(cfg, a.Store, &a.webProviders)
		a.searching.Store(service)
	}
	return service
}

// RegisterSearch adds a search provider. It serves from the next call, and outlasts reloads.
func (a *App) RegisterSearch(added provider.Search) error { return a.webProviders.AddSearch(added) }

// RegisterFetch adds a fetch provider. It serves from the next call, and outlasts reloads.
func (a *App) RegisterFetch(added provider.Fetch) error { return a.webProviders.AddFetch(added) }

// UnregisterWebProvider removes the registered search and fetch providers with an id.
func (a *App) UnregisterWebProvider(id string) { a.webProviders.Remove(id) }

// FetchProvider returns the provider that web_fetch falls back on, if there is one: that with
// the id, or for "" and "auto" the first registered, else Firecrawl. Ask at each call, since
// providers come and go. legacy holds tools.web.fetch.firecrawl.
func (a *App) FetchProvider(cfg *config.Config, id string, legacy config.Scraper) (provider.Fetch, bool) {
	return a.Search(cfg).Fetcher(id, legacy)
}

// checkSearch says where queries go. It sends none.
func (a *App) checkSearch(cfg *config.Config) (findings []Finding) {
	if !config.Or(cfg.Tools.Web.Search.Enabled, true) {
		return []Finding{{Topic: "search", Level: "ok", Text: "web_search is turned off."}}
	}
	var usable []string
	for _, each := range a.Search(cfg).Order() {
		if each.Problem == "" {
			usable = append(usable, each.ID)
			continue
		}
		findings = append(findings, Finding{
			Topic: "search", Level: "warn", Text: each.ID + " cannot be used: " + each.Problem + ".",
			Fix: "Set it up, or remove it from tools.web.search.",
		})
	}
	if usable == nil {
		findings[0].Level = "fail"
		return findings
	}
	summary := "Queries go to " + strings.Join(usable, ", then ") + "."
	if slices.Equal(usable, []string{"duckduckgo"}) {
		summary += " It blocks heavy use; chela configure --section web sets up another provider."
	}
	return append(findings, Finding{Topic: "search", Level: "ok", Text: summary})
}
