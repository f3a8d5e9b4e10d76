package plugin

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/chela/chela/internal/config"
	"github.com/chela/chela/internal/launch"
	"github.com/chela/chela/internal/policy"
	"github.com/chela/chela/internal/text"
	"github.com/chela/chela/tool"
)

const (
	maxPrefix = 30
	maxName   = 64
	// maxGuests bounds the servers that run for other configs than the one in force.
	maxGuests = 16
)

// Registry takes tools.
type Registry interface {
	Register(...tool.Tool) error
	Registered(name string) (tool.Tool, bool)
}

// Host runs the servers of the plugins that are on. It is safe for concurrent use.
type Host struct {
	Launcher *launch.Launcher
	Warn     func(string)

	mu      sync.Mutex
	current *lineup
	// servers are the current lineup's, and those of configs that came with forwarded calls, oldest first.
	servers  []*server
	retiring sync.WaitGroup
}

// lineup is the plugins of one config.
type lineup struct {
	cfg     *config.Config
	plugins []Plugin
	slots   []slot
}

// slot is a server under the prefix of its tools' names.
type slot struct {
	*server
	prefix string
}

func (h *Host) lineup() *lineup {
	h.mu.Lock()
	defer h.mu.Unlock()
	return cmp.Or(h.current, &lineup{})
}

// Plugins lists the plugins in force, those that are off included.
func (h *Host) Plugins() []Plugin { return h.lineup().plugins }

// Use reads the manifests that a config leads to, and starts nothing. A server that is
// unchanged keeps running; the others end once their calls have.
func (h *Host) Use(cfg *config.Config) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.current = h.lineUp(cfg)
	h.retire(h.guests())
}

// lineupOf serves a config that need not be the one in force.
func (h *Host) lineupOf(cfg *config.Config) *lineup {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.current.cfg == cfg {
		return h.current
	}
	guests := h.guests()
	h.retire(guests[:max(0, len(guests)-maxGuests)])
	return h.lineUp(cfg)
}

func (h *Host) lineUp(cfg *config.Config) *lineup {
	l, taken := &lineup{cfg: cfg, plugins: Find(cfg)}, map[string]bool{}
	for _, p := range l.plugins {
		if p.Off != "" {
			continue
		}
		for _, name := range sortedKeys(p.Servers) {
			s := &server{plugin: p.ID, name: name, settings: p.Servers[name], fingerprint: fingerprintOf(&p, name), cfg: cfg, launcher: h.Launcher}
			if i := slices.IndexFunc(h.servers, func(other *server) bool { return other.fingerprint == s.fingerprint }); i >= 0 {
				s = h.servers[i]
			} else {
				s.life, s.end = context.WithCancel(context.Background())
				h.servers = append(h.servers, s)
			}
			l.slots = append(l.slots, slot{s, distinct(prefixOf(name), maxPrefix, taken) + "__"})
		}
	}
	return l
}

// guests returns the servers that the config in force does not name.
func (h *Host) guests() []*server {
	return slices.DeleteFunc(slices.Clone(h.servers), func(s *server) bool {
		return slices.ContainsFunc(h.current.slots, func(used slot) bool { return used.server == s })
	})
}

func (h *Host) retire(servers []*server) {
	for _, s := range servers {
		h.retiring.Go(func() {
			s.calls.Lock()
			defer s.calls.Unlock()
			s.close()
		})
	}
	h.servers = slices.DeleteFunc(slices.Clone(h.servers), func(s *server) bool { return slices.Contains(servers, s) })
}

// Close ends every server, once the calls in flight have ended.
func (h *Host) Close() error {
	h.mu.Lock()
	h.retire(h.servers)
	h.mu.Unlock()
	h.retiring.Wait()
	return nil
}

func prefixOf(name string) string {
	prefix := cmp.Or(strings.Trim(safeName(name), "-"), "mcp")
	if prefix[0] <= '9' || prefix[0] == '_' { // some vendors want a letter first
		prefix = "mcp-" + prefix
	}
	return prefix
}

// distinct cuts a name to a limit, numbers it if it is taken, and takes it.
func distinct(name string, limit int, taken map[string]bool) string {
	chosen := text.Head(name, limit)
	for n := 2; taken[strings.ToLower(chosen)]; n++ {
		suffix := "-" + strconv.Itoa(n)
		chosen = text.Head(name, limit-len(suffix)) + suffix
	}
	taken[strings.ToLower(chosen)] = true
	return chosen
}

// Discover registers servers' tools: all of them for the name "", and otherwise those of
// the server that the name belongs to. A server is started only if its tools are not known.
func (h *Host) Discover(registry Registry, cfg *config.Config, name string) {
	if name = strings.ToLower(strings.TrimSpace(name)); name != "" && !strings.Contains(name, "__") {
		return
	}
	slots := slices.DeleteFunc(slices.Clone(h.lineupOf(cfg).slots), func(s slot) bool {
		return name != "" && !strings.HasPrefix(name, strings.ToLower(s.prefix))
	})
	lists, failures := make([][]*mcp.Tool, len(slots)), make([]error, len(slots))
	var asking sync.WaitGroup
	for i, s := range slots {
		asking.Go(func() { lists[i], failures[i] = s.toolsFor(cfg, name) })
	}
	asking.Wait()
	for i, s := range slots { // in a fixed order, whichever answered first
		for j, own := range s.namesOf(lists[i]) {
			if _, done := registry.Registered(own); !done {
				_ = registry.Register(s.toolOf(own, lists[i][j])) // another caller may just have done it
			}
		}
		if failures[i] != nil && !s.reported.Swap(true) {
			h.Warn(fmt.Sprintf("the server %s did not start, so its tools are missing: %s", s.name, text.Visible(failures[i].Error())))
		}
	}
}

func (s slot) namesOf(tools []*mcp.Tool) []string {
	names, taken := make([]string, len(tools)), map[string]bool{}
	for i, remote := range tools {
		names[i] = distinct(s.prefix+safeName(remote.Name), maxName, taken)
	}
	return names
}

func (s slot) toolsFor(cfg *config.Config, name string) ([]*mcp.Tool, error) {
	tools, _ := s.known().outcome()
	switch {
	case policy.Matches(cfg.Tools.Deny, tool.Spec{Name: s.prefix, Plugin: s.plugin}):
		return tools, nil // nobody could use what starting it would find
	case name == "":
		return s.list()
	case slices.ContainsFunc(s.namesOf(tools), func(own string) bool { return strings.EqualFold(own, name) }):
		return tools, nil
	}
	if _, err := s.connect(s.life); err != nil {
		return tools, err
	}
	return s.known().outcome()
}

// Health is how a server fared when it was started.
type Health struct {
	Plugin, Server string
	Tools          int
	Err            error
}

// Check starts every server, which also renews their lists of tools.
func (h *Host) Check(ctx context.Context) []Health {
	slots := h.lineup().slots
	all := make([]Health, len(slots))
	var checking sync.WaitGroup
	for i, s := range slots {
		checking.Go(func() {
			_, err := s.connect(ctx)
			tools, _ := s.known().outcome()
			all[i] = Health{s.plugin, s.name, len(tools), err}
		})
	}
	checking.Wait()
	return all
}
