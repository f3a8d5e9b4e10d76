package app

type agentParts struct{}

// wireAgent sets up the model loop and the session tools.
func (a *App) wireAgent() feature { return feature{} }
