package app

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/chela/chela/internal/config"
	"github.com/chela/chela/internal/daemon"
	"github.com/chela/chela/internal/dispatch"
	"github.com/chela/chela/internal/policy"
	"github.com/chela/chela/tool"
)

// forward hands a call to the gateway, if one runs and the call needs it: the tool's
// state lives there, or this process ends with a call whose work may go on.
func (a *App) forward(ctx context.Context, d *dispatch.Dispatcher, caller tool.Caller, name string, args json.RawMessage) (_ tool.Result, forwarded bool) {
	if a.options.Daemon {
		return tool.Result{}, false
	}
	found, builtIn := d.Registered(name) // looking further would start a plugin's server
	owned := found.Daemon || a.needsNodes(d.Config, caller, found.Name, args)
	if !owned && (!caller.OneShot || caller.Door != tool.DoorCLI) || len(args) > dispatch.MaxArgs {
		return tool.Result{}, false
	}
	gateway, running := a.Gateway()
	if !running || !builtIn && gateway.Config != d.Config.Path { // under another config it has other plugins
		return tool.Result{}, false
	}
	caller, err := d.Complete(caller)
	if err != nil || builtIn && policy.Refusal(d.Config, caller, found.Spec) != "" {
		return tool.Result{}, false // this process explains and records the refusal
	}
	request := daemon.Request{Op: daemon.OpCall, Caller: caller, Tool: name, Args: args}
	if found.Daemon || !builtIn {
		request.Caller.Limits = policy.Rights(d.Config, caller) // the gateway adds its own
	} else {
		request.Setup = &daemon.Setup{Path: d.Config.Path, Environ: d.Config.Environ}
	}
	result, err := gateway.Ask(ctx, request)
	if err != nil {
		return failed(err), !errors.Is(err, daemon.ErrUnreachable)
	}
	for i, block := range result.Content { // the gateway does not know this process's secrets
		result.Content[i].Text = d.Config.Known.Mask(block.Text)
	}
	return result, true
}

// CallForwarded runs a call that another chela process has handed over.
func (a *App) CallForwarded(ctx context.Context, request daemon.Request) tool.Result {
	d := a.Dispatcher()
	if request.Setup != nil {
		cfg, err := config.Load(config.Origin{Home: a.Home, Path: request.Setup.Path, Environ: request.Setup.Environ})
		if err == nil {
			d, err = a.tryBuild(cfg)
		}
		if err != nil {
			return failed(fmt.Errorf("the gateway cannot use this command's config: %w", err))
		}
		d.Discover = nil // plugins belong to the gateway's own config
	}
	return a.call(ctx, d, request.Caller, request.Tool, request.Args)
}

// tryBuild makes the tools and policy of a config, and leaves those in force alone.
func (a *App) tryBuild(cfg *config.Config) (*dispatch.Dispatcher, error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.build(cfg)
}

// TryConfig reports why a config could not be put in force.
func (a *App) TryConfig(cfg *config.Config) error {
	_, err := a.tryBuild(cfg)
	return err
}
