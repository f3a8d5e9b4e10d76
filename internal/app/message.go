package app

type messageParts struct{}

// wireMessage sets up chat channels and the outbox.
func (a *App) wireMessage() feature { return feature{} }
