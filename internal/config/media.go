package config

// MediaSettings are an agent's keys for media models.
type MediaSettings struct{}

// MediaTools are the keys under tools that concern media.
type MediaTools struct{}

// TTS holds the settings of speech.
type TTS struct{}
