package app

import "github.com/chela/chela/internal/dispatch"

type pluginsParts struct {
	// discoverTools is the dispatcher's Discover.
	discoverTools func(d *dispatch.Dispatcher, name string)
}

// wirePlugins sets up plugins.
func (a *App) wirePlugins() feature { return feature{} }
