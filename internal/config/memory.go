package config

import (
	"cmp"
	"slices"
)

// Memory is the memory section.
type Memory struct {
	Search MemorySearch `json:"search"`
}

// MemorySettings are an agent's keys for memory.
type MemorySettings struct {
	MemorySearch MemorySearch `json:"memorySearch" doc:"The same keys as memory.search, which these override."`
	Memory       Memory       `json:"memory" doc:"Another spelling of memorySearch, as memory.search."`
}

// MemorySearch holds the settings of memory_search and memory_get.
type MemorySearch struct {
	Enabled    *bool        `json:"enabled" policy:"true" doc:"False turns both tools off."`
	Provider   string       `json:"provider" doc:"Who embeds the notes: openai, ollama, an entry of models.providers, or none. With neither this nor remote.baseUrl, no note leaves the machine."`
	Model      string       `json:"model" doc:"The embedding model. Default text-embedding-3-small, or nomic-embed-text for ollama."`
	Remote     MemoryRemote `json:"remote"`
	Sources    []string     `json:"sources" enum:"memory,sessions" doc:"With sessions, a search that names no corpus covers conversations too."`
	ExtraPaths []string     `json:"extraPaths" doc:"More Markdown files and directories: absolute, or relative to the workspace."`
	Query      MemoryQuery  `json:"query"`
}

// MemoryRemote is an OpenAI-compatible embeddings endpoint.
type MemoryRemote struct {
	BaseURL string            `json:"baseUrl" doc:"The API's root, before /embeddings."`
	APIKey  Secret            `json:"apiKey" doc:"Its key."`
	Headers map[string]Secret `json:"headers" doc:"More headers for each request."`
}

// MemoryQuery holds the defaults of a search.
type MemoryQuery struct {
	MaxResults int      `json:"maxResults" doc:"How many results. Default 6."`
	MinScore   *float64 `json:"minScore" doc:"The lowest score that is shown. Default 0.35."`
}

// MemoryFor returns an agent's settings over the shared ones. Extra paths add up.
func (c *Config) MemoryFor(agentID string) (merged MemorySearch) {
	agent, _ := c.Agent(agentID)
	defaults := c.Agents.Defaults
	for _, layer := range []MemorySearch{c.Memory.Search, defaults.Memory.Search, defaults.MemorySearch, agent.Memory.Search, agent.MemorySearch} {
		if layer.Remote.BaseURL != "" || layer.Provider != "" && merged.Provider != "" && layer.Provider != merged.Provider {
			merged.Remote = MemoryRemote{} // one endpoint's key is not for another
		}
		merged.Enabled = cmp.Or(layer.Enabled, merged.Enabled)
		merged.Provider, merged.Model = cmp.Or(layer.Provider, merged.Provider), cmp.Or(layer.Model, merged.Model)
		merged.Remote.BaseURL = cmp.Or(layer.Remote.BaseURL, merged.Remote.BaseURL)
		merged.Remote.APIKey = cmp.Or(layer.Remote.APIKey, merged.Remote.APIKey)
		merged.Query.MaxResults = cmp.Or(layer.Query.MaxResults, merged.Query.MaxResults)
		merged.Query.MinScore = cmp.Or(layer.Query.MinScore, merged.Query.MinScore)
		merged.ExtraPaths = slices.Concat(merged.ExtraPaths, layer.ExtraPaths)
		if layer.Remote.Headers != nil {
			merged.Remote.Headers = layer.Remote.Headers
		}
		if layer.Sources != nil {
			merged.Sources = layer.Sources
		}
	}
	return merged
}
