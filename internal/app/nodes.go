package app

import (
	"github.com/chela/chela/internal/config"
	"github.com/chela/chela/internal/tools/shell"
)

type nodesParts struct{}

// wireNodes sets up paired devices.
func (a *App) wireNodes() feature { return feature{} }

// nodeHost returns the host that runs commands on nodes, or nil.
func (a *App) nodeHost(*config.Config) shell.Host { return nil }
