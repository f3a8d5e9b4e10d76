package cli

import (
	"strings"

	"github.com/spf13/cobra"

	"github.com/chela/chela/internal/app"
	"github.com/chela/chela/tool"
)

// offered lists the tools for completion, which must stay silent about a broken config.
func (c *cli) offered() []tool.Tool {
	options := c.options
	options.Warn = func(string) {}
	opened, err := app.Open(options)
	if err != nil {
		return nil
	}
	defer opened.Close()
	return opened.Offered(opened.Caller(tool.DoorCLI))
}

func (c *cli) completeTool(_ *cobra.Command, words []string, _ string) (choices []string, _ cobra.ShellCompDirective) {
	if len(words) == 0 {
		for _, t := range c.offered() {
			choices = append(choices, t.Name+"\t"+firstSentence(t.Doc))
		}
	}
	return choices, cobra.ShellCompDirectiveNoFileComp
}

func (c *cli) completeCall(command *cobra.Command, words []string, typed string) (choices []string, _ cobra.ShellCompDirective) {
	if len(words) == 0 {
		return c.completeTool(command, words, typed)
	}
	for _, t := range c.offered() {
		if t.Name != words[0] {
			continue
		}
		for _, property := range t.Schema().Properties {
			if !strings.HasPrefix(typed, property.Name+"=") {
				choices = append(choices, property.Name+"=\t"+property.Schema.Description)
				continue
			}
			for _, value := range property.Schema.Enum {
				choices = append(choices, property.Name+"="+value)
			}
		}
	}
	return choices, cobra.ShellCompDirectiveNoFileComp | cobra.ShellCompDirectiveNoSpace
}
