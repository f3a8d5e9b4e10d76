package app

type adminParts struct{}

// wireAdmin sets up the gateway tool.
func (a *App) wireAdmin() feature { return feature{} }
