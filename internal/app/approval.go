package app

import (
	"github.com/chela/chela/internal/approval"
	"github.com/chela/chela/internal/config"
	"github.com/chela/chela/internal/dispatch"
)

type approvalParts struct {
	Marks     *approval.Marks
	Approvals *approval.Desk
}

// wireApproval sets up approvals and the marks of outside content.
func (a *App) wireApproval() feature {
	a.Marks, a.Approvals = approval.NewMarks(a.Store, a.Home), approval.NewDesk(a.Store)
	return feature{}
}

// newDispatcher builds the one road for a config.
func (a *App) newDispatcher(cfg *config.Config) *dispatch.Dispatcher {
	return &dispatch.Dispatcher{
		Config:    cfg,
		Gate:      approval.NewGate(cfg),
		Workspace: func(agent config.Agent) (string, error) { return a.workspace(cfg, agent) },
		Prepare:   a.Journal.Recover,
		Record:    a.Log.Add,
		Warn:      a.Warn,
	}
}
