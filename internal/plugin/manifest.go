// Package plugin loads plugins: folders whose manifest brings MCP servers, skills and providers.
// No plugin's code runs inside chela. Its servers start on first use, and their tools take the one road.
package plugin

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/chela/chela/internal/config"
	"github.com/chela/chela/internal/skills"
	"github.com/chela/chela/internal/text"
	"github.com/chela/chela/internal/workspace"
	"github.com/chela/chela/provider"
)

const maxManifest = 1 << 20

// Plugin is a folder as its manifest describes it, or one entry of mcp.servers.
type Plugin struct {
	ID          string `json:"id"`
	Version     string `json:"version,omitempty"`
	Description string `json:"description,omitempty"`
	// Format is chela, claude, codex, cursor, agent, openclaw or mcp.
	Format string `json:"format"`
	Source Source `json:"source"`
	Dir    string `json:"dir,omitempty"`
	// Off says why it is not used. It is "" if it is.
	Off string `json:"off,omitempty"`
	// Broken says that it could not be used even if it were enabled.
	Broken bool `json:"broken,omitempty"`
	// Problems are parts that cannot be used, and Ignored names parts that chela has no use for.
	Problems []string `json:"problems,omitempty"`
	Ignored  []string `json:"ignored,omitempty"`
	// Variables are those of the user's that its manifest asks for.
	Variables []string `json:"variables,omitempty"`

	Servers map[string]config.MCPServer     `json:"-"`
	Skills  []skills.Root                   `json:"-"`
	Models  map[string]config.ModelProvider `json:"-"`
	Search  map[string]WebProvider          `json:"-"`
	Fetch   map[string]WebProvider          `json:"-"`

	// entry is its place in a directory of plugins. It differs from Dir where that is a link.
	entry string
}

// WebProvider names the tool that serves as a search or fetch provider.
type WebProvider struct {
	// Server may be left out if the plugin has only one.
	Server  string
	Tool    string
	Filters []provider.Filter
}

// manifest holds the keys of every format.
type manifest struct {
	ID, Name, Version, Description string
	// Skills and Commands are a path or a list of them. MCPServers may be the servers themselves too.
	Skills, Commands, MCPServers    json.RawMessage
	ModelProviders                  map[string]json.RawMessage
	SearchProviders, FetchProviders map[string]WebProvider
}

// format is one kind of folder, with the places that it uses without naming them.
type format struct {
	name, manifest, servers, commands string
}

// formats are in the order in which they are recognised.
func formats() []format {
	return []format{
		{"chela", "chela.plugin.json", ".mcp.json", "commands"},
		{"codex", ".codex-plugin/plugin.json", ".mcp.json", ""},
		{"cursor", ".cursor-plugin/plugin.json", ".mcp.json mcp.json", ".cursor/commands commands"},
		{"claude", ".claude-plugin/plugin.json", ".mcp.json", "commands"},
		{"openclaw", "openclaw.plugin.json", "", ""},
		{"agent", "plugin.json", "mcp.json", ""},
	}
}

var errNoPlugin = errors.New("it has no chela.plugin.json, no Claude, Codex or Cursor manifest, and no skills/, commands/ or .mcp.json")

// Read loads the plugin in a directory. name is its id if no manifest gives one.
// One that cannot be used comes back Broken; the error is for a directory that is no plugin at all.
func Read(cfg *config.Config, dir, name string) (Plugin, error) {
	dir, err := filepath.EvalSymlinks(dir)
	if err != nil {
		return Plugin{}, err
	}
	p := Plugin{ID: idOf(name), Dir: dir}
	kind, found := p.recognise()
	if !found {
		return p, errNoPlugin
	}
	p.Format = kind.name
	if err := p.load(cfg, kind); err != nil {
		p.Off, p.Broken = err.Error(), true
	}
	return p, nil
}

func (p *Plugin) has(name string) bool {
	_, err := os.Lstat(filepath.Join(p.Dir, name))
	return err == nil
}

