package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/chela/chela/internal/app"
	"github.com/chela/chela/internal/config"
	"github.com/chela/chela/internal/daemon"
	"github.com/chela/chela/internal/gateway"
)

// restartPatience covers a drain and a start.
const restartPatience = 45 * time.Second

func (c *cli) gatewayCommand() *cobra.Command {
	var port uint16
	command := &cobra.Command{
		Use:   "gateway",
		Short: "Run the daemon: HTTP, MCP, channels, cron, nodes and the console",
		Args:  cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			options := gateway.Options{Options: c.options, Port: -1}
			if command.Flags().Changed("port") {
				options.Port = int(port)
			}
			options.Ready = func(a *app.App, record daemon.Record) { announce(command.OutOrStdout(), a.Config(), record) }
			return runGateway(command.Context(), options)
		},
	}
	command.Flags().Uint16Var(&port, "port", 0, "port to listen on; 0 takes any free one (default: the config's, else 18789)")
	command.AddCommand(c.gatewayStatusCommand(), c.gatewayRestartCommand())
	return command
}

// runGateway restarts in place, so that the process keeps its id, its terminal and its supervisor.
func runGateway(ctx context.Context, options gateway.Options) error {
	binary, err := os.Executable()
	if err != nil {
		return err
	}
	if err := gateway.Run(ctx, options); !errors.Is(err, gateway.ErrRestart) || ctx.Err() != nil {
		return err
	}
	return syscall.Exec(binary, os.Args, os.Environ())
}

func announce(out io.Writer, cfg *config.Config, record daemon.Record) {
	fmt.Fprintf(out, "chela %s is listening on %s\n", record.Version, cmp.Or(record.NetworkURL, record.URL))
	if _, made := cfg.GatewaySecret(); made {
		fmt.Fprintln(out, "Token:   in", filepath.Join(cfg.Home, config.TokenFile))
	}
}

func (c *cli) gatewayStatusCommand() *cobra.Command {
	var asJSON bool
	command := &cobra.Command{
		Use:   "status",
		Short: "Say whether the gateway runs; the exit code is 1 if it does not",
		Args:  cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			status, err := c.askGateway(command.Context(), daemon.OpStatus)
			if err != nil {
				return err
			}
			if asJSON {
				return printJSON(command.OutOrStdout(), status)
			}
			printStatus(command.OutOrStdout(), status)
			return nil
		},
	}
	command.Flags().BoolVar(&asJSON, "json", false, "print one JSON object")
	return command
}

func (c *cli) askGateway(ctx context.Context, op daemon.Op) (gateway.Status, error) {
	origin, err := c.options.Resolved()
	if err != nil {
		return gateway.Status{}, err
	}
	ctx, cancel := context.WithTimeoutCause(ctx, restartPatience, daemon.ErrUnreachable)
	defer cancel()
	return gateway.Ask(ctx, origin.Home, op)
}

func printStatus(out io.Writer, status gateway.Status) {
	fmt.Fprintf(out, "The gateway is running at %s: chela %s, pid %d, up %s.\n",
		status.URL, status.Version, status.PID, time.Since(status.Started).Round(time.Second))
	if status.ConfigProblem != "" {
		fmt.Fprintln(out, "It uses the last good config, since the file is broken:", status.ConfigProblem)
	}
}

func (c *cli) gatewayRestartCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "restart",
		Short: "Have the gateway finish its calls and start anew",
		Args:  cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			ctx := command.Context()
			old, err := c.askGateway(ctx, daemon.OpRestart)
			if err != nil {
				return err
			}
			for limit := time.Now().Add(restartPatience); time.Now().Before(limit) && ctx.Err() == nil; time.Sleep(20 * time.Millisecond) {
				if status, err := c.askGateway(ctx, daemon.OpStatus); err == nil && !status.Started.Equal(old.Started) {
					printStatus(command.OutOrStdout(), status)
					return nil
				}
			}
			return errors.New("the gateway has not come back; its log says why")
		},
	}
}
