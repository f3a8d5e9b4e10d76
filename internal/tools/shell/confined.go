package shell

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/chela/chela/internal/config"
	"github.com/chela/chela/internal/text"
	"github.com/chela/chela/internal/tools/shell/sandbox"
	"github.com/chela/chela/internal/tools/shell/sandbox/aside"
	"github.com/chela/chela/internal/workspace"
	"github.com/chela/chela/tool"
)

// Confined runs commands in the sandbox, for the caller that the context names.
type Confined struct {
	Config  *config.Config
	Sandbox *sandbox.Sandbox
	Keeper  *aside.Keeper
	// Readable lists further directories that a caller's commands may read.
	Readable func(tool.Caller) []string
}

// Missing says why a caller has no sandbox, or is empty.
func (c *Confined) Missing(caller tool.Caller) string {
	if c.Config.SandboxFor(caller.Agent).Mode == "off" {
		return "sandbox.mode is off"
	}
	dir, err := workspace.RealPath(caller.Workspace)
	if err != nil {
		return err.Error()
	}
	return c.Sandbox.Refusal(sandbox.Policy{Workspace: dir, UserHome: c.Config.UserHome, State: c.Config.Home})
}

func (c *Confined) policy(caller tool.Caller) (policy sandbox.Policy, err error) {
	cfg, settings := c.Config, c.Config.SandboxFor(caller.Agent)
	policy = sandbox.Policy{
		UserHome: cfg.UserHome, State: cfg.Home, Path: searchPath(cfg, cfg.ExecFor(caller.Agent)), Readable: slices.Clip(c.Readable(caller)),
		Network: settings.Network, Allowed: settings.AllowedAddresses, Environ: map[string]string{},
	}
	for _, path := range settings.Readable {
		policy.Readable = append(policy.Readable, cfg.Abs(path))
	}
	for _, path := range settings.Writable {
		policy.Writable = append(policy.Writable, cfg.Abs(path))
	}
	for _, name := range append(sandbox.ProxyVariables(), "NO_PROXY", "no_proxy", "XDG_CONFIG_HOME", "GIT_CONFIG_GLOBAL", "RUSTUP_HOME") {
		if value := cfg.Getenv(name); value != "" {
			policy.Environ[name] = value
		}
	}
	policy.Workspace, err = workspace.RealPath(caller.Workspace)
	return policy, err
}

// Start begins a command.
func (c *Confined) Start(ctx context.Context, command Command) (Process, error) {
	caller := tool.CallerOf(ctx)
	policy, err := c.policy(caller)
	if err != nil {
		return nil, err
	}
	return startLocal(command, func(p *localProcess, terminal string, input, output *os.File) error {
		session, err := c.Sandbox.Enter(policy, terminal)
		if err != nil {
			return err
		}
		defer session.End()
		command.Env = withVariables(command, session.Variables())
		watch := c.Keeper.Begin(caller, aside.Place{Roots: session.Writable(), Dir: command.Dir, Config: append([]string{c.Config.Path}, c.Config.Includes...)})
		if p.pipeline, err = startPipeline(session.Start, command, input, output); err != nil {
			return fmt.Errorf("%w %s", err, watch.End(func() bool { return false }))
		}
		p.onInput, p.review = watch.Input, func(output string) string {
			var denials []string
			for _, program := range p.pipeline {
				denials = append(denials, c.Sandbox.TakeDenials(program)...)
			}
			return strings.TrimSpace(c.explain(caller, denials, output) + " " + watch.End(p.Lingering))
		}
		return nil
	})
}

// withVariables sets variables in a command's environment, except those that were chosen for it.
func withVariables(command Command, variables map[string]string) []string {
	env := make([]string, 0, len(command.Env)+len(variables))
	for _, entry := range command.Env {
		if name, _, _ := strings.Cut(entry, "="); variables[name] == "" || slices.Contains(command.Chosen, name) {
			env = append(env, entry)
		}
	}
	for name, value := range variables {
		if !slices.Contains(command.Chosen, name) {
			env = append(env, name+"="+value)
		}
	}
	slices.Sort(env)
	return env
}

// explain words what was blocked. The kernel does not tell of its own refusals, so for those the output must.
func (c *Confined) explain(caller tool.Caller, denials []string, output string) string {
	var note string
	switch output = strings.ToLower(output); {
	case len(denials) > 0:
		note = "The sandbox blocked " + text.Visible(strings.Join(denials, ", ")) + "."
	case strings.Contains(output, "permission denied") || strings.Contains(output, "operation not permitted") || strings.Contains(output, "eacces"):
		note = "The sandbox may have blocked this: a command writes only the workspace and $TMPDIR (not /tmp), reads only those, the system and toolchains, and signals only its own processes."
	default:
		return ""
	}
	if c.Config.ExecFor(caller.Agent).Host == "sandbox" || c.Config.ElevationRefusal(caller) != "" {
		return note + " Only the user can change that."
	}
	return note + ` If it is needed, call again with elevated: true (or host: "gateway") to ask to run outside.`
}
