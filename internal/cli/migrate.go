package cli

import (
	"cmp"
	"fmt"
	"io"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/chela/chela/internal/app"
	"github.com/chela/chela/internal/config"
	"github.com/chela/chela/internal/migrate"
	"github.com/chela/chela/internal/text"
)

func (c *cli) migrateCommand() *cobra.Command {
	var from string
	var dryRun bool
	command := &cobra.Command{
		Use:   "migrate",
		Short: "Bring an OpenClaw home over",
		Long:  "Bring over OpenClaw's config, allowlist, skills, workspaces, cron jobs and paired chat users.\nThe source is only read, and nothing that chela already has is replaced.",
		Args:  cobra.NoArgs,
		RunE: c.withApp(func(command *cobra.Command, a *app.App, _ []string) error {
			cfg, out := a.Config(), command.OutOrStdout()
			source, err := filepath.Abs(config.ExpandHome(cmp.Or(from, cfg.Getenv("OPENCLAW_STATE_DIR"), "~/.openclaw"), cfg.UserHome))
			if err != nil {
				return err
			}
			report, err := migrate.Run(command.Context(), a, source, dryRun)
			if err != nil {
				return fmt.Errorf("%w\nCorrect that and run it again; what is already carried stays", err)
			}
			printList(out, map[bool]string{false: "Carried", true: "Would carry"}[dryRun], report.Carried)
			printList(out, "Not carried", report.NotCarried)
			printList(out, "Stricter by default than in OpenClaw", migrate.Stricter())
			_, err = fmt.Fprintln(out, "Stop OpenClaw before you start chela gateway: both would take the same port, bots and jobs. chela doctor checks the rest.")
			return err
		}),
	}
	command.Flags().StringVar(&from, "from", "", "OpenClaw's home (default OPENCLAW_STATE_DIR, else ~/.openclaw)")
	command.Flags().BoolVar(&dryRun, "dry-run", false, "only say what would be done")
	return command
}

func printList(out io.Writer, heading string, lines []string) {
	if len(lines) == 0 {
		return
	}
	fmt.Fprintln(out, heading+":")
	for _, line := range lines {
		fmt.Fprintln(out, "  "+text.Visible(line))
	}
	fmt.Fprintln(out)
}
