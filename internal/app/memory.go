package app

type memoryParts struct{}

// wireMemory sets up memory.
func (a *App) wireMemory() feature { return feature{} }
