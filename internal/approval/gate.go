// Package approval judges the acts that a call declares, and asks a person where policy says so.
package approval

import (
	"context"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/chela/chela/internal/config"
	"github.com/chela/chela/internal/store"
	"github.com/chela/chela/internal/text"
	"github.com/chela/chela/internal/workspace"
	"github.com/chela/chela/tool"
)

// Gate judges acts under one config.
type Gate struct{ cfg *config.Config }

// NewGate returns the gate for a config.
func NewGate(cfg *config.Config) *Gate { return &Gate{cfg} }

// Clear returns nil if the call may go on, and reports whether a person said so.
func (g *Gate) Clear(ctx context.Context, spec tool.Spec, acts []tool.Act) (approved bool, err error) {
	caller := tool.CallerOf(ctx)
	request := tool.Request{Tool: spec.Name, Agent: caller.Agent, Session: caller.Session}
	var questions []string
	for _, act := range acts {
		question, err := g.judge(caller, spec, act)
		if err != nil {
			return false, err
		}
		if question != "" {
			questions, request.Acts = append(questions, text.Visible(question)), append(request.Acts, act)
		}
	}
	if len(questions) == 0 {
		return false, nil
	}
	request.Summary = strings.Join(questions, "\n")
	if caller.Approve == nil {
		return false, tool.Errorf(tool.NeedsApproval, "This needs approval, and nobody can be asked here: %s", request.Summary)
	}
	decision, err := caller.Approve(ctx, request)
	if err != nil {
		return false, tool.Errorf(tool.NeedsApproval, "This needs approval, and asking failed (%w): %s", err, request.Summary)
	}
	if decision != tool.AllowOnce && decision != tool.AllowAlways {
		return false, tool.Errorf(tool.Denied, "The user refused: %s", request.Summary)
	}
	return true, nil
}

// judge returns a question for a person, an error for a refusal, or neither.
func (g *Gate) judge(caller tool.Caller, spec tool.Spec, act tool.Act) (question string, err error) {
	switch act.Kind {
	case tool.ReadFile, tool.WriteFile:
		return g.judgePath(caller, spec, act)
	case tool.RunCommand:
		return g.judgeCommand(caller, act)
	case tool.Lasting:
		return "", nil
	}
	return act.Target, nil
}

func (g *Gate) judgePath(caller tool.Caller, spec tool.Spec, act tool.Act) (string, error) {
	var base, state, home string
	for into, path := range map[*string]string{&base: caller.Workspace, &state: g.cfg.Home, &home: g.cfg.UserHome} {
		*into, _ = workspace.RealPath(path) // an unknown home is "", which no workspace contains
	}
	// Closing a second descriptor of the database would also drop SQLite's locks on it.
	if strings.HasPrefix(act.Target, filepath.Join(state, store.FileName)) {
		return "", tool.Errorf(tool.Denied, "%s is chela's own database, which no tool may open", act.Target)
	}
	if workspace.Contains(base, act.Target) {
		if workspace.Contains(base, state) || workspace.Contains(base, home) {
			return fmt.Sprintf("%s %s (the workspace contains the home directory or chela's state)", act.Kind, act.Target), nil
		}
		return "", nil
	}
	agent, _ := g.cfg.Agent(caller.Agent)
	if config.Or(agent.Tools.FS.WorkspaceOnly, config.Or(g.cfg.Tools.FS.WorkspaceOnly, false)) {
		return "", tool.Errorf(tool.Denied, "%s is outside the workspace, and tools.fs.workspaceOnly is set", act.Target)
	}
	if spec.Name == "apply_patch" && g.cfg.ExecFor(caller.Agent).ApplyPatch.WorkspaceOnly {
		return "", tool.Errorf(tool.Denied, "%s is outside the workspace, and tools.exec.applyPatch.workspaceOnly is set", act.Target)
	}
	return fmt.Sprintf("%s %s (outside the workspace)", act.Kind, act.Target), nil
}

// judgeCommand takes the stricter of the config and the call. There are no
// allowlist rules, so under allowlist every command is a miss.
func (g *Gate) judgeCommand(caller tool.Caller, act tool.Act) (string, error) {
	settings, call := g.cfg.ExecFor(caller.Agent), act.Command
	missed := settings.Security == "allowlist" || call.Security == "allowlist"
	always := settings.Ask == "always" || call.Ask == "always"
	switch {
	case settings.Security == "deny":
		return "", tool.Errorf(tool.Denied, "Commands are refused: tools.exec.security is deny")
	case call.Security == "deny":
		return "", tool.Errorf(tool.Denied, "The command is refused: the call's own security is deny")
	case missed && settings.Ask == "off" && call.Ask != "on-miss" && !always:
		return "", tool.Errorf(tool.Denied, "The command is not on the allowlist, and tools.exec.ask is off")
	case missed || always:
		return fmt.Sprintf("run %s (in %s)", act.Target, call.Dir), nil
	}
	return "", nil
}
