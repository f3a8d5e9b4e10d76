package app

import (
	"fmt"
	"os"
	"path/filepath"

	"github.com/chela/chela/internal/config"
	"github.com/chela/chela/internal/workspace"
)

// chooseWorkspace checks the workspace that the App was opened for.
func (a *App) chooseWorkspace(cfg *config.Config) (err error) {
	a.usualWorkspace = usualWorkspace(cfg, a.options.Daemon)
	if a.options.Workspace == "" {
		return nil
	}
	if a.options.Workspace, err = filepath.Abs(config.ExpandHome(a.options.Workspace, cfg.UserHome)); err != nil {
		return err
	}
	if info, err := os.Stat(a.options.Workspace); err != nil || !info.IsDir() {
		return fmt.Errorf("the workspace %s is not a directory", a.options.Workspace)
	}
	return nil
}

// usualWorkspace is the current directory, unless that is one where nobody means to let a model loose.
func usualWorkspace(cfg *config.Config, daemon bool) string {
	dir, err := os.Getwd()
	if err == nil {
		dir, err = workspace.RealPath(dir)
	}
	if home, _ := workspace.RealPath(cfg.UserHome); daemon || err != nil || dir == "/" || dir == home {
		return filepath.Join(cfg.Home, "workspace")
	}
	return dir
}

func (a *App) workspace(cfg *config.Config, agent config.Agent) (string, error) {
	if own, _ := cfg.Agent(a.options.Agent); a.options.Workspace != "" && agent.ID == own.ID {
		return a.options.Workspace, nil
	}
	dir := cfg.WorkspaceOf(agent, a.usualWorkspace)
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return "", fmt.Errorf("cannot create the workspace: %w", err)
	}
	return dir, nil
}
