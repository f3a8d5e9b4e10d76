package config

// Sandbox says how commands are confined.
type Sandbox struct{}

// SandboxTools are the keys under tools that concern the sandbox.
type SandboxTools struct{}
