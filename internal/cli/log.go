package cli

import (
	"fmt"
	"io"
	"time"

	"github.com/spf13/cobra"

	"github.com/chela/chela/internal/app"
	"github.com/chela/chela/internal/calllog"
	"github.com/chela/chela/internal/text"
)

const (
	followEvery = 200 * time.Millisecond
	noLimit     = -1
)

func (c *cli) logCommand() *cobra.Command {
	var follow, asJSON bool
	var limit int
	command := &cobra.Command{
		Use:   "log",
		Short: "Show the record of calls",
		Args:  cobra.NoArgs,
		RunE: c.withApp(func(command *cobra.Command, a *app.App, _ []string) error {
			if limit <= 0 {
				limit = noLimit
			}
			for last := int64(0); ; limit = noLimit {
				entries, err := a.Log.Last(limit, last)
				if err != nil {
					return err
				}
				for _, entry := range entries {
					if err := printEntry(command.OutOrStdout(), entry, asJSON); err != nil {
						return err
					}
					last = entry.ID
				}
				if !follow {
					return nil
				}
				select {
				case <-command.Context().Done():
					return nil
				case <-time.After(followEvery):
				}
			}
		}),
	}
	command.Flags().BoolVarP(&follow, "follow", "f", false, "keep printing new calls")
	command.Flags().BoolVar(&asJSON, "json", false, "print one JSON object a line")
	command.Flags().IntVarP(&limit, "limit", "n", 100, "how many of the latest calls to show; 0 is all")
	return command
}

func printEntry(out io.Writer, e calllog.Entry, asJSON bool) error {
	if asJSON {
		return printJSON(out, e)
	}
	line := fmt.Sprintf("%s  %-5s %-14s %-8s %8.1f ms  %s", e.At.Format(time.DateTime), e.Door, e.Tool, e.Decision, e.DurationMs, text.Shorten(string(e.Args), 200))
	if e.Error != "" {
		line += "  error: " + text.Shorten(e.Error, 120)
	}
	_, err := fmt.Fprintln(out, text.Visible(line)) // a model's text must not drive the user's terminal
	return err
}
