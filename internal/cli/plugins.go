package cli

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/chela/chela/internal/app"
	"github.com/chela/chela/internal/config"
	"github.com/chela/chela/internal/plugin"
	"github.com/chela/chela/internal/text"
)

func (c *cli) pluginsCommand() *cobra.Command {
	var asJSON, force bool
	listAll := c.withApp(func(command *cobra.Command, a *app.App, _ []string) error {
		all, err := a.AllPlugins()
		if err != nil {
			return err
		}
		return printPlugins(command.OutOrStdout(), all, asJSON)
	})
	command := &cobra.Command{Use: "plugins", Short: "List, install and switch plugins", Args: cobra.NoArgs, RunE: listAll}
	list := &cobra.Command{Use: "list", Short: "Show the plugins and MCP servers, and why one is off", Args: cobra.NoArgs, RunE: listAll}
	for _, lister := range []*cobra.Command{command, list} {
		lister.Flags().BoolVar(&asJSON, "json", false, "print a JSON array")
	}
	install := &cobra.Command{
		Use: "install FOLDER|GIT-URL[#REF]", Short: "Install a copy of a plugin", Args: cobra.ExactArgs(1),
		Long: "Install a copy of a plugin and turn it on. Its servers run with your rights, outside the sandbox.",
		RunE: c.withApp(func(command *cobra.Command, a *app.App, args []string) error {
			return installPlugin(command, a, args[0], force)
		}),
	}
	install.Flags().BoolVar(&force, "force", false, "replace an installed plugin with the same id")
	command.AddCommand(list, install,
		c.pluginCommand("remove", "Delete an installed plugin", removePlugin),
		c.pluginCommand("enable", "Turn a plugin on; one that the workspace brought is installed as a copy", enablePlugin),
		c.pluginCommand("disable", "Turn a plugin off", disablePlugin),
	)
	return command
}

// pluginCommand makes a command that acts on one plugin.
func (c *cli) pluginCommand(name, short string, act func(*cobra.Command, *app.App, plugin.Plugin) error) *cobra.Command {
	return &cobra.Command{
		Use: name + " ID", Short: short, Args: cobra.ExactArgs(1),
		RunE: c.withApp(func(command *cobra.Command, a *app.App, args []string) error {
			p, err := findPlugin(a, args[0])
			if err != nil {
				return err
			}
			return act(command, a, p)
		}),
	}
}

func findPlugin(a *app.App, id string) (plugin.Plugin, error) {
	all, err := a.AllPlugins()
	if i := slices.IndexFunc(all, func(p plugin.Plugin) bool { return strings.EqualFold(p.ID, id) }); i >= 0 {
		return all[i], nil
	}
	return plugin.Plugin{}, cmp.Or(err, fmt.Errorf("there is no plugin %q; chela plugins list shows them", id))
}

func installPlugin(command *cobra.Command, a *app.App, source string, replace bool) error {
	p, err := plugin.Install(command.Context(), a.Config(), source, replace)
	if err != nil {
		return err
	}
	fmt.Fprintf(command.OutOrStdout(), "Installed %s in %s.\n", p.ID, p.Dir)
	return enablePlugin(command, a, p)
}

func enablePlugin(command *cobra.Command, a *app.App, p plugin.Plugin) error {
	if p.Broken {
		return fmt.Errorf("cannot enable %s: %s", p.ID, text.Visible(p.Off))
	}
	if p.Source == plugin.FromWorkspace {
		return installPlugin(command, a, p.Dir, false)
	}
	cfg, err := setPlugin(a, p, true)
	if err != nil {
		return err
	}
	all := plugin.Find(cfg)
	if i := slices.IndexFunc(all, func(other plugin.Plugin) bool { return other.ID == p.ID && other.Dir == p.Dir }); i >= 0 {
		p = all[i]
	}
	if p.Off != "" {
		return fmt.Errorf("%s is still off: %s", p.ID, text.Visible(p.Off))
	}
	return printPlugins(command.OutOrStdout(), []plugin.Plugin{p}, false)
}

func disablePlugin(command *cobra.Command, a *app.App, p plugin.Plugin) error {
	if _, err := setPlugin(a, p, false); err != nil {
		return err
	}
	_, err := fmt.Fprintf(command.OutOrStdout(), "%s is off.\n", p.ID)
	return err
}

func removePlugin(command *cobra.Command, a *app.App, p plugin.Plugin) error {
	if err := p.Remove(); err != nil {
		return err
	}
	if _, err := setPlugin(a, p, nil); err != nil {
		return err
	}
	_, err := fmt.Fprintf(command.OutOrStdout(), "Removed %s.\n", p.ID)
	return err
}

// setPlugin writes a plugin's switch, or for nil removes it. A running gateway notices the changed file.
func setPlugin(a *app.App, p plugin.Plugin, on any) (*config.Config, error) {
	return config.Edit(a.Config().Origin, func(draft *config.Draft) error { return draft.Set(p.Switch(), on) })
}

func printPlugins(out io.Writer, all []plugin.Plugin, asJSON bool) error {
	if asJSON {
		return printJSON(out, append([]plugin.Plugin{}, all...))
	}
	table := newTable(out)
	if len(all) == 0 {
		fmt.Fprintln(table, "No plugins. chela plugins install adds one.")
	}
	for _, p := range all {
		fmt.Fprintf(table, "%s\t%s\t%s\t%s\n", text.Visible(p.ID), onOrOff(p.Off), p.Source, text.Visible(cmp.Or(p.Off, text.Shorten(p.Description, 80), p.Format)))
		notes := append(p.Brings(), p.Problems...)
		if len(p.Variables) > 0 {
			notes = append(notes, "reads the variables: "+strings.Join(p.Variables, ", "))
		}
		if len(p.Ignored) > 0 {
			notes = append(notes, "not used: "+strings.Join(p.Ignored, ", "))
		}
		for _, note := range notes {
			fmt.Fprintf(table, "\t\t\t%s\n", text.Visible(note))
		}
	}
	return table.Flush()
}
