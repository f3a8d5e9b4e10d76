package app

type cronParts struct{}

// wireCron sets up scheduled jobs.
func (a *App) wireCron() feature { return feature{} }
