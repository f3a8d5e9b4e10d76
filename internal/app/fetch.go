package app

import (
	"github.com/chela/chela/internal/config"
	"github.com/chela/chela/internal/tools/web/fetch"
	"github.com/chela/chela/provider"
	"github.com/chela/chela/tool"
)

// wireFetch sets up web_fetch. A reload starts with no cache and no connections, so a tighter policy holds at once.
func (a *App) wireFetch() feature {
	var fetcher *fetch.Fetcher
	closeIdle := func() error {
		if fetcher != nil {
			fetcher.Close()
		}
		return nil
	}
	return feature{
		tools: func(cfg *config.Config) []tool.Tool {
			_ = closeIdle()
			settings := cfg.Tools.Web.Fetch
			fetcher = fetch.New(settings, cfg.Guard(settings.SSRFPolicy, "tools.web.fetch.ssrfPolicy"), a.Store, func() (provider.Fetch, bool) {
				return a.FetchProvider(cfg, settings.Provider, settings.Firecrawl)
			})
			return []tool.Tool{fetcher.Tool()}
		},
		close: closeIdle,
	}
}
