package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/term"
)

// asker puts questions to the user. Without a terminal it asks nothing, and names the flag that is missing.
type asker struct {
	ctx         context.Context
	in          io.Reader
	out         io.Writer
	interactive bool
}

func newAsker(command *cobra.Command) *asker {
	return &asker{command.Context(), os.Stdin, command.OutOrStdout(), term.IsTerminal(int(os.Stdin.Fd()))}
}

func (a *asker) say(format string, args ...any) { fmt.Fprintf(a.out, format+"\n", args...) }

// option is one line of a menu.
type option struct{ name, about string }

func optionNames(options []option) string {
	var names []string
	for _, each := range options {
		names = append(names, each.name)
	}
	return strings.Join(names, ", ")
}

// choose returns the place of the option that a flag gave, or else that the user picks by number or name.
func (a *asker) choose(question, flag, given string, options []option) (int, error) {
	named := func(name string) int {
		return slices.IndexFunc(options, func(o option) bool { return strings.EqualFold(o.name, name) })
	}
	if i := named(given); i >= 0 {
		return i, nil
	}
	if given != "" || !a.interactive {
		return 0, usageError{fmt.Errorf("%s must be one of: %s", flag, optionNames(options))}
	}
	a.say("%s", question)
	table := newTable(a.out)
	for i, each := range options {
		fmt.Fprintf(table, "%3d\t%s\t%s\n", i+1, each.name, each.about)
	}
	if err := table.Flush(); err != nil {
		return 0, err
	}
	for {
		answer, err := a.read("Number or name", false)
		if err != nil {
			return 0, err
		}
		if number, err := strconv.Atoi(answer); err == nil && number >= 1 && number <= len(options) {
			return number - 1, nil
		}
		if i := named(answer); i >= 0 {
			return i, nil
		}
		a.say("That is not in the list.")
	}
}

// line returns what a flag gave, or else what the user types, which may be nothing.
func (a *asker) line(question, given string) (string, error) {
	if given != "" || !a.interactive {
		return given, nil
	}
	return a.read(question, false)
}

// secret asks for text that is not shown as it is typed.
func (a *asker) secret(question string) (string, error) { return a.read(question, true) }

// confirm asks for a yes. Anything else, or no terminal, is a no.
func (a *asker) confirm(question string) bool {
	answer, _ := a.line(question+" [y/N]", "")
	return strings.EqualFold(answer, "y") || strings.EqualFold(answer, "yes")
}

var errStopped = errors.New("stopped")

// read takes one line from the terminal. The terminal is raw only meanwhile, and before the prompt shows.
func (a *asker) read(prompt string, hidden bool) (string, error) {
	fd := int(os.Stdin.Fd())
	usual, err := term.MakeRaw(fd)
	if err != nil {
		return "", err
	}
	defer func() { _ = term.Restore(fd, usual) }() // it fails only if the terminal has gone
	editor := term.NewTerminal(keyboard{a.in, a.out}, prompt+": ")
	if width, height, err := term.GetSize(fd); err == nil && width > 0 {
		_ = editor.SetSize(width, height) // only wrapping depends on it
	}
	answers := make(chan string, 1)
	go func() {
		defer close(answers)
		read := editor.ReadLine
		if hidden {
			read = func() (string, error) { return editor.ReadPassword(prompt + ": ") }
		}
		if answer, err := read(); err == nil {
			answers <- answer
		}
	}()
	select {
	case answer, ok := <-answers:
		if ok {
			return strings.TrimSpace(answer), nil
		}
	case <-a.ctx.Done():
	}
	fmt.Fprint(a.out, "\r\n")
	return "", errStopped
}

// keyboard reads one byte at a time, so that what is typed ahead stays for the next question.
type keyboard struct {
	in io.Reader
	io.Writer
}

func (k keyboard) Read(into []byte) (int, error) { return k.in.Read(into[:min(len(into), 1)]) }
