package cli

import (
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/chela/chela/internal/app"
	"github.com/chela/chela/internal/approval"
	"github.com/chela/chela/internal/config"
	"github.com/chela/chela/internal/text"
	"github.com/chela/chela/internal/workspace"
	"github.com/chela/chela/tool"
)

func (c *cli) approvalsCommand() *cobra.Command {
	command := c.approvalsListCommand()
	command.Use, command.Short = "approvals", "See and answer what waits for your yes, and manage standing rules"
	command.AddCommand(c.approvalsListCommand(), c.approvalsResolveCommand(), c.approvalsRulesCommand(), c.approvalsTrustCommand())
	return command
}

// byUser is withApp for a command that loosens policy, which a tool call may not do.
func (c *cli) byUser(run func(*cobra.Command, *app.App, []string) error) func(*cobra.Command, []string) error {
	return func(command *cobra.Command, args []string) error {
		if startedByTool() {
			return fmt.Errorf("%s is for the user, and does not run through exec", command.CommandPath())
		}
		return c.withApp(run)(command, args)
	}
}

func (c *cli) approvalsListCommand() *cobra.Command {
	var asJSON bool
	command := &cobra.Command{
		Use:   "list",
		Short: "List the calls and set-aside changes that wait",
		Args:  cobra.NoArgs,
		RunE: c.withApp(func(command *cobra.Command, a *app.App, _ []string) error {
			waiting, err := a.Approvals.List()
			if err != nil {
				return err
			}
			out := command.OutOrStdout()
			if asJSON {
				return printJSON(out, append([]approval.Pending{}, waiting...))
			}
			if len(waiting) == 0 {
				fmt.Fprintln(out, "Nothing waits for approval.")
			}
			for _, item := range waiting {
				printPending(out, item)
			}
			return nil
		}),
	}
	command.Flags().BoolVar(&asJSON, "json", false, "print a JSON array")
	return command
}

func printPending(out io.Writer, item approval.Pending) {
	state, body := "expires at "+time.UnixMilli(item.ExpiresMs).Format(time.TimeOnly), item.Question()
	if item.Aside != nil {
		state, body = "set aside", item.Summary+"\nkept in "+text.Visible(item.Aside.Kept)
	}
	fmt.Fprintf(out, "%s  agent %s, %s\n  %s\n", item.ID, item.Agent, state, strings.ReplaceAll(body, "\n", "\n  "))
}

func (c *cli) approvalsResolveCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "resolve ID [allow-once | allow-always | deny]",
		Short: "Answer a request; the default is allow-once",
		Args:  cobra.RangeArgs(1, 2),
		RunE: c.byUser(func(command *cobra.Command, a *app.App, args []string) error {
			decision := tool.AllowOnce
			if len(args) == 2 {
				if decision = decisionNamed(args[1]); decision == "" {
					return usageError{fmt.Errorf("%q is not allow-once, allow-always or deny", args[1])}
				}
			}
			item, err := a.Approvals.Resolve(args[0], decision)
			if err != nil {
				return err
			}
			var outcome string
			switch {
			case decision == tool.Deny:
				outcome = "Denied: " + item.Summary
			case item.Aside != nil:
				outcome = "Restored: " + item.Summary
			case decision == tool.AllowAlways:
				outcome = "Allowed: " + item.Summary + "\nAdded the rule: " + strings.Join(item.Always, "\nAdded the rule: ")
			default:
				outcome = "Allowed once: " + item.Summary
			}
			_, err = fmt.Fprintln(command.OutOrStdout(), outcome)
			return err
		}),
	}
}

