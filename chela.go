// Package chela gives a Go program an agent's tools, under the same policy as the chela command.
//
// Call Init first in main, then Open a Toolbox, list its tools to a model, and
// pass the model's calls to Call. Package tool defines new tools.
package chela

import (
	"context"
	"encoding/json"

	"github.com/chela/chela/internal/app"
	"github.com/chela/chela/internal/config"
	"github.com/chela/chela/internal/launch"
	"github.com/chela/chela/tool"
)

// Init must be the first call in main, and in TestMain. On Linux chela runs commands
// through a second copy of the program; in that copy Init does the work and never returns.
func Init() { launch.Init() }

// Options says how to open a Toolbox. The zero value means the user's own setup.
type Options struct {
	// Workspace is the directory that the tools work in. Default: the config's, else the current one.
	Workspace string
	// Home is chela's state directory. Default: CHELA_HOME, else ~/.chela.
	Home string
	// ConfigPath is the config file. Default: config.json in Home, which may be absent.
	ConfigPath string
	// Agent is the configured agent whose policy applies. Default: the default agent.
	Agent string
	// Approve is asked about calls that need a person's yes. Without it they are refused.
	Approve tool.Approver
	// Warn hears what the user should know. Default: standard error.
	Warn func(message string)
}

// Toolbox is a set of tools under one policy. It is safe for concurrent use.
type Toolbox struct {
	app    *app.App
	caller tool.Caller
}

// Open loads the config. Nothing else starts until a call needs it.
func Open(options Options) (*Toolbox, error) {
	opened, err := app.Open(app.Options{
		Origin: config.Origin{Home: options.Home, Path: options.ConfigPath},
		Agent:  options.Agent, Workspace: options.Workspace, Warn: options.Warn,
	})
	if err != nil {
		return nil, err
	}
	box := &Toolbox{opened, opened.Caller(tool.DoorAPI)}
	box.caller.Approve = options.Approve
	return box, nil
}

// Session returns a view of the Toolbox whose calls belong to one conversation.
// A session cannot overwrite a file that has changed since it read it.
func (t *Toolbox) Session(key string) *Toolbox {
	view := *t
	view.caller.Session = key
	return &view
}

// Register adds a tool. Its calls pass policy and approval, and are recorded, like any other.
func (t *Toolbox) Register(added tool.Tool) error { return t.app.Register(added) }

// Tools lists the tools that policy offers, in a fixed order.
func (t *Toolbox) Tools() []tool.Definition {
	return tool.Definitions(t.app.Offered(t.caller))
}

// Call runs a tool. args is JSON, as a string, []byte or json.RawMessage, or any
// value that encodes as a JSON object. The result is always fit to show to a
// model; if it has IsError set, the error is a *tool.Error with the same text.
func (t *Toolbox) Call(ctx context.Context, name string, args any) (tool.Result, error) {
	encoded, err := encode(args)
	if err != nil {
		result := tool.Textf("the arguments are not JSON: %v", err)
		result.IsError, result.Code = true, tool.BadArguments
		return result, result.Err()
	}
	result := t.app.Call(ctx, t.caller, name, encoded)
	return result, result.Err()
}

// Close ends every command that is still running, for all sessions.
func (t *Toolbox) Close() error { return t.app.Close() }

func encode(args any) (json.RawMessage, error) {
	switch given := args.(type) {
	case json.RawMessage:
		return given, nil
	case []byte:
		return given, nil
	case string:
		return json.RawMessage(given), nil
	}
	return json.Marshal(args)
}
