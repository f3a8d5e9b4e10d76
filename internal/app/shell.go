package app

import (
	"github.com/chela/chela/internal/config"
	"github.com/chela/chela/internal/launch"
	"github.com/chela/chela/internal/tools/shell"
	"github.com/chela/chela/tool"
)

type shellParts struct {
	Launcher *launch.Launcher
	Jobs     *shell.Jobs
}

// wireShell sets up exec and process.
func (a *App) wireShell() feature {
	a.Launcher, a.Jobs = &launch.Launcher{}, shell.NewJobs(a.Home)
	return feature{
		tools: func(cfg *config.Config) []tool.Tool {
			return shell.Tools(cfg, a.Jobs, map[string]shell.Host{"gateway": shell.Local{Launcher: a.Launcher}, "node": a.nodeHost(cfg)})
		},
		close: a.Launcher.Close,
	}
}
