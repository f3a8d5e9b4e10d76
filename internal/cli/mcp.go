package cli

import (
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/chela/chela/internal/app"
	"github.com/chela/chela/internal/mcpserver"
	"github.com/chela/chela/internal/policy"
	"github.com/chela/chela/tool"
)

func (c *cli) mcpCommand() *cobra.Command {
	var only []string
	command := &cobra.Command{
		Use:   "mcp",
		Short: "Serve the tools over MCP on standard input and output",
		Args:  cobra.NoArgs,
		RunE: c.withApp(func(command *cobra.Command, a *app.App, _ []string) error {
			for _, entry := range only {
				if !slices.ContainsFunc(a.Dispatcher().All(), func(t tool.Tool) bool { return policy.Matches([]string{entry}, t.Spec) }) {
					return usageError{fmt.Errorf("--tools: %q names no tool or group; chela tools --all lists them", entry)}
				}
			}
			caller := a.Caller(tool.DoorMCP)
			caller.Session = mcpserver.NewSession()
			caller.Limits = []tool.Limit{{Name: "--tools", Allow: only}}
			return mcpserver.ServeStdio(command.Context(), mcpserver.New(a, caller), command.InOrStdin(), command.OutOrStdout())
		}),
	}
	command.Flags().StringSliceVar(&only, "tools", nil, "offer only these: names, globs or groups, separated by commas")
	return command
}
