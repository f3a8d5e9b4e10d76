package app

import (
	"errors"
	"sync"

	"github.com/chela/chela/internal/config"
	"github.com/chela/chela/internal/launch"
	"github.com/chela/chela/internal/tools/shell"
	"github.com/chela/chela/internal/tools/shell/sandbox"
	"github.com/chela/chela/tool"
)

type shellParts struct {
	Launcher *launch.Launcher
	Jobs     *shell.Jobs
	Sandbox  *sandbox.Sandbox
}

// wireShell sets up exec, process and the sandbox.
func (a *App) wireShell() feature {
	a.Launcher, a.Jobs = &launch.Launcher{}, shell.NewJobs(a.Home)
	a.Sandbox = &sandbox.Sandbox{Launcher: a.Launcher, Support: sync.OnceValue(sandbox.Probe), OwnPorts: a.ownPorts}
	return feature{
		tools: func(cfg *config.Config) []tool.Tool {
			hosts := shell.Hosts{Sandbox: a.SandboxHost(cfg), Gateway: shell.Local{Launcher: a.Launcher}, Node: a.nodeHost(cfg)}
			return shell.Tools(cfg, a.Jobs, hosts, a.SkillEnv)
		},
		close: func() error { return errors.Join(a.Launcher.Close(), a.Sandbox.Close()) },
	}
}

// SandboxHost returns the host that runs commands in the sandbox under a config.
func (a *App) SandboxHost(cfg *config.Config) *shell.Confined {
	return &shell.Confined{Config: cfg, Sandbox: a.Sandbox, Readable: func(caller tool.Caller) []string { return a.Readable(cfg, caller) }}
}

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
