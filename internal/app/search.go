package app

type searchParts struct{}

// wireSearch sets up the search tools.
func (a *App) wireSearch() feature { return feature{} }
