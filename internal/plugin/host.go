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
)

// Registry takes tools. It refuses a name that is taken.
type Registry interface{ Register(...tool.Tool) error }

// Host runs the servers of the plugins that are on. It is safe for concurrent use.
type Host struct {
	Launcher *launch.Launcher
	Warn     func(string)

	mu       sync.Mutex
	current  *lineup
	retiring sync.WaitGroup
}

// lineup is the plugins of one config.
type lineup struct {
	cfg     *config.Config
	plugins []Plugin
	slots   []*slot
}

// slot is a server under the prefix of its tools' names.
type slot struct {
	*server
	prefix string
	// offered holds the tools that each registry has been given, by the server's names for them.
	offering sync.Mutex
	offered  map[Registry]map[string]bool
	warning  sync.Once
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
	old := slices.Clone(cmp.Or(h.current, &lineup{}).slots)
	next := &lineup{cfg: cfg, plugins: Find(cfg)}
	taken := map[string]bool{}
	for _, p := range next.plugins {
		if p.Off != "" {
			continue
		}
		for _, name := range sortedKeys(p.Servers) {
			s := &server{plugin: p.ID, name: name, settings: p.Servers[name], fingerprint: fingerprintOf(&p, p.Servers[name]), cfg: cfg, launcher: h.Launcher}
			if i := slices.IndexFunc(old, func(o *slot) bool { return o.plugin == s.plugin && o.name == name && o.fingerprint == s.fingerprint }); i >= 0 {
				s, old = old[i].server, slices.Delete(old, i, i+1)
			} else {
				s.life, s.end = context.WithCancel(context.Background())
			}
			prefix := prefixOf(name)
			for n := 2; taken[strings.ToLower(prefix)]; n++ {
				prefix = numbered(prefixOf(name), n, maxPrefix)
			}
			taken[strings.ToLower(prefix)] = true
			next.slots = append(next.slots, &slot{server: s, prefix: prefix + "__", offered: map[Registry]map[string]bool{}})
		}
	}
	h.current = next
	h.retire(old)
}

func (h *Host) retire(slots []*slot) {
	for _, s := range slots {
		h.retiring.Go(func() {
			s.calls.Lock()
			defer s.calls.Unlock()
			s.close()
		})
	}
}

// Close ends every server, once the calls in flight have ended.
func (h *Host) Close() error {
	h.retire(h.lineup().slots)
	h.retiring.Wait()
	return nil
}

func prefixOf(name string) string {
	prefix := cmp.Or(strings.Trim(safeName(name), "-"), "mcp")
	if prefix[0] <= '9' || prefix[0] == '_' { // some vendors want a letter first
		prefix = "mcp-" + prefix
	}
	return text.Head(prefix, maxPrefix)
}

func numbered(name string, n, limit int) string {
	suffix := "-" + strconv.Itoa(n)
	return text.Head(name, limit-len(suffix)) + suffix
}

// Discover registers servers' tools: all of them for the name "", and otherwise those of
// the server that the name belongs to. A server is started only if its tools are not known.
func (h *Host) Discover(registry Registry, name string) {
	l := h.lineup()
	lists := make([]func(), len(l.slots))
	var asking sync.WaitGroup
	for i, s := range l.slots {
		if name != "" && !strings.HasPrefix(strings.ToLower(strings.TrimSpace(name)), strings.ToLower(s.prefix)) {
			continue
		}
		asking.Go(func() {
			tools, err := s.toolsFor(l.cfg, name)
			lists[i] = func() { h.offer(registry, s, tools, err) }
		})
	}
	asking.Wait()
	for _, offer := range lists { // in a fixed order, whichever answered first
		if offer != nil {
			offer()
		}
	}
}

func (s *slot) nameOf(remote *mcp.Tool) string {
	return text.Head(s.prefix+safeName(remote.Name), maxName)
}

func (s *slot) toolsFor(cfg *config.Config, name string) ([]*mcp.Tool, error) {
	tools, _ := s.known().outcome()
	switch {
	case policy.Matches(cfg.Tools.Deny, tool.Spec{Name: s.prefix, Plugin: s.plugin}):
		return tools, nil // nobody could use what starting it would find
	case name == "":
		return s.list()
	case slices.ContainsFunc(tools, func(remote *mcp.Tool) bool { return strings.EqualFold(s.nameOf(remote), name) }):
		return tools, nil
	}
	if _, err := s.connect(s.life); err != nil {
		return tools, err
	}
	return s.known().outcome()
}

func (h *Host) offer(registry Registry, s *slot, tools []*mcp.Tool, failure error) {
	s.offering.Lock()
	defer s.offering.Unlock()
	if s.offered[registry] == nil {
		s.offered[registry] = map[string]bool{}
	}
	for _, remote := range tools {
		if s.offered[registry][remote.Name] {
			continue
		}
		s.offered[registry][remote.Name] = true
		t := s.toolOf(remote)
		t.Name = s.nameOf(remote)
		for n := 2; registry.Register(t) != nil && n <= maxTools; n++ {
			t.Name = numbered(s.nameOf(remote), n, maxName)
		}
	}
	if failure != nil {
		s.warning.Do(func() {
			h.Warn(fmt.Sprintf("the server %s did not start, so its tools are missing: %s", s.name, text.Visible(failure.Error())))
		})
	}
}

// Health is how a server fared when it was started.
type Health struct {
	Plugin, Server string
	Tools          int
	Err            error
}

// Check starts a plugin's servers, or for "" every plugin's, which also renews their lists of tools.
func (h *Host) Check(ctx context.Context, id string) []Health {
	slots := slices.DeleteFunc(slices.Clone(h.lineup().slots), func(s *slot) bool { return id != "" && s.plugin != id })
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
