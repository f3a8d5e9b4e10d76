package plugin

import (
	"cmp"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/chela/chela/internal/config"
)

// Source says how chela came to know of a plugin.
type Source string

// The sources.
const (
	FromPaths     Source = "load.paths"
	Installed     Source = "installed"
	FromServers   Source = "mcp.servers"
	FromWorkspace Source = "workspace"
)

func installDir(cfg *config.Config) string { return filepath.Join(cfg.Home, "plugins") }

// Find lists the user's plugins and MCP servers. Of two plugins with one id, the first is used.
func Find(cfg *config.Config) (all []Plugin) {
	for _, path := range cfg.Plugins.Load.Paths {
		path = cfg.Abs(path)
		p, err := Read(cfg, path, filepath.Base(path))
		if p.Source = FromPaths; err == nil {
			all = append(all, p)
		} else if inside := readAll(cfg, path, FromPaths); len(inside) > 0 {
			all = append(all, inside...)
		} else {
			all = append(all, Plugin{ID: idOf(filepath.Base(path)), Source: FromPaths, Dir: path, Off: err.Error(), Broken: true})
		}
	}
	all = append(all, readAll(cfg, installDir(cfg), Installed)...)
	for i := range all {
		if first := slices.IndexFunc(all, func(p Plugin) bool { return p.ID == all[i].ID }); first < i {
			all[i].Off = "replaced by " + all[first].Dir
		}
		all[i].Off = cmp.Or(all[i].Off, whyOff(cfg.Plugins, all[i].ID))
	}
	for _, name := range sortedKeys(cfg.MCP.Servers) {
		all = append(all, fromServer(cfg, name))
	}
	return all
}

// Brought lists the plugins that a workspace brings along. They are never on: what lies
// in a workspace may have been written by a model, so enabling one installs a copy.
func Brought(cfg *config.Config, workspace string) (all []Plugin) {
	for _, dir := range []string{".chela/plugins", ".openclaw/extensions"} {
		if dir = filepath.Join(workspace, dir); dir != installDir(cfg) {
			all = append(all, readAll(cfg, dir, FromWorkspace)...)
		}
	}
	for i := range all {
		all[i].Off = cmp.Or(all[i].Off, "the workspace brought it; chela plugins enable "+all[i].ID+" installs a copy")
	}
	return all
}

func readAll(cfg *config.Config, dir string, source Source) (all []Plugin) {
	entries, _ := os.ReadDir(dir) // it need not exist
	for _, entry := range entries {
		if entry.Name()[0] == '.' {
			continue
		}
		p, err := Read(cfg, filepath.Join(dir, entry.Name()), entry.Name())
		if p.Source, p.entry = source, filepath.Join(dir, entry.Name()); err == nil {
			all = append(all, p)
		} else if !errors.Is(err, errNoPlugin) {
			all = append(all, Plugin{ID: idOf(entry.Name()), Source: source, entry: p.entry, Off: err.Error(), Broken: true})
		}
	}
	return all
}

func whyOff(settings config.Plugins, id string) string {
	named := func(name string) bool { return strings.EqualFold(name, id) }
	switch {
	case !config.Or(settings.Enabled, true):
		return "plugins.enabled is false"
	case slices.ContainsFunc(settings.Deny, named):
		return "it is in plugins.deny"
	case len(settings.Allow) > 0 && !slices.ContainsFunc(settings.Allow, named):
		return "it is not in plugins.allow"
	}
	for name, entry := range settings.Entries {
		if named(name) && !config.Or(entry.Enabled, true) {
			return "plugins.entries." + name + ".enabled is false"
		}
	}
	return ""
}

func fromServer(cfg *config.Config, name string) Plugin {
	server := cfg.MCP.Servers[name]
	p := Plugin{ID: name, Format: "mcp", Source: FromServers}
	if !server.On() {
		p.Off = "it is turned off in mcp.servers." + name
	} else if err := server.Validate(); err != nil {
		p.Off, p.Broken = err.Error(), true
	}
	// Not the workspace: npx or python -m would prefer code that a model put there.
	server.Cwd = cfg.Abs(cmp.Or(server.Cwd, dataDir(cfg, idOf(name))))
	if strings.Contains(server.Command, "/") {
		server.Command = cfg.Abs(server.Command)
	}
	p.Servers = map[string]config.MCPServer{name: server}
	return p
}
