package config

// LoopSettings are an agent's keys for the model loop.
type LoopSettings struct{}

// LoopTools are the keys under tools, and under an agent's, that concern the loop.
type LoopTools struct{}

// SessionTools are the keys under tools that concern sessions.
type SessionTools struct{}
