package app

type fetchParts struct{}

// wireFetch sets up web_fetch.
func (a *App) wireFetch() feature { return feature{} }
