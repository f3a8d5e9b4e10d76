package shell

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/chela/chela/internal/config"
	"github.com/chela/chela/internal/text"
	"github.com/chela/chela/internal/workspace"
	"github.com/chela/chela/tool"
)

const (
	group = "runtime"

	defaultYield   = 10 * time.Second
	defaultTimeout = 30 * time.Minute
	defaultKeep    = 30 * time.Minute
	longestWait    = 2 * time.Minute
	// maxCommand is what Linux allows one argument, less its end mark.
	maxCommand = 128<<10 - 1
	// promptQuiet is how long an interactive program must be silent to count as ready.
	promptQuiet = 300 * time.Millisecond
)

type execArgs struct {
	Command    string            `json:"command" alias:"cmd" jsonschema:"A bash command line"`
	Workdir    string            `json:"workdir,omitempty" alias:"cwd" jsonschema:"Default: the workspace"`
	Env        map[string]string `json:"env,omitempty" arg:"private" jsonschema:"Variables to set"`
	YieldMs    *float64          `json:"yieldMs,omitempty" jsonschema:"Wait this long before returning a running job (10000)"`
	Background bool              `json:"background,omitempty" jsonschema:"Return at once, with input left open"`
	Timeout    *float64          `json:"timeout,omitempty" alias:"timeoutSeconds" jsonschema:"Seconds until it is killed (1800; 0 never)"`
	PTY        bool              `json:"pty,omitempty" jsonschema:"Run in a terminal, for interactive programs"`
	Elevated   bool              `json:"elevated,omitempty" jsonschema:"Ask to run outside the sandbox"`
	Host       string            `json:"host,omitempty" enum:"auto,sandbox,gateway,node"`
	Node       string            `json:"node,omitempty" jsonschema:"For host node"`
	Security   string            `json:"security,omitempty" enum:"deny,allowlist,full" jsonschema:"Can only tighten policy"`
	Ask        string            `json:"ask,omitempty" enum:"off,on-miss,always" jsonschema:"Can only tighten policy"`
	Title      string            `json:"title,omitempty" alias:"description" arg:"hidden" jsonschema:"A few words for the call log"`
}

type shell struct {
	cfg      *config.Config
	jobs     *Jobs
	hosts    Hosts
	skillEnv func(tool.Caller) map[string]config.Secret
}

// Tools returns exec and process. skillEnv gives the variables that a caller's skills need on this machine.
func Tools(cfg *config.Config, jobs *Jobs, hosts Hosts, skillEnv func(tool.Caller) map[string]config.Secret) []tool.Tool {
	s := shell{cfg, jobs, hosts, skillEnv}
	spec := tool.Spec{
		Name: "exec", Aliases: []string{"bash"}, Group: group, Destructive: true, OpenWorld: true,
		Doc: "Run a shell command, by default in a sandbox that writes only the workspace and $TMPDIR. One that is still running after yieldMs returns a sessionId for process. Long output shows its head and tail; process log reads the rest.",
	}
	return []tool.Tool{tool.Planned(spec, s.planExec), s.processTool()}
}

func (s shell) planExec(ctx context.Context, args execArgs) (plan tool.Plan, err error) {
	if err := args.check(); err != nil {
		return plan, err
	}
	caller := tool.CallerOf(ctx)
	settings := s.cfg.ExecFor(caller.Agent)
	hostName, host, err := s.chooseHost(caller, settings, args)
	if err != nil {
		return plan, err
	}
	if remote, ok := host.(Remote); ok {
		return s.planRemote(remote, settings, args)
	}
	command := Command{Line: args.Command, Terminal: args.PTY}
	if command.Dir, err = workdir(ctx, args.Workdir); err != nil {
		return plan, err
	}
	command.Chosen = slices.AppendSeq(slices.Collect(maps.Keys(args.Env)), maps.Keys(settings.Env))
	if command.Env, err = environment(s.cfg, settings, args, command.Dir, s.skillEnv(caller)); err != nil {
		return plan, err
	}
	plan.Acts = []tool.Act{{Kind: tool.RunCommand, Target: command.Line, Command: &tool.Command{
		Host: hostName, Dir: command.Dir, Path: lookupEnv(command.Env, "PATH"), Env: args.Env, Security: args.Security, Ask: args.Ask,
	}}}
	plan.Run = func(ctx context.Context) (tool.Result, error) {
		return s.exec(ctx, host, command, settings, args)
	}
	return plan, nil
}

func (a execArgs) check() error {
	switch {
	case strings.TrimSpace(a.Command) == "" || strings.ContainsRune(a.Command, 0):
		return tool.Errorf(tool.Invalid, "command is empty or holds a NUL byte")
	case len(a.Command) > maxCommand:
		return tool.Errorf(tool.TooLarge, "command is over the limit of %s; write it to a file and run that", text.Size(maxCommand))
	case config.Or(a.Timeout, 0) < 0 || config.Or(a.YieldMs, 0) < 0:
		return tool.Errorf(tool.Invalid, "timeout and yieldMs cannot be negative")
	}
	return nil
}

