package cli

import (
	"fmt"
	"io"
	"slices"

	"github.com/spf13/cobra"

	"github.com/chela/chela/internal/app"
)

func (c *cli) doctorCommand() *cobra.Command {
	var asJSON bool
	command := &cobra.Command{
		Use:   "doctor",
		Short: "Check the setup, and say how to fix what is wrong",
		Args:  cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			var findings []app.Finding
			options := c.options
			options.Warn = func(message string) {
				findings = append(findings, app.Finding{Topic: "config", Level: "warn", Text: message, Fix: "Correct or remove it."})
			}
			if opened, err := app.Open(options); err != nil {
				findings = append(findings, app.Finding{Topic: "config", Level: "fail", Text: err.Error(), Fix: "Correct that, then run chela doctor again."})
			} else {
				defer opened.Close()
				checked := opened.Check(command.Context())
				findings = append(findings, checked...)
			}
			if err := printFindings(command.OutOrStdout(), findings, asJSON); err != nil {
				return err
			}
			if slices.ContainsFunc(findings, func(f app.Finding) bool { return f.Level == "fail" }) {
				return errReported
			}
			return nil
		},
	}
	command.Flags().BoolVar(&asJSON, "json", false, "print an array of {topic, level, text, fix}")
	return command
}

func printFindings(out io.Writer, findings []app.Finding, asJSON bool) error {
	if asJSON {
		return printJSON(out, findings)
	}
	table := newTable(out)
	for _, finding := range findings {
		fmt.Fprintf(table, "%s\t%s\t%s\n", finding.Level, finding.Topic, finding.Text)
		if finding.Fix != "" {
			fmt.Fprintf(table, "\t\t%s\n", finding.Fix)
		}
	}
	return table.Flush()
}
