package config

// Plugins is the plugins section.
type Plugins struct {
	Entries map[string]PluginEntry `json:"entries" doc:"Settings of each plugin and search provider, by id."`
}

// PluginEntry is one plugin's settings.
type PluginEntry struct {
	Config ProviderSettings `json:"config"`
}

// MCP is the mcp section.
type MCP struct{}