func (p *Plugin) recognise() (format, bool) {
	for _, kind := range formats() {
		if p.has(kind.manifest) {
			return kind, true
		}
	}
	var npm struct{ OpenClaw struct{ Extensions []string } }
	if p.decode("package.json", &npm) == nil && len(npm.OpenClaw.Extensions) > 0 {
		return format{name: "openclaw"}, true
	}
	return format{"claude", "", ".mcp.json", "commands"}, slices.ContainsFunc([]string{"skills", "commands", ".mcp.json"}, p.has)
}

// decode reads a JSON5 file that lies inside the plugin.
func (p *Plugin) decode(name string, into any) error {
	path, err := p.inside(name)
	if err != nil {
		return err
	}
	if info, err := os.Stat(path); err != nil {
		return err
	} else if !info.Mode().IsRegular() || info.Size() > maxManifest {
		return fmt.Errorf("%s is not a file of at most %s", name, text.Size(maxManifest))
	}
	data, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	node, err := config.Parse(name, text.Decode(data))
	if err != nil {
		return err
	}
	if data, err = node.MarshalJSON(); err == nil {
		err = json.Unmarshal(data, into)
	}
	return explain(name, err)
}

// explain words a decoding error without Go's type names.
func explain(where string, err error) error {
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return fmt.Errorf("%s: %s cannot be a JSON %s", where, cmp.Or(wrong.Field, "it"), wrong.Value)
	} else if err != nil {
		return fmt.Errorf("%s: %w", where, err)
	}
	return nil
}

// inside resolves a path of the manifest's, which may not lead out of the plugin.
func (p *Plugin) inside(name string) (string, error) {
	path, err := workspace.RealPath(filepath.Join(p.Dir, strings.TrimPrefix(name, "${CLAUDE_PLUGIN_ROOT}")))
	if err == nil && !workspace.Contains(p.Dir, path) {
		err = fmt.Errorf("%s leads out of the plugin", name)
	}
	return path, err
}

func (p *Plugin) load(cfg *config.Config, kind format) error {
	if kind.name == "openclaw" {
		var named struct{ ID string }
		_ = p.decode(kind.manifest, &named) // it is declined either way
		p.ID = cmp.Or(idOf(named.ID), p.ID)
		return fmt.Errorf("%s is an in-process JavaScript plugin for OpenClaw, which chela does not run; it needs an MCP server", p.ID)
	}
	var m manifest
	if kind.manifest != "" {
		if err := p.decode(kind.manifest, &m); err != nil {
			return err
		}
	}
	if p.ID = cmp.Or(idOf(m.ID), idOf(m.Name), p.ID); p.ID == "" {
		return errors.New("it needs an id of letters, digits, _ and -")
	}
	p.Version, p.Description, p.Search, p.Fetch = m.Version, m.Description, m.SearchProviders, m.FetchProviders
	p.addSkills("skills", m.Skills, false)
	p.addSkills(kind.commands, m.Commands, true)
	p.addServers(cfg, kind.servers, m.MCPServers)
	p.Models = map[string]config.ModelProvider{}
	for _, id := range sortedKeys(m.ModelProviders) {
		p.problem("model provider "+id, p.addModels(cfg, id, m.ModelProviders[id]))
	}
	p.checkProviders(p.Search)
	p.checkProviders(p.Fetch)
	p.Ignored = slices.DeleteFunc([]string{"hooks", "agents", "output-styles", "rules", ".lsp.json", ".app.json", "settings.json",
		".cursor/rules", ".cursor/agents", ".cursor/hooks.json"}, func(name string) bool { return !p.has(name) })
	return nil
}

func sortedKeys[V any](m map[string]V) []string { return slices.Sorted(maps.Keys(m)) }

// safeName replaces what a tool's name cannot hold.
func safeName(name string) string {
	return strings.Map(func(r rune) rune {
		if r == '_' || r >= '0' && r <= '9' || r >= 'a' && r <= 'z' || r >= 'A' && r <= 'Z' {
			return r
		}
		return '-'
	}, name)
}

// idOf makes an id, which is safe as a directory's name too.
func idOf(name string) string {
	return strings.ToLower(strings.Trim(text.Head(safeName(name), 64), "-"))
}
