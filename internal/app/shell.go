package app

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"path/filepath"
	"sync"
	"time"

	"github.com/chela/chela/internal/approval"
	"github.com/chela/chela/internal/config"
	"github.com/chela/chela/internal/launch"
	"github.com/chela/chela/internal/tools/shell"
	"github.com/chela/chela/internal/tools/shell/sandbox"
	"github.com/chela/chela/internal/tools/shell/sandbox/aside"
	"github.com/chela/chela/tool"
)

type shellParts struct {
	Launcher *launch.Launcher
	Jobs     *shell.Jobs
	Sandbox  *sandbox.Sandbox
	keeper   *aside.Keeper
}

// wireShell sets up exec, process and the sandbox.
func (a *App) wireShell() feature {
	a.Launcher, a.Jobs = &launch.Launcher{}, shell.NewJobs(a.Home)
	a.keeper = &aside.Keeper{
		Dir: filepath.Join(a.Home, "aside"), Written: a.writtenByTool, MarkNotes: a.Marks.MarkFiles,
		Marked: func(caller tool.Caller) bool { return caller.Stranger || a.Marks.Marked(caller.Session) },
		File: func(caller tool.Caller, summary, path, kept string) (string, error) {
			return a.Approvals.SetAside(caller, summary, approval.Aside{Path: path, Kept: kept})
		},
	}
	a.Approvals.Restore = func(item approval.Aside) error { return a.keeper.Restore(item.Kept) }
	a.Sandbox = &sandbox.Sandbox{Launcher: a.Launcher, Support: sync.OnceValue(sandbox.Probe), OwnPorts: a.ownPorts, OnRepository: a.keeper.Repository}
	return feature{
		tools: func(cfg *config.Config) []tool.Tool {
			hosts := shell.Hosts{Sandbox: a.SandboxHost(cfg), Gateway: shell.Local{Launcher: a.Launcher}, Node: a.nodeHost(cfg)}
			return shell.Tools(cfg, a.Jobs, hosts, a.SkillEnv)
		},
		check: func(_ context.Context, cfg *config.Config) []Finding { return a.checkSandbox(cfg) },
		close: func() error {
			err := a.Launcher.Close()
			for _, note := range a.keeper.Close() {
				a.Warn(note)
			}
			return errors.Join(err, a.Sandbox.Close())
		},
	}
}

// SandboxHost returns the host that runs commands in the sandbox under a config.
func (a *App) SandboxHost(cfg *config.Config) *shell.Confined {
	return &shell.Confined{Config: cfg, Sandbox: a.Sandbox, Keeper: a.keeper, Readable: func(caller tool.Caller) []string { return a.Readable(cfg, caller) }}
}

func (a *App) sandboxScratch(workspace string) []string { return a.Sandbox.Scratch(workspace, a.Home) }

// ownPorts lists where the gateway listens, or would.
func (a *App) ownPorts() (ports []uint16) {
	record, _ := a.Gateway()
	for _, port := range []int{record.Port, a.Config().GatewayPort()} {
		if port != 0 {
			ports = append(ports, uint16(port))
		}
	}
	return ports
}

// writtenByTool asks the undo journal, which all chela processes share. Appends and renames record no sum.
func (a *App) writtenByTool(path string, content []byte, since time.Time) bool {
	found, _ := a.Store.Get([]any{new(int)}, `SELECT 1 FROM changes JOIN change_steps ON change_id = id
		WHERE at_ms >= ?1 AND coalesce(step ->> 'to', step ->> 'path') = ?2
		AND (step ->> 'sum' = ?3 OR step ->> 'kind' = 'rename' OR step ->> 'kind' = 'overwrite' AND coalesce(step ->> 'offset', 0) + length(new) = ?4)`,
		since.UnixMilli(), path, fmt.Sprintf("%x", sha256.Sum256(content)), len(content)) // in doubt it is set aside
	return found
}
