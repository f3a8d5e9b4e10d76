package sessions

import (
	"cmp"
	"context"
	"strings"
	"time"

	"github.com/chela/chela/tool"
)

// forever stands for a wait that only the turn's own time limit ends.
const forever = 1000 * time.Hour

type sendArgs struct {
	SessionKey     string   `json:"sessionKey,omitempty"`
	Message        string   `json:"message" alias:"text,content"`
	TimeoutSeconds *float64 `json:"timeoutSeconds,omitempty" arg:"hidden" jsonschema:"wait for the reply; default 30"`
	Label          string   `json:"label,omitempty" arg:"hidden"`
	AgentID        string   `json:"agentId,omitempty" arg:"hidden" jsonschema:"the agent whose session it is; alone, its main session"`
}

func (s toolset) send() tool.Tool {
	spec := tool.Spec{Name: "sessions_send", Doc: "Message another session and get its reply."}
	return tool.Planned(spec, func(ctx context.Context, a sendArgs) (tool.Plan, error) {
		caller := tool.CallerOf(ctx)
		to, err := s.recipient(caller, a)
		if err != nil {
			return tool.Plan{}, err
		}
		plan := tool.Plan{Run: func(ctx context.Context) (tool.Result, error) { return s.deliver(ctx, to, a) }}
		if to.Parent != Owner(caller) {
			plan.Acts = []tool.Act{{Kind: tool.Lasting, Target: "send a message to the session " + to.Key + ": " + a.Message}}
		}
		return plan, nil
	})
}

func (s toolset) recipient(caller tool.Caller, a sendArgs) (Info, error) {
	a.AgentID = strings.ToLower(a.AgentID)
	switch {
	case strings.TrimSpace(a.Message) == "":
		return Info{}, tool.Errorf(tool.Invalid, "The message is empty.")
	case a.SessionKey != "" && a.Label != "", a.SessionKey+a.Label+a.AgentID == "":
		return Info{}, tool.Errorf(tool.Invalid, "Give either sessionKey or label.")
	}
	name := cmp.Or(a.SessionKey, a.Label, "main")
	to, err := s.find(caller, name, a.AgentID)
	// Every agent has a main session, even before its first turn.
	key := Key(cmp.Or(a.AgentID, caller.Agent), name)
	if agent, known := s.cfg.Agent(AgentOf(key)); tool.CodeOf(err) == tool.NotFound && known && key == Key(agent.ID, "main") &&
		reaches(s.cfg, caller, key, func(string) string { return "" }) {
		to, err = Info{Key: key, AgentID: agent.ID}, nil
	}
	if err == nil && to.Key == caller.Session {
		err = tool.Errorf(tool.Invalid, "That is this session. Just reply.")
	}
	return to, err
}

func (s toolset) deliver(ctx context.Context, to Info, a sendArgs) (tool.Result, error) {
	caller, details := tool.CallerOf(ctx), map[string]any{"status": "accepted", "sessionKey": to.Key}
	if to.Parent == Owner(caller) {
		if active, err := s.Runner.Steer(to.Key, a.Message); active || err != nil {
			return tool.Text("The subagent has the message. Its report will follow.").WithDetails(details), err
		}
	}
	wait := 30 * time.Second
	if caller.OneShot {
		wait = forever
	} else if a.TimeoutSeconds != nil {
		wait = seconds(*a.TimeoutSeconds)
	}
	ctx, cancel := patience(ctx, wait)
	defer cancel()
	reply, ok, err := s.Runner.Send(ctx, caller, to, a.Message)
	if !ok || err != nil {
		return tool.Text("Sent. " + howToWait(caller, "reply")).WithDetails(details), err
	}
	details["status"], details["reply"] = "ok", reply
	return s.quote(to.Key, cmp.Or(reply, "(It said nothing.)")).WithDetails(details), nil
}

func howToWait(caller tool.Caller, what string) string {
	if caller.Door == tool.DoorAgent {
		return "Its " + what + " will come as a system event; do not poll."
	}
	return "sessions_yield gives its " + what + "."
}
