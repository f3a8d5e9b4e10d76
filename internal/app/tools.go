package app

import (
	"slices"

	"github.com/chela/chela/internal/config"
	"github.com/chela/chela/internal/tools/files"
	"github.com/chela/chela/internal/tools/shell"
	"github.com/chela/chela/tool"
)

// builtIn lists chela's own tools, in the order in which models see them.
func (a *App) builtIn(cfg *config.Config) []tool.Tool {
	return slices.Concat(
		files.Tools(a.Store, a.Journal),
		shell.Tools(cfg, a.Jobs, map[string]shell.Host{"gateway": shell.Local{Launcher: a.Launcher}}),
	)
}
