package app

import (
	"github.com/chela/chela/internal/config"
	"github.com/chela/chela/internal/tools/web/search"
	"github.com/chela/chela/provider"
)

type searchParts struct{ webProviders search.Registry }

// wireSearch sets up the search tools.
func (a *App) wireSearch() feature { return feature{} }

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
	return a.webProviders.Fetcher(id)
}
