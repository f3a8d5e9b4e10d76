package config

// Slack is the channels.slack section.
type Slack struct{}
