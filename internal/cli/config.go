package cli

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/chela/chela/internal/app"
	"github.com/chela/chela/internal/config"
	"github.com/chela/chela/internal/daemon"
	"github.com/chela/chela/internal/text"
)

func (c *cli) configCommand() *cobra.Command {
	command := &cobra.Command{
		Use: "config", Short: "Read, change and check the config",
		Args: cobra.NoArgs, RunE: func(command *cobra.Command, _ []string) error { return command.Help() },
	}
	command.AddCommand(
		c.configGetCommand(),
		&cobra.Command{
			Use:   "set KEY VALUE",
			Short: "Set a key, keeping the file's comments and references",
			Long: "Set a key, keeping the file's comments and references. VALUE is JSON5 or plain text; - reads it from\n" +
				"standard input, which keeps a secret out of the shell's history. A change that is not valid is not saved.",
			Example: "  chela config set agents.defaults.model openai/gpt-5.5\n  chela config set tools.deny '[\"browser\"]'",
			Args:    cobra.ExactArgs(2), ValidArgsFunction: completeKey, RunE: withKey(c.setKey),
		},
		&cobra.Command{
			Use: "unset KEY", Short: "Remove a key",
			Args: cobra.ExactArgs(1), ValidArgsFunction: completeKey,
			RunE: withKey(func(command *cobra.Command, path config.Path, _ []string) error { return c.editKey(command, path, nil) }),
		},
		&cobra.Command{
			Use: "validate", Short: "Check the config; the exit code is 1 if chela would not start",
			Args: cobra.NoArgs, RunE: c.validateConfig,
		},
		&cobra.Command{
			Use: "schema [KEY]", Short: "Print the JSON Schema of the config, or of one key",
			Args: cobra.MaximumNArgs(1), ValidArgsFunction: completeKey, RunE: withKey(printSchema),
		},
	)
	return command
}

// withKey makes a run function whose first argument, if there is one, is a key.
func withKey(run func(*cobra.Command, config.Path, []string) error) func(*cobra.Command, []string) error {
	return func(command *cobra.Command, args []string) error {
		if len(args) == 0 {
			return run(command, nil, nil)
		}
		path, err := config.ParsePath(args[0])
		if err != nil {
			return usageError{err}
		}
		return run(command, path, args[1:])
	}
}

func (c *cli) configGetCommand() *cobra.Command {
	var asJSON bool
	command := &cobra.Command{
		Use: "get [KEY]", Short: "Print the config, or one key, with secrets redacted",
		Args: cobra.MaximumNArgs(1), ValidArgsFunction: completeKey,
		RunE: withKey(func(command *cobra.Command, path config.Path, _ []string) error {
			cfg, err := config.Load(c.options.Origin)
			if err != nil {
				return err
			}
			value := cfg.View(path)
			if value == nil {
				key, err := config.Lookup(path)
				if err != nil {
					return err
				}
				return errors.New(strings.TrimSpace(path.String() + " is not set. " + key.Doc))
			}
			shown, isString := value.Value.(string)
			if !isString || asJSON {
				shown = value.Indented()
			}
			_, err = fmt.Fprintln(command.OutOrStdout(), shown)
			return err
		}),
	}
	command.Flags().BoolVar(&asJSON, "json", false, "print a string as JSON too")
	return command
}

func (c *cli) setKey(command *cobra.Command, path config.Path, args []string) error {
	key, err := config.Lookup(path)
	if err != nil {
		return err
	}
	written := args[0]
	if written == "-" {
		data, err := io.ReadAll(io.LimitReader(command.InOrStdin(), 1<<20))
		if err != nil {
			return err
		}
		written = strings.TrimSpace(text.Decode(data))
	}
	// A token of digits is still a string, and so is whatever is not JSON5.
	quotedOrNested := strings.IndexAny(written, `"'[{`) == 0
	value, err := config.Parse("the value", written)
	if !quotedOrNested && (err != nil || key.TakesString() || value.End == 0) {
		return c.editKey(command, path, written)
	}
	if err != nil {
		return usageError{err}
	}
	return c.editKey(command, path, value)
}

// editKey sets a key, or removes it for a nil value, and has a running gateway take the change at once.
func (c *cli) editKey(command *cobra.Command, path config.Path, value any) error {
	cfg, err := config.Edit(c.options.Origin, func(d *config.Draft) error {
		if value == nil && d.Get(path) == nil {
			return fmt.Errorf("%s is not set", path)
		}
		if err := d.Set(path, value); err != nil {
			return err
		}
		cfg, err := d.Validate()
		if err != nil {
			return err
		}
		return app.Try(cfg)
	})
	if err != nil {
		return fmt.Errorf("the config is unchanged: %w", err)
	}
	out := command.OutOrStdout()
	fmt.Fprintf(out, "Saved %s.\n", cfg.Path)
	if status, err := c.askGateway(command.Context(), daemon.OpReload); err == nil && status.ConfigProblem+status.NeedsRestart != "" {
		printStatus(out, status)
	}
	return nil
}

func (c *cli) validateConfig(command *cobra.Command, _ []string) error {
	opened, err := app.Open(c.options)
	if err != nil {
		return err
	}
	fmt.Fprintf(command.OutOrStdout(), "%s is valid.\n", opened.Config().Path)
	return opened.Close()
}

func printSchema(command *cobra.Command, path config.Path, _ []string) error {
	key, err := config.Lookup(path)
	if err != nil {
		return err
	}
	schema := key.JSONSchema()
	schema["$schema"] = "https://json-schema.org/draft/2020-12/schema"
	encoder := json.NewEncoder(command.OutOrStdout())
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	return encoder.Encode(schema)
}

func completeKey(_ *cobra.Command, args []string, typed string) (keys []cobra.Completion, _ cobra.ShellCompDirective) {
	parent := typed[:strings.LastIndexByte(typed, '.')+1]
	path, _ := config.ParsePath(parent) // then the top keys are offered
	if key, err := config.Lookup(path); err == nil && len(args) == 0 {
		for _, child := range key.Children() {
			if child.Name != "*" && child.Name != "[0]" {
				keys = append(keys, cobra.CompletionWithDesc(parent+child.Name, child.Doc))
			}
		}
	}
	return keys, cobra.ShellCompDirectiveNoFileComp | cobra.ShellCompDirectiveNoSpace
}
