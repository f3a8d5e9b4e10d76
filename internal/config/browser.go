package config

// Browser is the browser section.
type Browser struct{}
