package app

import (
	"context"

	"github.com/chela/chela/internal/config"
	"github.com/chela/chela/internal/tools/browser"
	"github.com/chela/chela/tool"
)

// wireBrowser sets up the browser.
func (a *App) wireBrowser() feature {
	service := &browser.Service{Launcher: a.Launcher, Listening: a.Jobs.Listening}
	return feature{
		tools: func(cfg *config.Config) []tool.Tool { return []tool.Tool{service.Tool(cfg)} },
		check: checkBrowser,
		close: service.Close,
	}
}

func checkBrowser(_ context.Context, cfg *config.Config) []Finding {
	path, err := browser.Executable(cfg)
	switch {
	case !config.Or(cfg.Browser.Enabled, true):
		return []Finding{{Topic: "browser", Level: "ok", Text: "turned off"}}
	case cfg.Browser.CDPURL != "":
		return []Finding{{Topic: "browser", Level: "ok", Text: "attaches to browser.cdpUrl"}}
	case err != nil:
		return []Finding{{Topic: "browser", Level: "warn", Text: "the browser tool is not offered", Fix: err.Error()}}
	}
	return []Finding{{Topic: "browser", Level: "ok", Text: path}}
}
