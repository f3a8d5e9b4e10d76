package app

type mediaParts struct{}

// wireMedia sets up the media tools.
func (a *App) wireMedia() feature { return feature{} }
