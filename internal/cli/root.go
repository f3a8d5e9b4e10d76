// Package cli is the chela command.
package cli

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/chela/chela/internal/app"
	"github.com/chela/chela/internal/version"
)

const (
	exitFailed = 1
	exitUsage  = 2
)

// cli holds what the commands share.
type cli struct {
	options app.Options
	// started says that the command line was accepted, so a later error is no fault of usage.
	started bool
}

// usageError is a fault in how a command was called.
type usageError struct{ error }

// errReported is a failure that the command has already described.
var errReported = errors.New("reported")

// Run runs a command line and returns the exit code.
func Run(args []string) int {
	signals := []os.Signal{os.Interrupt, syscall.SIGTERM}
	if !signal.Ignored(syscall.SIGHUP) { // listening would undo nohup
		signals = append(signals, syscall.SIGHUP)
	}
	ctx, stop := signal.NotifyContext(context.Background(), signals...)
	defer stop()
	context.AfterFunc(ctx, stop) // a second signal ends chela at once

	c := &cli{}
	root := c.root()
	root.SetArgs(args)
	err := root.ExecuteContext(ctx)
	if err == nil {
		return 0
	}
	if !errors.Is(err, errReported) {
		fmt.Fprintln(os.Stderr, "chela:", err)
	}
	if _, usage := errors.AsType[usageError](err); usage || !c.started {
		return exitUsage
	}
	return exitFailed
}

func (c *cli) root() *cobra.Command {
	root := &cobra.Command{
		Use:              "chela",
		Short:            "An agent's tools in one binary",
		Version:          version.String(),
		SilenceUsage:     true,
		SilenceErrors:    true,
		PersistentPreRun: func(*cobra.Command, []string) { c.started = true },
	}
	flags := root.PersistentFlags()
	flags.StringVar(&c.options.Path, "config", "", "config file (default ~/.chela/config.json)")
	flags.StringVar(&c.options.Workspace, "workspace", "", "directory to work in (default: the config's, else the current one)")
	flags.StringVar(&c.options.Agent, "agent", "", "configured agent to act as")
	root.AddCommand(
		c.callCommand(),
		c.toolsCommand(),
		c.mcpCommand(),
		c.logCommand(),
		c.undoCommand(),
		c.doctorCommand(),
		c.approvalsCommand(),
		c.agentCommand(),
		c.gatewayCommand(),
		c.configCommand(),
		c.configureCommand(),
		c.skillsCommand(),
		c.pluginsCommand(),
		c.pairingCommand(),
		c.nodeCommand(),
		c.migrateCommand(),
	)
	return root
}

// withApp makes a command's run function that has chela open while it runs.
func (c *cli) withApp(run func(*cobra.Command, *app.App, []string) error) func(*cobra.Command, []string) error {
	return func(command *cobra.Command, args []string) error {
		opened, err := app.Open(c.options)
		if err != nil {
			return usageError{err}
		}
		defer func() {
			if err := opened.Close(); err != nil {
				opened.Warn(err.Error())
			}
		}()
		return run(command, opened, args)
	}
}

// printJSON writes a value on one line.
func printJSON(out io.Writer, value any) error {
	encoder := json.NewEncoder(out)
	encoder.SetEscapeHTML(false)
	return encoder.Encode(value)
}
