package config

// Models is the models section.
type Models struct{}
