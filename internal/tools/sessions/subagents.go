package sessions

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/chela/chela/tool"
)

type subagentsArgs struct {
	Action        string  `json:"action,omitempty" enum:"list,steer,kill"`
	Target        string  `json:"target,omitempty" alias:"taskId"`
	Message       string  `json:"message,omitempty"`
	RecentMinutes float64 `json:"recentMinutes,omitempty" arg:"hidden" jsonschema:"how long an ended one stays listed; default 30"`
}

func (s toolset) subagents() tool.Tool {
	spec := tool.Spec{Name: "subagents", Doc: "Manage your subagents."}
	return tool.New(spec, func(ctx context.Context, a subagentsArgs) (tool.Result, error) {
		owner := Owner(tool.CallerOf(ctx))
		if _, err := s.Runner.Reap(owner); err != nil {
			return tool.Result{}, err
		}
		children, err := s.Children(owner, cmp.Or(seconds(a.RecentMinutes*60), 30*time.Minute))
		if err != nil {
			return tool.Result{}, err
		}
		if a.Action == "" || a.Action == "list" {
			return listChildren(children), nil
		}
		if a.Action == "steer" && strings.TrimSpace(a.Message) == "" {
			return tool.Result{}, tool.Errorf(tool.Invalid, "steer needs a message.")
		}
		chosen, err := choose(children, a)
		if err != nil {
			return tool.Result{}, err
		}
		return s.control(chosen, a)
	})
}

func listChildren(children []Child) tool.Result {
	var lines []string
	active, recent := []Child{}, []Child{}
	for i, child := range children {
		lines = append(lines, fmt.Sprintf("%d. %q (%s): %s", i+1, child.Name, child.Session, child.Status))
		if child.Active() {
			active = append(active, child)
		} else {
			recent = append(recent, child)
		}
	}
	return tool.Text(cmp.Or(strings.Join(lines, "\n"), "No subagents.")).
		WithDetails(map[string]any{"status": "ok", "action": "list", "total": len(children), "active": active, "recent": recent})
}

// choose finds the children that a target means: a key, a run id, a label, a number in the list, "last" or "all".
func choose(children []Child, a subagentsArgs) ([]Child, error) {
	ended := func(child Child) bool { return !child.Active() }
	if a.Action == "kill" && (a.Target == "all" || a.Target == "*") {
		return slices.DeleteFunc(children, ended), nil
	}
	named := slices.DeleteFunc(slices.Clone(children), func(child Child) bool {
		return a.Target != child.Session && a.Target != child.RunID && !strings.EqualFold(a.Target, child.Name)
	})
	if len(named) > 1 && slices.ContainsFunc(named, Child.Active) {
		named = slices.DeleteFunc(named, ended)
	}
	number, _ := strconv.Atoi(a.Target) // other text is no place in the list
	if a.Target == "last" {
		number = len(children)
	}
	switch {
	case len(named) == 1:
		return named, nil
	case len(named) > 1:
		return nil, tool.Errorf(tool.Ambiguous, "Several subagents are called %q. Give a key:\n%s", a.Target, listChildren(children).Text())
	case number >= 1 && number <= len(children):
		return children[number-1 : number], nil
	}
	return nil, tool.Errorf(tool.NotFound, "The target %q is none of your subagents.\n%s", a.Target, listChildren(children).Text())
}

func (s toolset) control(chosen []Child, a subagentsArgs) (tool.Result, error) {
	details := map[string]any{"status": "ok", "action": a.Action, "target": a.Target}
	if a.Action == "steer" {
		child := chosen[0]
		active, err := s.Runner.Steer(child.Session, a.Message)
		if err == nil && !active {
			err = tool.Errorf(tool.Conflict, "%q has already ended. sessions_send can ask it more.", child.Name)
		}
		details["sessionKey"], details["runId"], details["label"] = child.Session, child.RunID, child.Name
		return tool.Textf("%q gets the message before its next step.", child.Name).WithDetails(details), err
	}
	var lines []string
	labels := []string{}
	for _, child := range chosen {
		killed, err := s.Runner.Kill(child.Session)
		if err != nil {
			return tool.Result{}, err
		}
		if killed {
			labels, lines = append(labels, child.Name), append(lines, fmt.Sprintf("Killed %q.", child.Name))
		} else {
			lines = append(lines, fmt.Sprintf("%q had already ended.", child.Name))
		}
	}
	details["killed"], details["labels"] = len(labels), labels
	return tool.Text(cmp.Or(strings.Join(lines, "\n"), "No subagent was at work.")).WithDetails(details), nil
}

func (s toolset) agents() tool.Tool {
	spec := tool.Spec{Name: "agents_list", Group: "agents", ReadOnly: true, Doc: "List agents for sessions_spawn."}
	return tool.New(spec, func(ctx context.Context, _ struct{}) (tool.Result, error) {
		own := tool.CallerOf(ctx).Agent
		var lines []string
		var agents []map[string]any
		for _, id := range Spawnable(s.cfg, own) {
			agent, _ := s.cfg.Agent(id)
			model, err := s.ModelOf(id)
			if err != nil {
				model = err.Error()
			}
			lines = append(lines, strings.TrimSpace(id+" "+agent.Name)+": "+model)
			agents = append(agents, map[string]any{"id": id, "name": agent.Name, "configured": true, "model": model})
		}
		allowAny := slices.Contains(s.cfg.LoopFor(own).Subagents.AllowAgents, "*")
		return tool.Text(strings.Join(lines, "\n")).WithDetails(map[string]any{"requester": own, "allowAny": allowAny, "agents": agents}), nil
	})
}
