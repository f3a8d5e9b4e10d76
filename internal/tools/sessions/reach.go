package sessions

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/chela/chela/internal/config"
	"github.com/chela/chela/tool"
)

// Visible lists the sessions that a caller may see, the latest first. caller.Agent must be set.
func (d Directory) Visible(cfg *config.Config, caller tool.Caller) ([]Info, error) {
	all, err := d.List()
	parents := make(map[string]string, len(all))
	for _, info := range all {
		parents[info.Key] = info.Parent
	}
	return slices.DeleteFunc(all, func(info Info) bool {
		return !reaches(cfg, caller, info.Key, func(key string) string { return parents[key] })
	}), err
}

func visibility(cfg *config.Config, caller tool.Caller) string {
	chosen := cfg.Tools.Sessions.Visibility
	switch {
	case chosen == "self":
	case caller.Stranger:
		return "tree"
	case chosen == "" && caller.Session == "" && caller.Door == tool.DoorCLI: // the owner at a shell has no tree
		return "agent"
	}
	return cmp.Or(chosen, "tree")
}

func reaches(cfg *config.Config, caller tool.Caller, key string, parentOf func(string) string) bool {
	scope, own := visibility(cfg, caller), Owner(caller)
	for at := key; at != ""; at = parentOf(at) {
		if at == own {
			return at == key || scope != "self"
		}
	}
	if other := AgentOf(key); other != caller.Agent {
		return scope == "all" && exchanges(cfg, caller.Agent) && exchanges(cfg, other)
	}
	return scope == "agent" || scope == "all"
}

// exchanges reports whether an agent takes part in tools.agentToAgent.
func exchanges(cfg *config.Config, agentID string) bool {
	rule := cfg.Tools.AgentToAgent
	return rule.Enabled && (len(rule.Allow) == 0 || slices.ContainsFunc(rule.Allow, func(pattern string) bool {
		matched, _ := path.Match(strings.ToLower(pattern), agentID) // a malformed glob matches nothing
		return matched
	}))
}

// Spawnable lists the agents that an agent's children may run as, itself first.
func Spawnable(cfg *config.Config, agentID string) []string {
	ids, allowed := []string{agentID}, cfg.LoopFor(agentID).Subagents.AllowAgents
	for _, other := range cfg.AllAgents() {
		if other.ID != agentID && slices.ContainsFunc(allowed, func(id string) bool { return id == "*" || strings.EqualFold(id, other.ID) }) {
			ids = append(ids, other.ID)
		}
	}
	return ids
}
