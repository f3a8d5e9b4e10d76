package app

type browserParts struct{}

// wireBrowser sets up the browser.
func (a *App) wireBrowser() feature { return feature{} }
