package agent

import (
	"reflect"
	"slices"

	"github.com/chela/chela/internal/config"
	"github.com/chela/chela/internal/policy"
	"github.com/chela/chela/tool"
)

// onBehalf returns the caller for work that one session has another do. It can do nothing that the first cannot.
func onBehalf(cfg *config.Config, from tool.Caller, agentID, key string, more tool.Limit) tool.Caller {
	caller := tool.Caller{Agent: agentID, Session: key, Stranger: from.Stranger, Chat: from.Chat, Approve: from.Approve}
	limits := append(policy.Rights(cfg, from), more)
	if agentID == from.Agent {
		caller.Workspace = from.Workspace
	} else if looser := looserTools(cfg, from.Agent, agentID); len(looser) > 0 {
		limits = append(limits, tool.Limit{Name: "the stricter settings of the agent " + from.Agent, Deny: looser})
	}
	for _, limit := range limits {
		if !slices.ContainsFunc(caller.Limits, func(kept tool.Limit) bool { return sameLimit(kept, limit) }) {
			caller.Limits = append(caller.Limits, limit)
		}
	}
	return caller
}

// looserTools names the tools that may do more under another agent's settings than under one's own.
func looserTools(cfg *config.Config, ownID, otherID string) (tools []string) {
	own, _ := cfg.Agent(ownID)
	other, _ := cfg.Agent(otherID)
	mine, theirs := cfg.ExecFor(ownID), cfg.ExecFor(otherID)
	mine.TimeoutSec = theirs.TimeoutSec
	unbound := mine.Host == "gateway" && mine.Security == "full" && mine.Ask == "off"
	same := reflect.DeepEqual(mine, theirs) && reflect.DeepEqual(own.Sandbox, other.Sandbox) && reflect.DeepEqual(own.Tools.SandboxTools, other.Tools.SandboxTools)
	if !unbound && !same {
		tools = append(tools, "exec", "process", "nodes")
	}
	confined := func(agent config.Agent) bool {
		return config.Or(agent.Tools.FS.WorkspaceOnly, config.Or(cfg.Tools.FS.WorkspaceOnly, false))
	}
	if confined(own) && !confined(other) {
		tools = append(tools, "group:fs")
	}
	return tools
}

// childLimit is the policy of subagents. A leaf may start none of its own.
func childLimit(cfg *config.Config, leaf bool) tool.Limit {
	own := cfg.Tools.Subagents.Tools
	denied := []string{"gateway", "agents_list", "session_status", "cron", "sessions_send"}
	if leaf {
		denied = append(denied, "subagents", "sessions_list", "sessions_history", "sessions_spawn", "sessions_yield")
	}
	denied = slices.DeleteFunc(denied, func(name string) bool {
		return slices.Contains(own.Allow, name) || slices.Contains(own.AlsoAllow, name)
	})
	limit := tool.Limit{Name: "the policy for subagents (tools.subagents.tools)", Deny: append(denied, own.Deny...)}
	if len(own.Allow) > 0 {
		limit.Allow = slices.Concat(own.Allow, own.AlsoAllow)
	}
	return limit
}
