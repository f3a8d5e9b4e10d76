package mcpserver

import (
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/chela/chela/tool"
)

// addPrompts offers skills as prompts.
func addPrompts(*mcp.Server, Tools, tool.Caller) {}
