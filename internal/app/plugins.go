package app

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/chela/chela/internal/config"
	"github.com/chela/chela/internal/dispatch"
	"github.com/chela/chela/internal/plugin"
	"github.com/chela/chela/internal/text"
	"github.com/chela/chela/tool"
)

type pluginsParts struct {
	Plugins *plugin.Host
	// discoverTools is the dispatcher's Discover.
	discoverTools func(d *dispatch.Dispatcher, name string)
	// pluginProviders are the ids of the web providers that plugins registered.
	pluginProviders []string
}

// wirePlugins sets up plugins. Their tools are registered when they are first looked for.
func (a *App) wirePlugins() feature {
	a.Plugins = &plugin.Host{Launcher: a.Launcher, Warn: a.Warn}
	a.discoverTools = func(d *dispatch.Dispatcher, name string) { a.Plugins.Discover(d, d.Config, name) }
	a.Models.Plugins = a.pluginModels
	return feature{
		tools: func(cfg *config.Config) []tool.Tool {
			if a.Dispatcher() == nil { // later builds are for a reload, or for one forwarded call
				a.usePlugins(cfg)
			}
			return nil
		},
		reloaded: a.usePlugins,
		readable: func(*config.Config, tool.Caller) (dirs []string) {
			for _, p := range a.activePlugins() {
				dirs = append(dirs, p.Readable()...)
			}
			return dirs
		},
		check: a.checkPlugins,
		close: a.Plugins.Close,
	}
}

func (a *App) activePlugins() []plugin.Plugin {
	return slices.DeleteFunc(slices.Clone(a.Plugins.Plugins()), func(p plugin.Plugin) bool { return p.Off != "" })
}

func (a *App) pluginModels(*config.Config) map[string]config.ModelProvider {
	all := map[string]config.ModelProvider{}
	for _, p := range slices.Backward(a.activePlugins()) {
		maps.Copy(all, p.Models)
	}
	return all
}

// AllPlugins lists the user's plugins and MCP servers, and then those that the workspace brings along.
func (a *App) AllPlugins() ([]plugin.Plugin, error) {
	caller, err := a.Dispatcher().Complete(a.Caller(tool.DoorCLI))
	if err != nil {
		return nil, err
	}
	return slices.Concat(a.Plugins.Plugins(), plugin.Brought(a.Config(), caller.Workspace)), nil
}

func (a *App) usePlugins(cfg *config.Config) {
	a.Plugins.Use(cfg)
	for _, id := range a.pluginProviders {
		a.UnregisterWebProvider(id)
	}
	a.pluginProviders = nil
	registered := func(id string, err error) {
		if err != nil {
			a.Warn("a plugin's provider is left out: " + err.Error())
			return
		}
		a.pluginProviders = append(a.pluginProviders, id)
	}
	searches, fetches := a.Plugins.WebProviders()
	for _, search := range searches {
		registered(search.ID, a.RegisterSearch(search))
	}
	for _, fetch := range fetches {
		registered(fetch.ID, a.RegisterFetch(fetch))
	}
}

func (a *App) checkPlugins(ctx context.Context, _ *config.Config) (findings []Finding) {
	warn := func(id, problem string) {
		findings = append(findings, Finding{"plugins", "warn", text.Visible(id + ": " + problem), "Correct it, or run chela plugins disable " + text.Visible(id) + "."})
	}
	for _, p := range a.Plugins.Plugins() {
		if p.Broken {
			findings = append(findings, Finding{"plugins", "warn", text.Visible(p.ID + " is not loaded: " + p.Off), "Correct or remove it."})
		}
	}
	for _, p := range a.activePlugins() {
		for _, problem := range p.Problems {
			warn(p.ID, problem)
		}
	}
	for _, server := range a.Plugins.Check(ctx) {
		if server.Err != nil {
			warn(server.Plugin, fmt.Sprintf("the server %s did not start: %v", server.Server, server.Err))
		} else {
			findings = append(findings, Finding{Topic: "plugins", Level: "ok", Text: text.Visible(server.Server) + " answers, with " + text.Count(server.Tools, "tool")})
		}
	}
	return findings
}