// chooseHost lets a call pick its host only where the config leaves that open.
func (s shell) chooseHost(caller tool.Caller, settings config.Exec, args execArgs) (string, Host, error) {
	configured, asked := cmp.Or(settings.Host, "auto"), cmp.Or(args.Host, "auto")
	if asked == "auto" && args.Node != "" {
		asked = "node"
	} else if asked == "auto" && args.Elevated {
		asked = "gateway"
	}
	if configured != "auto" && asked != "auto" && asked != configured {
		return "", nil, tool.Errorf(tool.Denied, "the command cannot run on host %s: tools.exec.host is %s", asked, configured)
	} else if configured != "auto" {
		asked = configured
	}
	switch {
	case asked == "node" && s.hosts.Node == nil:
		return "", nil, tool.Errorf(tool.Unavailable, "the command did not run: there is no node here")
	case asked == "node":
		return asked, s.hosts.Node, nil
	case configured == "gateway":
		return asked, s.hosts.Gateway, nil
	}
	switch missing := s.hosts.Sandbox.Missing(caller); {
	case missing != "" && asked == "sandbox":
		return "", nil, tool.Errorf(tool.Unavailable, "the command did not run: there is no sandbox here, since %s", missing)
	case missing == "" && asked != "gateway":
		return "sandbox", s.hosts.Sandbox, nil
	case missing == "" && s.cfg.ElevationRefusal(caller) != "":
		return "", nil, tool.Errorf(tool.Denied, "the command cannot leave the sandbox: %s", s.cfg.ElevationRefusal(caller))
	}
	return "gateway", s.hosts.Gateway, nil
}

func workdir(ctx context.Context, name string) (string, error) {
	dir, err := workspace.Resolve(ctx, cmp.Or(name, "."))
	if err != nil {
		return "", err
	}
	if info, err := os.Stat(dir.Real); err != nil || !info.IsDir() {
		return "", tool.Errorf(tool.NotFound, "the command did not run: its workdir %s is not a directory", dir.Real)
	}
	return dir.Real, nil
}

func (s shell) exec(ctx context.Context, host Host, command Command, settings config.Exec, args execArgs) (tool.Result, error) {
	caller := tool.CallerOf(ctx)
	canReturn := !caller.OneShot && caller.Offered("process")
	options, wait := launchOptionsOf(settings, args), waiting{limit: -1}
	if canReturn {
		command.Input, wait = args.Background, yieldOf(caller, settings, args)
	} else if caller.Patience > 0 && (options.timeout == 0 || options.timeout > caller.Patience) {
		options.timeout = caller.Patience
	}
	j, err := s.jobs.start(ctx, host, command, options)
	if err != nil {
		return tool.Result{}, err
	}
	if _, err := j.wait(ctx, wait); err != nil && !command.Input {
		j.kill(byRequest)
		s.jobs.forget(j)
		return tool.Result{}, fmt.Errorf("the command was stopped (%w). Its last output:\n%s", err, j.tail(tailSize))
	}
	active := j.active()
	j.update(func(s *state) { s.listed = active || command.Input })
	r := j.report()
	switch {
	case r.state.exit == nil:
		r.note("%s Use process to poll, send input or kill.", j.stillRunning(r))
		return r.result(""), nil
	case r.state.exit.Code != 0 || r.state.timedOut || r.state.exit.Note != "":
		r.note("%s", j.ending(r.state))
	}
	switch active = active && j.active(); { // it may have ended since the first look
	case active && caller.OneShot:
		r.note("A child process was still running, and ends with this call: background work needs chela mcp or the gateway.")
	case active:
		r.note("A child process is still running: sessionId=%s.", j.id)
	case r.Truncated:
		j.update(func(s *state) { s.listed = true })
		r.SessionID = j.id
	case !r.state.listed:
		s.jobs.forget(j)
	}
	if !canReturn && (args.Background || args.YieldMs != nil) {
		r.note("It ran to its end, because no job can be kept in the background here.")
	}
	result := r.result("(no output)")
	result.IsError = r.Status == "failed"
	return result, nil
}

func launchOptionsOf(settings config.Exec, args execArgs) launchOptions {
	options := launchOptions{timeout: defaultTimeout, keepFor: cmp.Or(duration(float64(settings.CleanupMs), time.Millisecond), defaultKeep)}
	if seconds := cmp.Or(args.Timeout, settings.TimeoutSec); seconds != nil {
		options.timeout = duration(*seconds, time.Second)
	}
	legacy, _ := text.Detect(nil, settings.Encoding) // the config has checked the name
	options.legacy = legacy.Codec
	return options
}

func yieldOf(caller tool.Caller, settings config.Exec, args execArgs) waiting {
	wait := waiting{limit: cmp.Or(duration(float64(settings.BackgroundMs), time.Millisecond), defaultYield)}
	switch {
	case args.Background:
		return waiting{}
	case config.Or(args.YieldMs, 0) > 0:
		wait.limit = duration(*args.YieldMs, time.Millisecond)
	case args.PTY: // there is no point in waiting for a program that waits for us
		wait.quiet, wait.firstOutput, wait.onlyForKeys = promptQuiet, time.Second, true
	}
	wait.limit = withinPatience(caller, wait.limit)
	return wait
}

func withinPatience(caller tool.Caller, wanted time.Duration) time.Duration {
	return min(wanted, cmp.Or(caller.Patience, longestWait))
}

// duration converts a count of units, without overflowing on an absurd one.
func duration(count float64, unit time.Duration) time.Duration {
	return time.Duration(min(count*float64(unit), 1<<62))
}
