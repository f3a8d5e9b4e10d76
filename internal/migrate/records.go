package migrate

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/chela/chela/internal/approval"
	"github.com/chela/chela/internal/approval/allowlist"
	"github.com/chela/chela/internal/pairing"
	"github.com/chela/chela/tool"
)

// agentsMeant returns the agents that an id in the approvals file stands for.
func (m *migration) agentsMeant(id string) (ids []string) {
	for _, agent := range m.cfg.AllAgents() {
		if id == "*" || id == agent.ID || id == "default" && agent.ID == "main" {
			ids = append(ids, agent.ID)
		}
	}
	return ids
}

func (m *migration) allowlist(from approvals) error {
	var rules []approval.Rule
	for _, id := range slices.Sorted(maps.Keys(from.Agents)) {
		for _, entry := range from.Agents[id].Allowlist {
			_, err := regexp.Compile(entry.ArgPattern)
			// A pattern that starts with = is the hash of one exact command, and NUL joins arguments in a way of OpenClaw's own.
			if err != nil || entry.Pattern == "" || entry.Pattern[0] == '=' || strings.ContainsRune(entry.ArgPattern, 0) || m.agentsMeant(id) == nil {
				m.left("the allowlist entry %s of %s: chela will ask about it", entry.Pattern, id)
				continue
			}
			m.carried("the allowlist entry %s, for %s", strings.TrimSpace(entry.Pattern+" "+entry.ArgPattern), id)
			for _, agent := range m.agentsMeant(id) {
				rules = append(rules, approval.Rule{Agent: agent, Kind: tool.RunCommand, Rule: allowlist.Rule{Pattern: entry.Pattern, ArgPattern: entry.ArgPattern}})
			}
		}
	}
	if m.dryRun || rules == nil {
		return nil
	}
	return m.app.Approvals.AddRules(rules...)
}

func (m *migration) pairings(paired []pairing.Entry) error {
	for _, entry := range paired {
		if !slices.Contains([]string{"telegram", "feishu", "discord", "slack", "irc"}, entry.Kind) {
			m.left("the %s user %s: chela has no such channel", entry.Kind, entry.ID)
			continue
		}
		m.carried("the paired %s user %s", entry.Kind, entry.ID)
		if m.dryRun {
			continue
		}
		known, _, err := m.app.Pairing.Get(entry.Kind, entry.Account, entry.ID)
		if entry.Approved, entry.AtMs = true, time.Now().UnixMilli(); err == nil && !known.Approved {
			err = m.app.Pairing.Put(entry)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// jobs adds each job through the cron tool, so it passes the same checks as any other. The tool leaves a known id alone.
func (m *migration) jobs(ctx context.Context, jobs []json.RawMessage) error {
	for _, stored := range jobs {
		var job map[string]any
		if err := json.Unmarshal(stored, &job); err != nil {
			return err
		}
		job["wakeMode"] = "now" // chela has no heartbeat to wait for
		name := cmp.Or(job["name"], job["id"])
		declarer, _, _ := strings.Cut(fmt.Sprint(job["declarationKey"]), ":")
		if slices.Contains([]string{"heartbeat", "memory-core", "skill-collection-review"}, declarer) {
			m.left("the cron job %v, which is OpenClaw's own upkeep", name)
			continue
		}
		// The owner's jobs are "trusted". The tool refuses any other policy, which would have limited the job.
		if policy, _ := job["scheduledToolPolicy"].(map[string]any); policy["mode"] == "trusted" {
			delete(job, "scheduledToolPolicy")
		}
		agentID, _ := job["agentId"].(string)
		agent, known := m.cfg.Agent(agentID)
		if !known {
			m.left("the cron job %v: there is no agent %s", name, agentID)
			continue
		}
		add := func() error {
			if m.dryRun {
				return nil
			}
			caller := tool.Caller{Door: tool.DoorCLI, Agent: agent.ID, Workspace: m.cfg.WorkspaceOf(agent, m.cfg.Home+"/workspace")}
			args, _ := json.Marshal(map[string]any{"action": "add", "job": job}) // it came from JSON
			return m.app.Call(ctx, caller, "cron", args).Err()
		}
		if refusal := add(); refusal == nil {
			m.carried("the cron job %v", name)
		} else if job["enabled"] = false; add() == nil {
			m.carried("the cron job %v, turned off: %v", name, refusal)
		} else {
			m.left("the cron job %v: %v", name, refusal)
		}
	}
	return nil
}
