package config

// Cron is the cron section.
type Cron struct{}
