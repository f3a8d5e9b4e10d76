package config

// Channels is the channels section.
type Channels struct{}

// Commands is the commands section.
type Commands struct{}

// Messages is the messages section.
type Messages struct {
	TTS TTS `json:"tts"`
}

// ChatTools are the keys under tools that concern chats.
type ChatTools struct{}
