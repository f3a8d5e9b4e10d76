package app

type skillsParts struct{}

// wireSkills sets up skills.
func (a *App) wireSkills() feature { return feature{} }
