package node

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/chela/chela/internal/launch"
	"github.com/chela/chela/internal/text"
	"github.com/chela/chela/internal/tools/devices/wire"
)

// Computer is what a node's commands need of the chela that they run in.
type Computer struct {
	// Exec runs a command line as this chela's own exec does: under its sandbox, policy and approvals.
	Exec     func(ctx context.Context, line string, params wire.Run) (wire.Ran, error)
	Launcher *launch.Launcher
	Getenv   func(string) string
	Say      func(string)
}

// Commands returns what a computer offers.
func (c Computer) Commands() map[string]Command {
	return map[string]Command{
		"system.run": typed(c.run), "system.which": typed(c.which), "system.notify": typed(c.notify),
		"device.info": typed(info), "device.status": typed(status),
	}
}

func typed[P any](answer func(context.Context, P) (any, error)) Command {
	return func(ctx context.Context, raw json.RawMessage) (any, error) {
		var params P
		if err := json.Unmarshal(raw, &params); err != nil {
			return nil, fmt.Errorf("bad parameters: %w", err)
		}
		return answer(ctx, params)
	}
}

func (c Computer) run(ctx context.Context, params wire.Run) (any, error) {
	line, err := lineOf(params.Command)
	if err != nil {
		return nil, err
	}
	c.Say("Asked to run: " + text.Visible(text.Shorten(line, 300)))
	return c.Exec(ctx, line, params)
}

// lineOf takes off the shell that a gateway puts around a line, so that policy sees the line itself.
func lineOf(argv []string) (string, error) {
	if len(argv) == 3 && argv[0] == "/bin/sh" && slices.Contains([]string{"-c", "-lc"}, argv[1]) {
		return argv[2], nil
	}
	var words []string
	for _, word := range argv {
		quoted, err := syntax.Quote(word, syntax.LangBash)
		if err != nil {
			return "", err
		}
		words = append(words, quoted)
	}
	return strings.Join(words, " "), nil
}

func (c Computer) which(_ context.Context, params struct{ Bins []string }) (any, error) {
	found := map[string]string{}
	for _, name := range params.Bins {
		if path, err := exec.LookPath(name); err == nil && name == filepath.Base(name) {
			found[name] = path
		}
	}
	return map[string]any{"bins": found}, nil
}

// notify falls back on the terminal where there is no desktop, and says so.
func (c Computer) notify(ctx context.Context, params struct{ Title, Body, Priority string }) (any, error) {
	title := cmp.Or(params.Title, "chela")
	c.Say("Notification: " + text.Visible(title+": "+params.Body))
	urgency := cmp.Or(map[string]string{"passive": "low", "timeSensitive": "critical"}[params.Priority], "normal")
	// The body may hold markup, and notify-send expands backslashes in it.
	body := strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;", `\`, `\\`).Replace(params.Body)
	argv := []string{"notify-send", "--app-name=chela", "--urgency=" + urgency, "--", title, body}
	if runtime.GOOS == "darwin" {
		argv = []string{"osascript", "-e", "on run argv", "-e", "display notification (item 2 of argv) with title (item 1 of argv)", "-e", "end run", "--", title, params.Body}
	}
	shown := "system"
	if c.start(ctx, argv) != nil {
		shown = "terminal"
	}
	return map[string]string{"shown": shown}, nil
}

// start runs a desktop's helper to its end.
func (c Computer) start(ctx context.Context, argv []string) error {
	path, err := exec.LookPath(argv[0])
	if err != nil {
		return err
	}
	spec := launch.Spec{Path: path, Args: argv, Dir: "/"}
	for name := range strings.FieldsSeq("HOME PATH LANG DISPLAY WAYLAND_DISPLAY XDG_RUNTIME_DIR DBUS_SESSION_BUS_ADDRESS") {
		if value := c.Getenv(name); value != "" {
			spec.Env = append(spec.Env, name+"="+value)
		}
	}
	nothing, err := os.OpenFile(os.DevNull, os.O_RDWR, 0)
	if err != nil {
		return err
	}
	defer nothing.Close()
	process, err := c.Launcher.Start(spec, nothing, nothing, nothing)
	if err != nil {
		return err
	}
	defer context.AfterFunc(ctx, process.Kill)()
	if process.Wait() != (launch.Exit{}) {
		return errors.New(argv[0] + " failed")
	}
	return nil
}
