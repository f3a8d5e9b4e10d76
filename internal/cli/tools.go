package cli

import (
	"fmt"
	"io"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/chela/chela/internal/app"
	"github.com/chela/chela/tool"
)

// listedTool is a tool and, if it is not offered, the reason.
type listedTool struct {
	tool.Definition
	NotOffered string `json:"notOffered,omitempty"`
}

func (c *cli) toolsCommand() *cobra.Command {
	var all, asJSON bool
	command := &cobra.Command{
		Use:               "tools [TOOL]",
		Short:             "List the tools, or describe one",
		Args:              cobra.MaximumNArgs(1),
		ValidArgsFunction: c.completeTool,
		RunE: c.withApp(func(command *cobra.Command, a *app.App, names []string) error {
			listed, err := listTools(a, names, all)
			switch out := command.OutOrStdout(); {
			case err != nil:
				return err
			case asJSON:
				return printJSON(out, listed)
			case len(names) == 1:
				return printToolHelp(out, listed[0])
			default:
				return printToolList(out, listed)
			}
		}),
	}
	command.Flags().BoolVar(&all, "all", false, "also what is not offered, and why; with full schemas")
	command.Flags().BoolVar(&asJSON, "json", false, "print an array of {name, description, inputSchema}")
	return command
}

func listTools(a *app.App, names []string, all bool) ([]listedTool, error) {
	d := a.Dispatcher()
	tools := d.All()
	if len(names) == 1 {
		named, ok := d.Find(names[0])
		if !ok {
			return nil, usageError{fmt.Errorf("there is no tool %q; chela tools lists them", names[0])}
		}
		tools = []tool.Tool{named}
	}
	listed := []listedTool{}
	for i, definition := range tool.Definitions(tools) {
		if all {
			definition.InputSchema = tools[i].FullSchema()
		}
		if why := d.Refusal(a.Caller(tool.DoorCLI), tools[i]); why == "" || all || len(names) == 1 {
			listed = append(listed, listedTool{definition, why})
		}
	}
	return listed, nil
}

func printToolList(out io.Writer, listed []listedTool) error {
	table := newTable(out)
	for _, t := range listed {
		if t.NotOffered != "" {
			fmt.Fprintf(table, "%s\tnot offered: %s\n", t.Name, t.NotOffered)
		} else {
			fmt.Fprintf(table, "%s\t%s\n", t.Name, firstSentence(t.Description))
		}
	}
	return table.Flush()
}

func printToolHelp(out io.Writer, t listedTool) error {
	fmt.Fprintf(out, "%s: %s\n\n", t.Name, t.Description)
	if t.NotOffered != "" {
		fmt.Fprintf(out, "Not offered: %s.\n\n", t.NotOffered)
	}
	table, usage := newTable(out), "chela call "+t.Name
	for _, parameter := range t.InputSchema.Parameters() {
		fmt.Fprintf(table, "  %s\t%s\t%s\n", parameter.Path, parameter.Type, parameter.Help)
	}
	for _, property := range t.InputSchema.Properties {
		if property.Required {
			usage += " " + property.Name + "=..."
		}
	}
	fmt.Fprintf(table, "\nUsage: %s\n", usage)
	return table.Flush()
}

func newTable(out io.Writer) *tabwriter.Writer { return tabwriter.NewWriter(out, 0, 0, 2, ' ', 0) }

func firstSentence(doc string) string {
	line, _, _ := strings.Cut(doc, "\n")
	sentence, _, _ := strings.Cut(line, ". ")
	return strings.TrimSuffix(sentence, ".")
}
