package app

import (
	"github.com/chela/chela/internal/config"
	"github.com/chela/chela/internal/tools/files"
	"github.com/chela/chela/internal/tools/files/undo"
	"github.com/chela/chela/tool"
)

type filesParts struct{ Journal *undo.Journal }

// wireFiles sets up the file tools.
func (a *App) wireFiles() feature {
	a.Journal = undo.New(a.Store, a.Home, a.Warn)
	return feature{
		tools: func(*config.Config) []tool.Tool { return files.Tools(a.Store, a.Journal) },
		close: a.Journal.Close,
	}
}
