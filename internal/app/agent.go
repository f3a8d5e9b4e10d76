package app

import (
	"github.com/chela/chela/internal/agent"
	"github.com/chela/chela/internal/model"
	"github.com/chela/chela/internal/tools/sessions"
	"github.com/chela/chela/provider"
)

type agentParts struct {
	Models *model.Catalog
	// Agent runs turns, and takes posts for sessions.
	Agent *agent.Runner
	// Sessions describes them.
	Sessions sessions.Directory
}

// wireAgent sets up the model loop and the session tools.
func (a *App) wireAgent() feature {
	a.Models, a.Sessions = &model.Catalog{}, sessions.Directory{Store: a.Store}
	a.Agent = agent.New(a.life, agent.Host{
		Store: a.Store, Models: a.Models, Marks: a.Marks, Home: a.Home, Warn: a.Warn,
		Dispatcher: a.Dispatcher, Call: a.Call, Skills: a.SkillsPrompt, Exits: a.Jobs.TakeExits,
	})
	a.Jobs.OnExit = a.Agent.JobEnded
	return feature{serve: a.Agent.Serve, close: a.Agent.Close}
}

// RegisterModel adds a provider of the embedding program's. Tools that waited for a model are then offered.
func (a *App) RegisterModel(added provider.Model) error {
	if err := a.Models.Register(added); err != nil {
		return err
	}
	return a.Use(a.Config())
}