func (c *cli) approvalsRulesCommand() *cobra.Command {
	var asJSON bool
	command := &cobra.Command{
		Use:   "rules",
		Short: "List the standing rules",
		Args:  cobra.NoArgs,
		RunE: c.withApp(func(command *cobra.Command, a *app.App, _ []string) error {
			rules, err := a.Approvals.Rules()
			if err != nil {
				return err
			}
			if asJSON {
				return printJSON(command.OutOrStdout(), append([]approval.Rule{}, rules...))
			}
			table := newTable(command.OutOrStdout())
			if len(rules) == 0 {
				fmt.Fprintln(table, "No rules are stored.")
			}
			for _, rule := range rules {
				fmt.Fprintf(table, "%d\tagent %s\t%s\n", rule.ID, rule.Agent, rule)
			}
			return table.Flush()
		}),
	}
	command.Flags().BoolVar(&asJSON, "json", false, "print a JSON array")
	command.AddCommand(c.addRuleCommand(), &cobra.Command{
		Use:   "remove ID",
		Short: "Forget a rule",
		Args:  cobra.ExactArgs(1),
		RunE: c.withApp(func(_ *cobra.Command, a *app.App, args []string) error {
			id, err := strconv.ParseInt(args[0], 10, 64)
			if err != nil {
				return usageError{fmt.Errorf("%q is not a rule's id; chela approvals rules lists them", args[0])}
			}
			return a.Approvals.RemoveRule(id)
		}),
	})
	return command
}

func (c *cli) addRuleCommand() *cobra.Command {
	var read, write bool
	rule := approval.Rule{Agent: approval.AnyAgent, Kind: tool.RunCommand}
	command := &cobra.Command{
		Use:     "add PROGRAM [-- FIRST ARGUMENTS...] | --read PATH | --write PATH",
		Short:   "Allow a program, or a file or directory, for all agents or for --agent",
		Example: "  chela approvals rules add git status\n  chela approvals rules add '~/bin/*'\n  chela approvals rules add --read ~/notes",
		Args:    cobra.MinimumNArgs(1),
		RunE: c.byUser(func(command *cobra.Command, a *app.App, args []string) (err error) {
			if c.options.Agent != "" {
				rule.Agent = a.Caller(tool.DoorCLI).Agent
			}
			switch {
			case !read && !write:
				rule.Pattern, rule.Args = args[0], args[1:]
				if strings.Contains(rule.Pattern, "/") && strings.IndexAny(rule.Pattern, "/~*") != 0 {
					rule.Pattern, err = userPath(a, rule.Pattern)
				}
			case len(args) > 1:
				return usageError{errors.New("--read and --write take one path")}
			default:
				if rule.Kind, rule.Tree = tool.ReadFile, true; write {
					rule.Kind = tool.WriteFile
				}
				rule.Path, err = userPath(a, args[0])
			}
			if err == nil {
				err = a.Approvals.AddRules(rule)
			}
			if err == nil {
				_, err = fmt.Fprintln(command.OutOrStdout(), "Added the rule:", rule)
			}
			return err
		}),
	}
	flags := command.Flags()
	flags.BoolVar(&read, "read", false, "let file tools read the path and all under it")
	flags.BoolVar(&write, "write", false, "let file tools write the path and all under it")
	flags.BoolVar(&rule.Exact, "exact", false, "allow no further arguments")
	flags.StringVar(&rule.ArgPattern, "arg-pattern", "", "a regular expression that the arguments must match")
	flags.StringVar(&rule.Node, "node", "", "allow the program on this node instead of here")
	command.MarkFlagsMutuallyExclusive("read", "write")
	return command
}

func (c *cli) approvalsTrustCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "trust FILE",
		Short: "Trust a memory file again that was written after outside content",
		Args:  cobra.ExactArgs(1),
		RunE: c.byUser(func(command *cobra.Command, a *app.App, args []string) error {
			path, err := userPath(a, args[0])
			if err != nil {
				return err
			}
			had, err := a.Marks.TrustFile(path)
			if err != nil {
				return err
			}
			if !had {
				return fmt.Errorf("%s is not marked as untrusted", path)
			}
			_, err = fmt.Fprintln(command.OutOrStdout(), "Trusted", path)
			return err
		}),
	}
}

// userPath returns the real path of a name that the user typed.
func userPath(a *app.App, name string) (string, error) {
	path, err := filepath.Abs(config.ExpandHome(name, a.Config().UserHome))
	if err != nil {
		return "", err
	}
	return workspace.RealPath(path)
}
