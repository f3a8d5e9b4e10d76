package cli

import (
	"cmp"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/chela/chela/internal/app"
	"github.com/chela/chela/internal/skills"
	"github.com/chela/chela/internal/text"
	"github.com/chela/chela/tool"
)

func (c *cli) skillsCommand() *cobra.Command {
	var asJSON bool
	list := c.withApp(func(command *cobra.Command, a *app.App, _ []string) error {
		found := a.Skills(a.Caller(tool.DoorCLI))
		if asJSON {
			return printJSON(command.OutOrStdout(), append([]skills.Skill{}, found...))
		}
		table := newTable(command.OutOrStdout())
		if len(found) == 0 {
			fmt.Fprintf(table, "No skills. A skill is a folder with a SKILL.md, under skills/ in the workspace or in %s.\n", a.Home)
		}
		for _, skill := range found {
			about := cmp.Or(skill.Off, text.Shorten(skill.Description, 80))
			fmt.Fprintf(table, "%s\t%s\t%s\t%s\n", text.Visible(skill.Name), onOrOff(skill.Off), skill.Source, text.Visible(about))
		}
		return table.Flush()
	})
	command := &cobra.Command{Use: "skills", Short: "Show the skills, and why one is off", Args: cobra.NoArgs, RunE: list}
	command.PersistentFlags().BoolVar(&asJSON, "json", false, "print a JSON array")
	command.AddCommand(&cobra.Command{Use: "list", Short: command.Short, Args: cobra.NoArgs, RunE: list})
	return command
}

func onOrOff(whyOff string) string {
	if whyOff == "" {
		return "on"
	}
	return "off"
}
