package gateway

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/chela/chela/internal/dispatch"
	"github.com/chela/chela/internal/tools/sessions"
	"github.com/chela/chela/tool"
)

// invocation is the body of POST /tools/invoke.
type invocation struct {
	Tool       string          `json:"tool"`
	Name       string          `json:"name"`
	Args       json.RawMessage `json:"args"`
	Action     string          `json:"action"`
	SessionKey string          `json:"sessionKey"`
	AgentID    string          `json:"agentId"`
	DryRun     bool            `json:"dryRun"`
}

func (g *gateway) invoke(w http.ResponseWriter, r *http.Request) {
	var call invocation
	if !readJSON(w, r, &call) {
		return
	}
	name := strings.TrimSpace(cmp.Or(call.Name, call.Tool))
	caller, err := g.callerOf(call, r.Header)
	if name == "" {
		fail(w, http.StatusBadRequest, problem{Type: "invalid_request", Message: "the body needs tool, the name of the tool to call"})
		return
	} else if err != nil {
		fail(w, http.StatusBadRequest, problem{Type: "invalid_request", Message: err.Error()})
		return
	}
	door := remote{g.app}
	found, _ := g.app.Dispatcher().Find(name)
	args := call.arguments(found)
	if call.DryRun {
		answer(w, g.dryRun(r.Context(), door.limited(caller), found, args))
		return
	}
	answer(w, door.Call(r.Context(), caller, name, args))
}

func (g *gateway) callerOf(call invocation, header http.Header) (tool.Caller, error) {
	caller := tool.Caller{Door: tool.DoorHTTP, Agent: strings.TrimSpace(call.AgentID), Session: strings.TrimSpace(call.SessionKey)}
	if rest, named := strings.CutPrefix(caller.Session, "agent:"); named {
		owner, _, _ := strings.Cut(rest, ":")
		if caller.Agent != "" && !strings.EqualFold(caller.Agent, owner) {
			return caller, fmt.Errorf("agentId is %q, but the session belongs to %q", caller.Agent, owner)
		}
		caller.Agent = owner
	}
	agent, known := g.app.Config().Agent(cmp.Or(caller.Agent, g.app.Caller(tool.DoorHTTP).Agent))
	if !known {
		return caller, fmt.Errorf("the config has no agent %q", caller.Agent)
	}
	if caller.Session != "" { // a call in a group's or a subagent's session has that session's limits
		session, exists, err := g.app.Sessions.Get(sessions.Key(agent.ID, caller.Session))
		if err != nil {
			return caller, err
		} else if exists {
			caller.Session, caller.Limits, caller.Stranger = session.Key, session.Caller.Limits, session.Caller.Stranger
		}
	}
	if channel := header.Get("X-Openclaw-Message-Channel"); channel != "" {
		caller.Chat = &tool.Chat{
			Channel: strings.ToLower(channel), Account: header.Get("X-Openclaw-Account-Id"),
			To: header.Get("X-Openclaw-Message-To"), Thread: header.Get("X-Openclaw-Thread-Id"),
		}
	}
	return caller, nil
}

// arguments returns the call's arguments, with its action among them if the tool takes one.
func (call invocation) arguments(called tool.Tool) json.RawMessage {
	args := call.Args
	if !strings.HasPrefix(string(args[:min(1, len(args))]), "{") {
		args = json.RawMessage("{}")
	}
	if call.Action == "" || called.Name == "" || !slices.ContainsFunc(called.FullSchema().Properties, func(p tool.Property) bool { return p.Name == "action" }) {
		return args
	}
	var members map[string]json.RawMessage
	if json.Unmarshal(args, &members) == nil && members["action"] == nil {
		members["action"], _ = json.Marshal(call.Action) // a string always encodes
		args, _ = json.Marshal(members)                  // and so does what was just decoded
	}
	return args
}

// dryRun says what a call would do, and does none of it.
func (g *gateway) dryRun(ctx context.Context, caller tool.Caller, called tool.Tool, args json.RawMessage) tool.Result {
	d := g.app.Dispatcher()
	stop := func(code tool.Code, why string) tool.Result {
		result := tool.Text(d.Config.Known.Mask(why))
		result.IsError, result.Code = true, code
		return result
	}
	if called.Name == "" {
		return stop(tool.UnknownTool, "There is no such tool.")
	}
	caller, err := d.Complete(caller)
	if err != nil {
		return stop(tool.CodeOf(err), err.Error())
	}
	if why := d.Refusal(caller, called); why != "" {
		return stop(tool.NotOffered, called.Name+" is not available: "+why)
	}
	if args, err = dispatch.Coerce(called.FullSchema(), args); err != nil {
		return stop(tool.BadArguments, err.Error())
	}
	plan, err := called.Plan(tool.WithCaller(ctx, caller), args)
	if err != nil {
		return stop(tool.CodeOf(err), err.Error())
	}
	acts := make([]tool.Act, len(plan.Acts))
	for i, act := range plan.Acts {
		acts[i] = tool.Act{Kind: act.Kind, Target: d.Config.Known.Mask(act.Target)}
	}
	return tool.Textf("Dry run: %s was not called. It is offered, and the arguments fit.", called.Name).WithDetails(map[string]any{"dryRun": true, "acts": acts})
}

// answer gives a result the status and shape that OpenClaw would.
func answer(w http.ResponseWriter, result tool.Result) {
	if result.Code == "" {
		reply(w, http.StatusOK, struct {
			OK     bool        `json:"ok"`
			Result tool.Result `json:"result"`
		}{true, result})
		return
	}
	status, why := http.StatusBadRequest, problem{Type: "tool_error", Message: result.Text(), Details: result.Details}
	switch result.Code {
	case tool.UnknownTool, tool.NotOffered:
		status, why.Type = http.StatusNotFound, "not_found"
	case tool.Denied, tool.NeedsApproval:
		status, why.Type, why.RequiresApproval = http.StatusForbidden, "tool_call_blocked", result.Code == tool.NeedsApproval
	case tool.Failed, tool.Unavailable, tool.Timeout, tool.Canceled:
		status = http.StatusInternalServerError
	}
	fail(w, status, why)
}
