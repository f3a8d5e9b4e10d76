package cli

import (
	"fmt"
	"io"
	"strconv"
	"time"

	"github.com/spf13/cobra"

	"github.com/chela/chela/internal/app"
	"github.com/chela/chela/internal/text"
	"github.com/chela/chela/internal/tools/files/undo"
	"github.com/chela/chela/tool"
)

const listedChanges = 50

func (c *cli) undoCommand() *cobra.Command {
	var list, asJSON bool
	command := &cobra.Command{
		Use:   "undo [ID]",
		Short: "Take back a write, edit or patch",
		Long:  "Take back the latest write, edit or patch in the workspace, or the one with that id.\nIt is refused if a file has changed since.",
		Args:  cobra.MaximumNArgs(1),
		RunE: c.withApp(func(command *cobra.Command, a *app.App, args []string) error {
			caller, err := a.Dispatcher().Complete(a.Caller(tool.DoorCLI))
			if err != nil {
				return err
			}
			if list {
				if err := a.Journal.Recover(command.Context()); err != nil {
					return err
				}
				changes, err := a.Journal.List(caller.Workspace, listedChanges)
				if err != nil {
					return err
				}
				return printChanges(command.OutOrStdout(), changes, asJSON)
			}
			var id int64
			if len(args) == 1 {
				if id, err = strconv.ParseInt(args[0], 10, 64); err != nil || id <= 0 {
					return usageError{fmt.Errorf("%q is not a change's id; chela undo --list shows them", args[0])}
				}
			}
			change, err := a.Journal.Undo(command.Context(), caller.Workspace, id)
			if err != nil {
				return err
			}
			_, err = fmt.Fprintf(command.OutOrStdout(), "Undid change %d (%s): %s\n", change.ID, change.Tool, text.Visible(change.Summary))
			return err
		}),
	}
	command.Flags().BoolVar(&list, "list", false, "list the workspace's latest changes")
	command.Flags().BoolVar(&asJSON, "json", false, "with --list, print a JSON array")
	return command
}

func printChanges(out io.Writer, changes []undo.Change, asJSON bool) error {
	if asJSON {
		return printJSON(out, append([]undo.Change{}, changes...))
	}
	table := newTable(out)
	if len(changes) == 0 {
		fmt.Fprintln(table, "No changes in this workspace.")
	}
	for _, change := range changes {
		fmt.Fprintf(table, "%d\t%s\t%s\t%s\t%s\n", change.ID, time.UnixMilli(change.AtMs).Format(time.DateTime), change.Tool, change.State, text.Visible(change.Summary))
	}
	return table.Flush()
}
