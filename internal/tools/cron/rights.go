package cron

import (
	"fmt"
	"slices"
	"strings"

	"github.com/chela/chela/internal/config"
	"github.com/chela/chela/internal/policy"
	"github.com/chela/chela/tool"
)

// direct reports whether the owner's own command or program makes a call, and not a model in some session.
func direct(caller tool.Caller) bool {
	return caller.Session == "" && caller.Door != tool.DoorMCP && caller.Door != tool.DoorAgent
}

// agentFor returns the agent whose jobs a call is about. Only a direct caller may name another.
func agentFor(cfg *config.Config, caller tool.Caller, named string) (string, error) {
	agent, known := cfg.Agent(named)
	switch {
	case named == "" || known && agent.ID == caller.Agent:
		return caller.Agent, nil
	case !direct(caller):
		return "", tool.Errorf(tool.Denied, "the agent %s can only use its own jobs", caller.Agent)
	case named == anyAgent:
		return named, nil
	case !known:
		return "", tool.Errorf(tool.Invalid, "the config has no agent %q", named)
	}
	return agent.ID, nil
}

// creatorOf returns what is stored of a caller, for work of an agent's. It has no right that the caller lacks.
func creatorOf(cfg *config.Config, caller tool.Caller, agent string) tool.Caller {
	creator := tool.Caller{Door: tool.DoorAgent, Agent: agent, Stranger: caller.Stranger, Limits: policy.Rights(cfg, caller)}
	if agent == caller.Agent {
		creator.Workspace = caller.Workspace
	}
	if caller.Chat != nil {
		chat := *caller.Chat
		chat.MessageID = ""
		creator.Chat = &chat
	}
	return creator
}

// without returns the limits that say something which none of the others do.
func without(limits, others []tool.Limit) []tool.Limit {
	return slices.DeleteFunc(slices.Clone(limits), func(limit tool.Limit) bool {
		return slices.ContainsFunc(others, func(other tool.Limit) bool {
			return slices.Equal(limit.Allow, other.Allow) && slices.Equal(limit.Deny, other.Deny)
		})
	})
}

// caller returns who a job's work runs as, in a session.
func (j Job) caller(cfg *config.Config, session string) tool.Caller {
	caller := j.creator
	// What the config imposes anyway is left out, or the session's own turns would seem to have more rights and not take an event in.
	caller.Session, caller.Limits = session, without(caller.Limits, policy.Rights(cfg, tool.Caller{Agent: caller.Agent}))
	if allowed := j.Payload.ToolsAllow; allowed != nil {
		limit := tool.Limit{Name: "the job's toolsAllow", Allow: *allowed}
		if len(*allowed) == 0 {
			limit.Deny = []string{"*"}
		}
		caller.Limits = append(caller.Limits, limit)
	}
	return caller
}

// reach returns the full key of a session that a caller wants work done in. The answer
// could repeat what was said there, so the caller must be able to read it.
func (s *Service) reach(caller tool.Caller, agent, name string) (string, error) {
	key, err := s.Agent.Key(agent, name)
	if err == nil && !direct(caller) && key != caller.Session && !s.Agent.Sees(caller, key) {
		err = tool.Errorf(tool.Denied, "the session %s is out of this one's reach (tools.sessions.visibility)", key)
	}
	return key, err
}

// acts declares a new or changed job. It shows all that the job will do, since a yes covers every run.
func acts(cfg *config.Config, caller tool.Caller, verb string, before, job Job) []tool.Act {
	what := fmt.Sprintf("%s the cron job %q: %s, in %s", verb, job.Name, job.Schedule, job.SessionTarget)
	for _, to := range job.destinations() {
		what += ", sending to " + to.String()
	}
	declared := []tool.Act{{Kind: tool.Lasting, Target: what + ": " + job.Payload.words()}}
	if direct(caller) {
		return declared
	}
	confirm := func(format string, args ...any) {
		declared = append(declared, tool.Act{Kind: tool.Confirm, Target: fmt.Sprintf(format, args...)})
	}
	if encode(job.Payload) != encode(before.Payload) && job.creator.Workspace != caller.Workspace {
		confirm("give new instructions to the job %q, which works in another workspace: %s", job.Name, job.Payload.words())
	}
	for _, to := range job.destinations() {
		own := caller.Chat != nil && to.Channel == caller.Chat.Channel && to.To == caller.Chat.To
		switch {
		case own || slices.Contains(before.destinations(), to):
		case to.Mode == webhook && cfg.Cron.WebhookToken != "":
			confirm("send cron.webhookToken to %s", to)
		case to.Mode == webhook && policy.Refusal(cfg, caller, tool.Spec{Name: "web_fetch", Group: "web"}) != "",
			to.Mode == announce && policy.Refusal(cfg, caller, tool.Spec{Name: "message", Group: "messaging"}) != "":
			confirm("have the job %q send to %s, which this session may not do itself", job.Name, to)
		}
	}
	return declared
}

// destinations lists the places that a job may send to.
func (j Job) destinations() (all []Destination) {
	if j.Delivery.Mode == announce || j.Delivery.Mode == webhook {
		all = append(all, j.Delivery.Destination)
	}
	if to, wanted := j.alertDestination(); wanted && to != j.Delivery.Destination {
		all = append(all, to)
	}
	return all
}

// validID reports whether an id can stand in a session's key.
func validID(id string) bool {
	return len(id) <= 100 && !strings.ContainsFunc(id, func(r rune) bool {
		return !strings.ContainsRune("abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_.:", r)
	})
}
