package config

import (
	"errors"
	"fmt"
	"net/url"
	"slices"
)

// Plugins is the plugins section.
type Plugins struct {
	Enabled *bool                  `json:"enabled" policy:"true" doc:"False turns every plugin off. mcp.servers stay on."`
	Allow   []string               `json:"allow" policy:"true" doc:"If set, the only plugins that load."`
	Deny    []string               `json:"deny" policy:"true" doc:"Plugins that never load."`
	Load    PluginLoading          `json:"load"`
	Entries map[string]PluginEntry `json:"entries" doc:"Settings of each plugin and search provider, by id."`
}

// PluginLoading says where else plugins are found.
type PluginLoading struct {
	Paths []string `json:"paths" doc:"Plugins, or directories of them, to load where they are."`
}

// PluginEntry is one plugin's settings.
type PluginEntry struct {
	Enabled *bool             `json:"enabled" policy:"true" doc:"False turns the plugin off."`
	Env     map[string]Secret `json:"env" doc:"Variables for its servers, and for the placeholders in its manifest."`
	Config  ProviderSettings  `json:"config"`
}

// MCP is the mcp section.
type MCP struct {
	Servers map[string]MCPServer `json:"servers" doc:"MCP servers whose tools chela offers, as name__tool."`
}

// MCPServer is a program to start or an address to connect to.
type MCPServer struct {
	Enabled             *bool             `json:"enabled" policy:"true" doc:"False turns the server off."`
	Disabled            bool              `json:"disabled" policy:"true" doc:"True turns the server off."`
	Command             string            `json:"command" doc:"The program, which speaks MCP on stdio."`
	Args                []string          `json:"args" doc:"Its arguments."`
	Env                 map[string]Secret `json:"env" doc:"Its variables, beyond PATH, HOME and the like."`
	Cwd                 string            `json:"cwd" alias:"workingDirectory" doc:"Where it runs. Default: a directory of its own under plugin-data."`
	URL                 string            `json:"url" doc:"The address of a server that speaks MCP over HTTP."`
	Transport           string            `json:"transport" alias:"type" doc:"streamable-http (or http), sse or stdio. By default a URL is tried with the first two."`
	Headers             map[string]Secret `json:"headers" doc:"Headers for each request."`
	ConnectionTimeoutMs int               `json:"connectionTimeoutMs" doc:"How long it may take to start. Default 30000."`
	RequestTimeoutMs    int               `json:"requestTimeoutMs" doc:"How long a call may take. Default 60000."`
}

// On reports whether the server is to be used.
func (s MCPServer) On() bool { return Or(s.Enabled, true) && !s.Disabled }

// Validate says why the server could never be reached.
func (s MCPServer) Validate() error {
	switch address, err := url.Parse(s.URL); {
	case s.Command != "" && s.URL != "":
		return errors.New("it has both a command and a url; keep one")
	case s.Command == "" && s.URL == "":
		return errors.New("it needs a command or a url")
	case !slices.Contains([]string{"", "stdio", "sse", "http", "streamable-http"}, s.Transport):
		return fmt.Errorf("the transport %q is not one of stdio, streamable-http, sse", s.Transport)
	case s.URL != "" && (err != nil || address.Host == "" || address.Scheme != "http" && address.Scheme != "https"):
		return errors.New("its url must start with http:// or https://")
	}
	return nil
}
