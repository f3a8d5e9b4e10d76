package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"time"

	"github.com/spf13/cobra"

	"github.com/chela/chela/internal/app"
	"github.com/chela/chela/internal/daemon"
	"github.com/chela/chela/internal/gateway/service"
)

const (
	// startPatience is how long a start may take, and restartPatience a drain and a start.
	startPatience   = 15 * time.Second
	restartPatience = 45 * time.Second
)

var errNoGateway = errors.New("no gateway is running; start one with chela gateway")

func serviceManager() service.Manager {
	return service.For(runtime.GOOS, os.Getenv("HOME"), os.Getenv("XDG_CONFIG_HOME"))
}

func (c *cli) gatewayInstallCommand() *cobra.Command {
	var printOnly bool
	command := &cobra.Command{
		Use:   "install",
		Short: "Run the gateway as a systemd user unit or a launchd agent",
		Long: "Run the gateway as a systemd user unit or a launchd agent. It gets this shell's PATH and\n" +
			"no other variables: put keys into ~/.chela/.env.",
		Args: cobra.NoArgs,
		RunE: c.withApp(func(command *cobra.Command, a *app.App, _ []string) error {
			spec, err := c.serviceSpec(command, a)
			if err != nil {
				return err
			}
			manager, out := serviceManager(), command.OutOrStdout()
			if printOnly {
				_, err := io.WriteString(out, manager.Define(spec))
				return err
			}
			old, running := a.Gateway()
			if running && !manager.Installed() {
				return fmt.Errorf("a gateway already runs as pid %d; stop it first", old.PID)
			}
			if err := manager.Install(command.Context(), spec); err != nil {
				return err
			}
			fmt.Fprintf(out, "Installed %s.\n%s\n", manager.File, manager.Advice)
			return c.awaitGateway(command, old.Started, startPatience)
		}),
	}
	command.Flags().Uint16("port", 0, "port to listen on (default: the config's, else 18789)")
	command.Flags().BoolVar(&printOnly, "print", false, "print the service's definition and change nothing")
	return command
}

func (c *cli) serviceSpec(command *cobra.Command, a *app.App) (service.Spec, error) {
	binary, err := os.Executable()
	spec := service.Spec{
		Command: []string{binary, "gateway"}, Env: []string{"CHELA_HOME=" + a.Home, "PATH=" + os.Getenv("PATH")},
		Log: filepath.Join(a.Home, "gateway.log"),
	}
	cfg := a.Config()
	caller, problem := a.Dispatcher().Complete(a.Caller(""))
	for _, flag := range [][2]string{
		{"port", command.Flag("port").Value.String()}, {"config", cfg.Path}, {"agent", caller.Agent}, {"workspace", caller.Workspace},
	} {
		if command.Flags().Changed(flag[0]) {
			spec.Command = append(spec.Command, "--"+flag[0], flag[1])
		}
	}
	return spec, errors.Join(err, problem)
}

func (c *cli) gatewayUninstallCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "uninstall",
		Short: "Stop the service and remove it; chela's state stays",
		Args:  cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			manager := serviceManager()
			if !manager.Installed() {
				return errors.New("the service is not installed")
			}
			if err := manager.Uninstall(command.Context()); err != nil {
				return err
			}
			_, err := fmt.Fprintf(command.OutOrStdout(), "Removed %s.\n", manager.File)
			return err
		},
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
			switch manager := serviceManager(); {
			case errors.Is(err, errNoGateway) && manager.Installed():
				return fmt.Errorf("no gateway is running, though %s is installed; try chela gateway restart", manager.File)
			case err != nil:
				return err
			case asJSON:
				return printJSON(command.OutOrStdout(), status)
			}
			printStatus(command.OutOrStdout(), status)
			return nil
		},
	}
	command.Flags().BoolVar(&asJSON, "json", false, "print one JSON object")
	return command
}

func (c *cli) askGateway(ctx context.Context, op daemon.Op) (daemon.Status, error) {
	origin, err := c.options.Resolved()
	if err != nil {
		return daemon.Status{}, err
	}
	record, running := daemon.Find(origin.Home)
	if !running {
		return daemon.Status{}, errNoGateway
	}
	ctx, cancel := context.WithTimeoutCause(ctx, restartPatience, daemon.ErrUnreachable)
	defer cancel()
	return record.Status(ctx, op)
}

func printStatus(out io.Writer, status daemon.Status) {
	fmt.Fprintf(out, "The gateway is running at %s: chela %s, pid %d, up %s.\n",
		status.URL, status.Version, status.PID, time.Since(status.Started).Round(time.Second))
	if status.ConfigProblem != "" {
		fmt.Fprintln(out, "It uses the last good config, since the file is broken:", status.ConfigProblem)
	}
	if status.NeedsRestart != "" {
		fmt.Fprintf(out, "The change to %s takes effect after chela gateway restart.\n", status.NeedsRestart)
	}
}

func (c *cli) gatewayRestartCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "restart",
		Short: "Have the gateway finish its calls and start anew, or start the installed service",
		Args:  cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			old, err := c.askGateway(command.Context(), daemon.OpRestart)
			if manager := serviceManager(); err != nil && manager.Installed() {
				err = manager.Start(command.Context())
			}
			if err != nil {
				return err
			}
			return c.awaitGateway(command, old.Started, restartPatience)
		},
	}
}

// awaitGateway prints the status of the gateway that follows the one that started at that time.
func (c *cli) awaitGateway(command *cobra.Command, earlier time.Time, patience time.Duration) error {
	ctx, cancel := context.WithTimeout(command.Context(), patience)
	defer cancel()
	for ; ctx.Err() == nil; time.Sleep(20 * time.Millisecond) {
		if status, err := c.askGateway(ctx, daemon.OpStatus); err == nil && !status.Started.Equal(earlier) {
			printStatus(command.OutOrStdout(), status)
			return nil
		}
	}
	return errors.New("the gateway has not come up; its log says why")
}
