package mcpserver

import (
	"context"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/chela/chela/internal/config"
	"github.com/chela/chela/internal/skills"
	"github.com/chela/chela/tool"
)

// skilled is a Tools that has skills too.
type skilled interface {
	Skills(tool.Caller) []skills.Skill
	Config() *config.Config
}

// addPrompts offers skills as prompts.
func addPrompts(server *mcp.Server, tools Tools, caller tool.Caller) {
	source, ok := tools.(skilled)
	if !ok {
		return
	}
	request := []*mcp.PromptArgument{{Name: "request", Description: "What to use the skill for"}}
	for _, skill := range source.Skills(caller) {
		if skill.Off != "" || !skill.ForUser {
			continue
		}
		prompt := &mcp.Prompt{Name: skill.Name, Description: skill.Description, Arguments: request}
		server.AddPrompt(prompt, func(_ context.Context, asked *mcp.GetPromptRequest) (*mcp.GetPromptResult, error) {
			instructions, err := skill.Instructions(asked.Params.Arguments["request"])
			if err != nil {
				return nil, err
			}
			message := &mcp.PromptMessage{Role: "user", Content: &mcp.TextContent{Text: source.Config().Known.Mask(instructions)}}
			return &mcp.GetPromptResult{Description: skill.Description, Messages: []*mcp.PromptMessage{message}}, nil
		})
	}
}
