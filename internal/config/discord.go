package config

// Discord is the channels.discord section.
type Discord struct{}
