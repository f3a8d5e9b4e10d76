package config

// WebFetch holds the settings of web_fetch.
type WebFetch struct{}
