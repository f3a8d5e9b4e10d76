package cli

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"syscall"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/chela/chela/internal/app"
	"github.com/chela/chela/internal/config"
	"github.com/chela/chela/internal/daemon"
	"github.com/chela/chela/internal/gateway"
)

func (c *cli) gatewayCommand() *cobra.Command {
	var port uint16
	options := gateway.Options{Port: -1}
	command := &cobra.Command{
		Use:   "gateway",
		Short: "Run the daemon: HTTP, MCP, channels, cron, nodes and the console",
		Args:  cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			if options.Options = c.options; command.Flags().Changed("port") {
				options.Port = int(port)
			}
			options.Ready = func(a *app.App, record daemon.Record) { announce(command.OutOrStdout(), a.Config(), record) }
			return runGateway(command.Context(), options)
		},
	}
	command.Flags().Uint16Var(&port, "port", 0, "port to listen on; 0 takes any free one (default: the config's, else 18789)")
	command.Flags().BoolVar(&options.Trial, "trial", false, "start without channels, cron or nodes, as update.run does to test a release")
	command.Flag("trial").Hidden = true
	command.AddCommand(
		c.gatewayInstallCommand(), c.gatewayUninstallCommand(), c.gatewayStatusCommand(), c.gatewayRestartCommand(), c.gatewayConsoleCommand(),
	)
	return command
}

// runGateway restarts in place, so that the process keeps its id, its terminal and its supervisor.
func runGateway(ctx context.Context, options gateway.Options) error {
	next, err := gateway.Run(ctx, options)
	if next == "" || ctx.Err() != nil {
		return err
	}
	return syscall.Exec(next, os.Args, os.Environ())
}

func announce(out io.Writer, cfg *config.Config, record daemon.Record) {
	fmt.Fprintf(out, "chela %s is listening on %s\n", record.Version, cmp.Or(record.NetworkURL, record.URL))
	if _, made := cfg.GatewaySecret(); made {
		fmt.Fprintln(out, "Token:   in", filepath.Join(cfg.Home, config.TokenFile))
	}
	switch {
	case !config.Or(cfg.Gateway.Console.Enabled, true):
	case term.IsTerminal(int(os.Stdout.Fd())):
		fmt.Fprintln(out, "Console:", gateway.ConsoleLink(record.URL, cfg))
	default: // a log must hold no key
		fmt.Fprintf(out, "Console: %s/ (chela gateway console prints a link that signs you in)\n", record.URL)
	}
}

func (c *cli) gatewayConsoleCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "console",
		Short: "Print a link that opens the console, signed in",
		Args:  cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			status, err := c.askGateway(command.Context(), daemon.OpConsole)
			if err == nil {
				_, err = fmt.Fprintln(command.OutOrStdout(), status.ConsoleLink)
			}
			return err
		},
	}
}
