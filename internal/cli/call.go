package cli

import (
	"encoding/json"
	"fmt"
	"io"
	"strings"
	"unicode/utf8"

	"github.com/spf13/cobra"

	"github.com/chela/chela/internal/app"
	"github.com/chela/chela/internal/dispatch"
	"github.com/chela/chela/internal/text"
	"github.com/chela/chela/tool"
)

func (c *cli) callCommand() *cobra.Command {
	var asJSON bool
	var session string
	command := &cobra.Command{
		Use:   "call TOOL [key=value... | '{json}' | -]",
		Short: "Call a tool once",
		Long: "Call a tool once. Repeat a key to make a list, and write env.NAME=value for a member of an object;\n" +
			"- reads JSON from standard input. The exit code is 0 when the call is done,\n" +
			"1 when it failed or was refused, and 2 on bad usage. If a gateway runs, it makes the call,\n" +
			"under this command's workspace, config and environment, so that jobs outlive the command.",
		Example:           "  chela call read path=README.md limit=20\n  chela call exec '{\"command\": \"go test ./...\"}'",
		Args:              cobra.MinimumNArgs(1),
		ValidArgsFunction: c.completeCall,
		RunE: c.withApp(func(command *cobra.Command, a *app.App, words []string) error {
			args, err := callArguments(words[1:], command.InOrStdin())
			if err != nil {
				return usageError{err}
			}
			caller := a.Caller(tool.DoorCLI)
			caller.Session, caller.OneShot, caller.TextOnly = session, true, !asJSON
			caller.Approve = terminalApprover()
			return printResult(command.OutOrStdout(), a.Call(command.Context(), caller, words[0], args), asJSON)
		}),
	}
	command.Flags().BoolVar(&asJSON, "json", false, "print {content, details, isError}")
	command.Flags().StringVar(&session, "session", "", "make the call part of a named session")
	return command
}

func printResult(out io.Writer, result tool.Result, asJSON bool) (err error) {
	misused := result.Code == tool.UnknownTool || result.Code == tool.BadArguments
	if asJSON {
		err = printJSON(out, result)
	} else if !misused {
		_, err = fmt.Fprintln(out, strings.TrimSuffix(result.Text(), "\n"))
	}
	switch {
	case misused:
		return usageError{result.Err()}
	case result.IsError:
		return errReported
	}
	return err
}

// callArguments turns the words after the tool's name into JSON. Values stay
// strings; the dispatcher reads them by the tool's schema.
func callArguments(words []string, stdin io.Reader) (json.RawMessage, error) {
	if len(words) == 1 && words[0] == "-" {
		data, err := io.ReadAll(io.LimitReader(stdin, dispatch.MaxArgs+1))
		return json.RawMessage(text.Decode(data)), err
	}
	if len(words) == 1 && strings.HasPrefix(strings.TrimSpace(words[0]), "{") {
		return json.RawMessage(words[0]), nil
	}
	args := map[string]any{}
	for _, word := range words {
		key, value, ok := strings.Cut(word, "=")
		if !ok || key == "" {
			return nil, fmt.Errorf("expected key=value or one JSON object, found %q", text.Shorten(word, 60))
		}
		if !utf8.ValidString(value) {
			return nil, fmt.Errorf("the value of %s is not UTF-8", key)
		}
		if err := setArgument(args, key, value); err != nil {
			return nil, err
		}
	}
	return json.Marshal(args)
}

func setArgument(args map[string]any, key, value string) error {
	name, member, nested := strings.Cut(key, ".")
	if nested && args[name] == nil {
		args[name] = map[string]any{}
	}
	object, isObject := args[name].(map[string]any)
	if nested != isObject {
		return fmt.Errorf("%s is given both as a value and as an object", name)
	}
	switch earlier := args[name].(type) {
	case nil:
		args[name] = value
	case string:
		args[name] = []string{earlier, value}
	case []string:
		args[name] = append(earlier, value)
	default:
		return setArgument(object, member, value)
	}
	return nil
}
