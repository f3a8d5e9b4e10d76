package cli

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/mattn/go-isatty"
	"golang.org/x/sys/unix"

	"github.com/chela/chela/tool"
)

// startedByTool reports whether this process comes from exec, where a model holds the keyboard.
func startedByTool() bool { return os.Getenv("CHELA_SHELL") != "" }

// terminalApprover asks at the terminal. It is nil where there is none.
func terminalApprover() tool.Approver {
	if startedByTool() || !isatty.IsTerminal(os.Stdin.Fd()) || !isatty.IsTerminal(os.Stderr.Fd()) {
		return nil
	}
	return func(ctx context.Context, request tool.Request) (tool.Decision, error) {
		return askApproval(ctx, os.Stderr, readTyped, request)
	}
}

// readTyped reads a line from the terminal. It never leaves a read waiting, which would swallow a later line.
func readTyped(ctx context.Context) (string, error) {
	const lookEveryMs = 100
	for ctx.Err() == nil {
		ready, err := unix.Poll([]unix.PollFd{{Fd: int32(os.Stdin.Fd()), Events: unix.POLLIN}}, lookEveryMs)
		if err != nil && !errors.Is(err, unix.EINTR) {
			return "", err
		}
		if ready > 0 { // a terminal hands over one line at a time
			return bufio.NewReader(os.Stdin).ReadString('\n')
		}
	}
	return "", context.Cause(ctx)
}

// askApproval shows a request and reads lines until one is a decision. An empty line denies.
func askApproval(ctx context.Context, out io.Writer, readLine func(context.Context) (string, error), request tool.Request) (tool.Decision, error) {
	keys := "[y] once, [n] deny"
	if len(request.Always) > 0 {
		keys = "[y] once, [a] always, [n] deny"
	}
	fmt.Fprintln(out, request.Question())
	for {
		fmt.Fprintf(out, "Allow? %s: ", keys)
		line, err := readLine(ctx)
		if err != nil {
			fmt.Fprintln(out)
			return "", fmt.Errorf("the prompt got no answer (%w)", err)
		}
		if decision := decisionNamed(cmp.Or(strings.TrimSpace(line), "n")); slices.Contains(request.Choices(), decision) {
			return decision, nil
		}
	}
}

// decisionNamed returns the decision that a person means by a word, or "".
func decisionNamed(word string) tool.Decision {
	switch strings.ToLower(word) {
	case "y", "yes", "once", "allow", "allow-once":
		return tool.AllowOnce
	case "a", "always", "allow-always":
		return tool.AllowAlways
	case "n", "no", "deny":
		return tool.Deny
	}
	return ""
}
