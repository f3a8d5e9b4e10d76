package sessions

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/chela/chela/tool"
)

type statusArgs struct {
	SessionKey string `json:"sessionKey,omitempty" arg:"hidden" jsonschema:"default: this one"`
	Model      string `json:"model,omitempty"`
}

func (s toolset) status() tool.Tool {
	spec := tool.Spec{Name: "session_status", Doc: "Show time, tokens and cost; set the model."}
	return tool.Planned(spec, func(ctx context.Context, a statusArgs) (plan tool.Plan, err error) {
		caller := tool.CallerOf(ctx)
		key := Key(caller.Agent, cmp.Or(caller.Session, "main"))
		if a.SessionKey != "" && a.SessionKey != "current" && a.SessionKey != caller.Session {
			info, err := s.find(caller, a.SessionKey, "")
			if err != nil {
				return plan, err
			}
			key = info.Key
		}
		if a.Model != "" { // the conversation then goes to another vendor
			plan.Acts = []tool.Act{{Kind: tool.Lasting, Target: "switch the session " + key + " to the model " + a.Model}}
		}
		plan.Run = func(context.Context) (tool.Result, error) { return s.report(key, a.Model) }
		return plan, nil
	})
}

func (s toolset) report(key, model string) (tool.Result, error) {
	if model != "" {
		if _, err := s.Runner.SetModel(key, model); err != nil {
			return tool.Result{}, err
		}
	}
	info, _, err := s.Get(key)
	if info.Key = key; info.Model == "" || model == "default" {
		info.Model, _ = s.ModelOf(AgentOf(key)) // a session with no model has no line for it
	}
	card := Card(s.live(info))
	return tool.Text(card).WithDetails(map[string]any{
		"ok": true, "sessionKey": key, "changedModel": model != "", "statusText": card, "model": cmp.Or(info.ModelOverride, info.Model),
		"modelOverride": info.ModelOverride, "usage": info.Usage, "estimatedCostUsd": info.Cost,
	}), err
}

// Card describes a session in a few lines, for people and models.
func Card(info Info) string {
	var card strings.Builder
	fmt.Fprintf(&card, "Session: %s (%s)\nTime: %s\n", info.Key, cmp.Or(info.Status, "new"), time.Now().Format("Monday 2006-01-02 15:04 MST (-07:00)"))
	if info.ModelOverride != "" {
		fmt.Fprintf(&card, "Model: %s (this session's override)\n", info.ModelOverride)
	} else if info.Model != "" {
		fmt.Fprintf(&card, "Model: %s\n", info.Model)
	}
	used := info.Usage
	fmt.Fprintf(&card, "Tokens: %d in, %d of them cached; %d out. Context: about %d", used.Total()-used.Output, used.CacheRead, used.Output, info.ContextTokens)
	if info.Cost > 0 {
		fmt.Fprintf(&card, "\nCost: $%.4f", info.Cost)
	} else if used.Total() > 0 {
		card.WriteString("\nCost: unknown; the config gives this model no prices")
	}
	return card.String()
}
