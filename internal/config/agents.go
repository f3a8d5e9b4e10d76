package config

import (
	"cmp"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
)

// Agents is the agents section.
type Agents struct {
	Defaults AgentSettings    `json:"defaults" policy:"true"`
	List     []Agent          `json:"list" policy:"true" doc:"The agents. Without any there is one, main."`
	Entries  map[string]Agent `json:"entries" policy:"true" doc:"The same, keyed by id."`
}

// AgentSettings is what an agent takes from agents.defaults unless it sets its own.
type AgentSettings struct {
	Workspace string  `json:"workspace" policy:"true" doc:"The directory that the agent works in."`
	Sandbox   Sandbox `json:"sandbox" policy:"true"`
	LoopSettings
	MemorySettings
	SkillSettings
	MediaSettings
}

// Agent is one agent's entry.
type Agent struct {
	ID      string     `json:"id" doc:"Its name in sessions and on the command line."`
	Default bool       `json:"default" doc:"Use it when no agent is named. Otherwise the first is used."`
	Name    string     `json:"name" doc:"Its name for people."`
	Tools   AgentTools `json:"tools" policy:"true"`
	AgentSettings
}

// check also folds both spellings into List.
func (a *Agents) check() error {
	for _, id := range slices.Sorted(maps.Keys(a.Entries)) {
		agent := a.Entries[id]
		agent.ID = id
		a.List = append(a.List, agent)
	}
	seen := map[string]bool{}
	for i := range a.List {
		id := strings.ToLower(a.List[i].ID)
		if id == "" || strings.Trim(id, "abcdefghijklmnopqrstuvwxyz0123456789_-") != "" {
			return fmt.Errorf("an agent needs an id of letters, digits, _ and -, not %q", id)
		}
		if seen[id] {
			return fmt.Errorf("two agents have the id %q", id)
		}
		a.List[i].ID, seen[id] = id, true
	}
	return nil
}

// AllAgents lists the agents; there is always at least one.
func (c *Config) AllAgents() []Agent {
	if len(c.Agents.List) == 0 {
		return []Agent{{ID: "main"}}
	}
	return c.Agents.List
}

// Agent returns the agent with that id, or the default agent for "".
func (c *Config) Agent(id string) (Agent, bool) {
	agents := c.Agents.List
	if len(agents) == 0 && (id == "" || strings.EqualFold(id, "main")) { // every call asks, so this allocates nothing
		return Agent{ID: "main"}, true
	}
	i := slices.IndexFunc(agents, func(a Agent) bool { return strings.EqualFold(a.ID, id) || id == "" && a.Default })
	if i < 0 && id != "" {
		return Agent{}, false
	}
	return agents[max(i, 0)], true
}

// WorkspaceOf returns an agent's workspace. The default agent works in usual when the config names none.
func (c *Config) WorkspaceOf(agent Agent, usual string) string {
	first, _ := c.Agent("")
	shared := c.Agents.Defaults.Workspace
	switch {
	case agent.Workspace != "":
		return c.Abs(agent.Workspace)
	case agent.ID == first.ID:
		return c.Abs(cmp.Or(shared, usual))
	case shared != "":
		return filepath.Join(c.Abs(shared), agent.ID)
	}
	return filepath.Join(c.Home, "workspace-"+agent.ID)
}
