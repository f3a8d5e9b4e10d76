package sessions

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/chela/chela/internal/text"
	"github.com/chela/chela/tool"
)

type spawnArgs struct {
	Task    string  `json:"task"`
	Label   string  `json:"label,omitempty"`
	AgentID string  `json:"agentId,omitempty"`
	Model   string  `json:"model,omitempty"`
	Context string  `json:"context,omitempty" arg:"hidden" enum:"isolated,fork" jsonschema:"fork copies this conversation"`
	Timeout float64 `json:"runTimeoutSeconds,omitempty" alias:"timeoutSeconds" arg:"hidden"`

	TaskName     string `json:"taskName,omitempty" arg:"hidden" jsonschema:"stands for label"`
	Thinking     string `json:"thinking,omitempty" arg:"hidden" enum:"off,minimal,low,medium,high,xhigh,adaptive,max"`
	Cleanup      string `json:"cleanup,omitempty" arg:"hidden" enum:"delete,keep" jsonschema:"delete removes its transcript once it has reported"`
	Runtime      string `json:"runtime,omitempty" arg:"hidden" enum:"subagent,acp" jsonschema:"acp is refused"`
	Mode         string `json:"mode,omitempty" arg:"hidden" enum:"run,session" jsonschema:"session is refused; sessions_send can ask an ended subagent more"`
	Sandbox      string `json:"sandbox,omitempty" arg:"hidden" enum:"inherit,require" jsonschema:"require is refused; a subagent has its parent's confinement"`
	LightContext bool   `json:"lightContext,omitempty" arg:"hidden" jsonschema:"no effect: a subagent's prompt is always light"`

	Thread          bool             `json:"thread,omitempty" arg:"hidden" jsonschema:"refused"`
	Cwd             string           `json:"cwd,omitempty" arg:"hidden" jsonschema:"refused"`
	ResumeSessionID string           `json:"resumeSessionId,omitempty" arg:"hidden" jsonschema:"refused"`
	StreamTo        string           `json:"streamTo,omitempty" arg:"hidden" enum:"parent" jsonschema:"refused"`
	Attachments     []map[string]any `json:"attachments,omitempty" arg:"hidden" jsonschema:"refused"`
	AttachAs        map[string]any   `json:"attachAs,omitempty" arg:"hidden" jsonschema:"goes with attachments"`
}

// refusal says why a call cannot be done as it asks, or is "".
func (a spawnArgs) refusal() string {
	switch {
	case strings.TrimSpace(a.Task) == "":
		return "the task is empty"
	case a.Runtime == "acp" || a.Cwd != "" || a.ResumeSessionID != "" || a.StreamTo != "":
		return "chela has no acp runtime, which cwd, resumeSessionId and streamTo belong to. Leave them out"
	case a.Thread || a.Mode == "session":
		return "a subagent cannot be bound to a thread. Leave thread and mode out; sessions_send can ask it more later"
	case a.Sandbox == "require":
		return "a subagent has the confinement of its parent, and cannot be given another. Leave sandbox out"
	case len(a.Attachments) > 0:
		return "attachments are not supported. Write them to the workspace, and name them in the task"
	}
	return ""
}

func (s toolset) spawn() tool.Tool {
	spec := tool.Spec{Name: "sessions_spawn", Doc: "Start a subagent; it knows only the task. Its report comes by itself."}
	if len(s.cfg.AllAgents()) == 1 {
		spec.Narrow = func(schema *tool.Schema) {
			schema.Properties = slices.DeleteFunc(schema.Properties, func(p tool.Property) bool { return p.Name == "agentId" })
		}
	}
	return tool.New(spec, func(ctx context.Context, a spawnArgs) (tool.Result, error) {
		caller := tool.CallerOf(ctx)
		if why := a.refusal(); why != "" {
			return tool.Result{}, tool.Errorf(tool.Invalid, "No subagent was started: %s.", why)
		}
		child, err := s.Runner.Spawn(caller, Task{
			Text: a.Task, Name: text.Shorten(oneLine(cmp.Or(a.Label, a.TaskName, text.Shorten(a.Task, 40))), 100), Agent: a.AgentID,
			Model: a.Model, Thinking: a.Thinking, Timeout: seconds(a.Timeout), Fork: a.Context == "fork", Discard: a.Cleanup == "delete",
		})
		if err != nil {
			return tool.Result{}, err
		}
		details := map[string]any{"status": "accepted", "childSessionKey": child.Session, "runId": child.RunID, "mode": "run"}
		if !caller.OneShot {
			return tool.Textf("Started %s. %s", child.Session, howToWait(caller, "report")).WithDetails(details), nil
		}
		return s.await(ctx, child, details)
	})
}

// await waits for a child that could not outlive the call.
func (s toolset) await(ctx context.Context, child Child, details map[string]any) (tool.Result, error) {
	var all []string
	for {
		news, _, err := s.Runner.Collect(ctx, child.Parent)
		if err := cmp.Or(err, ctx.Err()); err != nil {
			return tool.Result{}, err
		}
		all = append(all, news...)
		ended, _, err := s.Child(child.Session)
		if err != nil {
			return tool.Result{}, err
		}
		if reported := strings.Contains(strings.Join(all, ""), child.Session); ended.Active() || !reported && len(news) > 0 {
			continue
		}
		details["status"] = ended.Status
		result := s.quote(child.Session, cmp.Or(strings.Join(all, "\n\n"), "The subagent has ended: "+ended.Status))
		result.IsError = ended.Status != Done
		return result.WithDetails(details), nil
	}
}

type yieldArgs struct {
	Message string `json:"message,omitempty" arg:"hidden" jsonschema:"for the user meanwhile"`
}

func (s toolset) yield() tool.Tool {
	spec := tool.Spec{Name: "sessions_yield", Doc: "Wait for news of subagents or jobs."}
	return tool.New(spec, func(ctx context.Context, a yieldArgs) (tool.Result, error) {
		caller, details := tool.CallerOf(ctx), map[string]any{"status": "yielded", "message": a.Message}
		if caller.Door == tool.DoorAgent && s.Runner.Yield(caller.Session, a.Message) {
			return tool.Text("Waiting.").WithDetails(details), nil
		}
		// Another program's loop has no turn for chela to start, so the call itself waits.
		ctx, cancel := patience(ctx, 10*time.Minute)
		defer cancel()
		news, working, err := s.Runner.Collect(ctx, Owner(caller))
		if working > 0 {
			news = append(news, fmt.Sprintf("[%s still at work; call again to wait]", text.Count(working, "subagent")))
		}
		return tool.Text(cmp.Or(strings.Join(news, "\n\n"), "No subagent is at work, and there is no news.")).WithDetails(details), err
	})
}
