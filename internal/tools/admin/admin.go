// Package admin is the gateway tool, with which a model reads and changes chela's own setup.
package admin

import (
	"cmp"
	"context"
	"time"

	"github.com/chela/chela/internal/config"
	"github.com/chela/chela/internal/text"
	"github.com/chela/chela/tool"
)

const (
	// usualDelay leaves time for the reply to the call that asked for the restart.
	usualDelay = 2 * time.Second
	maxDelay   = time.Minute
)

// Host is the process that the tool administers.
type Host interface {
	// InGateway reports whether it is the gateway.
	InGateway() bool
	// TryConfig reports why a config could not be put in force.
	TryConfig(*config.Config) error
	// Reload puts the config on disk in force.
	Reload() error
	// RestartWith restarts the gateway after a delay, and then gives a note to a caller's session.
	RestartWith(delay time.Duration, caller tool.Caller, note string) error
	// CopyState writes a copy of the database into a directory.
	CopyState(dir string) error
}

type args struct {
	Action   string `json:"action" enum:"config.get,config.schema.lookup,config.patch,config.apply,restart,update.run"`
	Path     string `json:"path,omitempty" jsonschema:"config key, such as agents.defaults"`
	Raw      string `json:"raw,omitempty" jsonschema:"JSON5: a merge patch, or the whole config" arg:"private"`
	BaseHash string `json:"baseHash,omitempty" jsonschema:"from config.get"`
	Note     string `json:"note,omitempty" jsonschema:"told to this session after a restart"`

	Reason       string `json:"reason,omitempty" jsonschema:"why, for the record" arg:"hidden"`
	Continuation string `json:"continuationMessage,omitempty" jsonschema:"what to do after the restart" arg:"hidden"`
	DelayMs      *int   `json:"delayMs,omitempty" alias:"restartDelayMs" jsonschema:"wait before the restart; default 2000" arg:"hidden"`
	TimeoutMs    int    `json:"timeoutMs,omitempty" jsonschema:"how long update.run may take; default 20 minutes" arg:"hidden"`
	SessionKey   string `json:"sessionKey,omitempty" jsonschema:"has no effect: the note goes to the calling session" arg:"hidden"`
}

type admin struct {
	cfg  *config.Config
	host Host
}

// Tool returns the gateway tool.
func Tool(cfg *config.Config, host Host) tool.Tool {
	spec := tool.Spec{
		Name: "gateway", Group: "automation", OwnerOnly: true, Daemon: true, Destructive: true,
		Doc: "Read or change chela's config (changes apply at once; policy and credentials are locked), or restart or update its gateway.",
	}
	return tool.Planned(spec, admin{cfg, host}.plan)
}

func (a admin) plan(_ context.Context, call args) (tool.Plan, error) {
	switch call.Action {
	case "config.get":
		return tool.Plan{Run: func(context.Context) (tool.Result, error) { return a.get(call.Path) }}, nil
	case "config.schema.lookup":
		return tool.Plan{Run: func(context.Context) (tool.Result, error) { return lookup(call.Path) }}, nil
	case "config.patch", "config.apply":
		return a.planChange(call)
	}
	if !a.host.InGateway() {
		return tool.Plan{}, tool.Errorf(tool.Unavailable, "%s needs a running gateway, and there is none. The owner starts it with: chela gateway", call.Action)
	}
	if !config.Or(a.cfg.Commands.Restart, true) {
		return tool.Plan{}, tool.Errorf(tool.Denied, "%s is refused: commands.restart is false", call.Action)
	}
	if call.Action == "update.run" {
		return a.planUpdate(call)
	}
	return lasting("restart the gateway, which ends its jobs", func(ctx context.Context) (tool.Result, error) {
		delay, err := a.restart(ctx, call, "The gateway has restarted.")
		details := map[string]any{"ok": true, "delayMs": delay.Milliseconds(), "reason": text.Shorten(call.Reason, 200)}
		return tool.Textf("The gateway restarts in %s, once the calls in flight have ended.", delay).WithDetails(details), err
	}), nil
}

func lasting(what string, run func(context.Context) (tool.Result, error)) tool.Plan {
	return tool.Plan{Acts: []tool.Act{{Kind: tool.Lasting, Target: what}}, Run: run}
}

func (a admin) restart(ctx context.Context, call args, news string) (time.Duration, error) {
	delay := time.Duration(min(max(config.Or(call.DelayMs, int(usualDelay.Milliseconds())), 0), int(maxDelay.Milliseconds()))) * time.Millisecond
	note := ""
	if cmp.Or(call.Note, call.Continuation) != "" {
		note = text.Shorten(news+" "+call.Note+" "+call.Continuation, 4000)
	}
	return delay, a.host.RestartWith(delay, tool.CallerOf(ctx), note)
}

// done wraps details as OpenClaw does.
func done(result tool.Result, details map[string]any) (tool.Result, error) {
	return result.WithDetails(map[string]any{"ok": true, "result": details}), nil
}
