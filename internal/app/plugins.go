package app

type pluginsParts struct{}

// wirePlugins sets up plugins.
func (a *App) wirePlugins() feature { return feature{} }
