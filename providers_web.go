package chela

import "github.com/chela/chela/provider"

// RegisterSearch adds a provider to web_search. Unless the config names one, it is tried before those built in.
func (t *Toolbox) RegisterSearch(added provider.Search) error { return t.app.RegisterSearch(added) }

// RegisterFetch adds a provider for web_fetch to fall back on. Unless the config names one, it is preferred to Firecrawl.
func (t *Toolbox) RegisterFetch(added provider.Fetch) error { return t.app.RegisterFetch(added) }
