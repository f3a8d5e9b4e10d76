package plugin

import (
	"cmp"
	"encoding/json"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/chela/chela/internal/config"
	"github.com/chela/chela/internal/skills"
)

func (p *Plugin) problem(part string, err error) {
	if err != nil {
		p.Problems = append(p.Problems, part+": "+err.Error())
	}
}

// itemsOf returns the items of a list, or a lone value as one.
func itemsOf(value json.RawMessage) (items []json.RawMessage) {
	if len(value) > 0 && json.Unmarshal(value, &items) != nil {
		return []json.RawMessage{value}
	}
	return items
}

func (p *Plugin) addSkills(usual string, declared json.RawMessage, commands bool) {
	names := slices.DeleteFunc(strings.Fields(usual), func(name string) bool { return !p.has(name) })
	for _, item := range itemsOf(declared) {
		var name string
		if json.Unmarshal(item, &name) != nil {
			p.problem("skills", errors.New("expected a path or a list of paths"))
			continue
		}
		names = append(names, name)
	}
	for _, name := range names {
		dir, err := p.inside(name)
		if err == nil {
			_, err = os.Stat(dir)
		}
		root := skills.Root{Dir: dir, Source: "plugin " + p.ID, Within: p.Dir, Commands: commands}
		if p.problem("skills", err); err == nil && !slices.Contains(p.Skills, root) {
			p.Skills = append(p.Skills, root)
		}
	}
}

// Readable lists the directories that its skills may use. The rest may hold its credentials.
func (p *Plugin) Readable() (dirs []string) {
	for _, root := range p.Skills {
		dirs = append(dirs, root.Folders()...)
	}
	for _, name := range []string{"scripts", "references", "assets"} {
		if len(p.Skills) > 0 {
			dirs = append(dirs, skills.Root{Dir: filepath.Join(p.Dir, name), Within: p.Dir}.Folders()...)
		}
	}
	return dirs
}

func (p *Plugin) addServers(cfg *config.Config, usual string, declared json.RawMessage) {
	var sources []json.RawMessage
	addFile := func(name string, optional bool) {
		var content json.RawMessage
		if err := p.decode(name, &content); err == nil {
			sources = append(sources, content)
		} else if !optional || !errors.Is(err, fs.ErrNotExist) {
			p.problem("servers", err)
		}
	}
	for name := range strings.FieldsSeq(usual) {
		addFile(name, true)
	}
	for _, item := range itemsOf(declared) {
		if name := ""; json.Unmarshal(item, &name) == nil {
			addFile(name, false)
		} else {
			sources = append(sources, item)
		}
	}
	entries := map[string]json.RawMessage{}
	for _, source := range sources {
		var wrapped struct{ MCPServers, Servers json.RawMessage }
		if json.Unmarshal(source, &wrapped) == nil && len(wrapped.MCPServers) > 0 {
			source = wrapped.MCPServers
		} else if len(wrapped.Servers) > 0 {
			source = wrapped.Servers
		}
		p.problem("servers", explain("mcpServers", json.Unmarshal(source, &entries)))
	}
	delete(entries, "$schema")
	p.Servers = map[string]config.MCPServer{}
	for _, name := range sortedKeys(entries) {
		p.problem("server "+name, p.addServer(cfg, name, entries[name]))
	}
}

func (p *Plugin) addServer(cfg *config.Config, name string, entry json.RawMessage) error {
	entry, err := p.expand(cfg, entry)
	if err != nil {
		return err
	}
	var declared struct {
		config.MCPServer
		Type string
	}
	if err := json.Unmarshal(entry, &declared); err != nil {
		return explain("its entry", err)
	}
	server := declared.MCPServer
	server.Transport = cmp.Or(server.Transport, declared.Type)
	if err := server.Validate(); err != nil || !server.On() {
		return err
	}
	env := p.variables(cfg)
	maps.Copy(env, server.Env)
	maps.Copy(env, cfg.Plugins.Entries[p.ID].Env)
	if server.Env = env; !filepath.IsAbs(server.Cwd) {
		server.Cwd = filepath.Join(p.Dir, server.Cwd)
	}
	if strings.Contains(server.Command, "/") && !filepath.IsAbs(server.Command) {
		server.Command = filepath.Join(p.Dir, server.Command)
	}
	p.Servers[name] = server
	return nil
}

func (p *Plugin) addModels(cfg *config.Config, id string, entry json.RawMessage) error {
	entry, err := p.expand(cfg, entry)
	if err != nil {
		return err
	}
	var server config.ModelProvider
	if err := json.Unmarshal(entry, &server); err != nil {
		return explain("its entry", err)
	}
	if name := string(server.APIKey); cfg.Getenv(name) != "" { // apiKey may name a variable
		p.Variables = append(p.Variables, name)
	}
	p.Models[id] = server
	return nil
}

func (p *Plugin) checkProviders(providers map[string]WebProvider) {
	for _, id := range sortedKeys(providers) {
		entry := providers[id]
		if names := sortedKeys(p.Servers); entry.Server == "" && len(names) == 1 {
			entry.Server = names[0]
		}
		providers[id] = entry
		if _, ok := p.Servers[entry.Server]; !ok || entry.Tool == "" {
			p.problem("provider "+id, errors.New("it must name a tool and one of the plugin's servers"))
			delete(providers, id)
		}
	}
}

// Brings lists what the plugin adds, in words.
func (p *Plugin) Brings() (parts []string) {
	add := func(kind string, names []string) {
		if len(names) > 0 {
			parts = append(parts, kind+": "+strings.Join(names, ", "))
		}
	}
	var names []string
	for _, skill := range skills.Load(p.Skills, skills.Limits{}) {
		names = append(names, skill.Name)
	}
	add("servers", sortedKeys(p.Servers))
	add("skills", names)
	add("model providers", sortedKeys(p.Models))
	add("search providers", sortedKeys(p.Search))
	add("fetch providers", sortedKeys(p.Fetch))
	return parts
}
