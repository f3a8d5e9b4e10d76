package config

// Feishu is the channels.feishu section.
type Feishu struct{}
