package app

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/chela/chela/internal/config"
	"github.com/chela/chela/internal/tools/devices/node"
	"github.com/chela/chela/internal/tools/devices/wire"
	"github.com/chela/chela/internal/tools/shell"
	"github.com/chela/chela/tool"
)

// maxNodeOutput is how much of a command's output a node sends, beside its end.
const maxNodeOutput = 2 << 20

// NodeCommands returns what this chela offers as a node. approve may be nil.
func (a *App) NodeCommands(approve tool.Approver, say func(string)) map[string]node.Command {
	caller := a.Caller(tool.DoorAPI)
	caller.OneShot, caller.Approve = true, approve // the gateway keeps the job, so here a command runs to its end
	exec := func(ctx context.Context, line string, params wire.Run) (wire.Ran, error) {
		result := a.Call(ctx, caller, "exec", wire.Encode(map[string]any{
			"command": line, "workdir": params.Cwd, "env": params.Env, "timeout": float64(params.TimeoutMs) / 1000, "elevated": params.Elevated,
		}))
		return a.ranOf(result)
	}
	return node.Computer{Exec: exec, Launcher: a.Launcher, Getenv: a.Config().Getenv, Say: say}.Commands()
}

// ranOf turns the result of exec into that of system.run.
func (a *App) ranOf(result tool.Result) (wire.Ran, error) {
	var job shell.Info
	if result.Code == tool.NeedsApproval {
		return wire.Ran{}, &wire.Error{Code: "SYSTEM_RUN_DENIED", Message: result.Text() + " That is on the node's own machine."}
	} else if result.Code != "" || json.Unmarshal(wire.Encode(result.Details), &job) != nil {
		return wire.Ran{}, &wire.Error{Code: "SYSTEM_RUN_DENIED", Message: result.Text()}
	}
	ran := wire.Ran{ExitCode: job.ExitCode, TimedOut: job.TimedOut, Success: job.ExitCode != nil && *job.ExitCode == 0, Stdout: job.Aggregated}
	if job.Truncated {
		ran.Stdout = a.Config().Known.Mask(a.Jobs.TakeOutput(job.SessionID, maxNodeOutput))
	}
	// The notes say what the sandbox refused. The gateway words the exit code and the timeout itself.
	if notes, found := strings.CutPrefix(strings.TrimPrefix(result.Text(), cmp.Or(job.Aggregated, "(no output)")), "\n["); found && !job.TimedOut {
		ran.Error = strings.TrimSpace(strings.TrimPrefix(strings.TrimSuffix(notes, "]"), fmt.Sprintf("Exit code %d.", config.Or(job.ExitCode, 0))))
	}
	return ran, nil
}
