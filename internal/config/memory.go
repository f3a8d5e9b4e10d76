package config

// Memory is the memory section.
type Memory struct{}

// MemorySettings are an agent's keys for memory.
type MemorySettings struct{}
