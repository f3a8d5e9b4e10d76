package app

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/chela/chela/internal/agent"
	"github.com/chela/chela/internal/config"
	"github.com/chela/chela/internal/model"
	"github.com/chela/chela/internal/tools/sessions"
	"github.com/chela/chela/provider"
	"github.com/chela/chela/tool"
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
		Dispatcher: a.Dispatcher, Call: a.Call, Skills: a.SkillsPrompt, Exits: a.Jobs.TakeExits, Pending: a.Jobs.Pending,
	})
	a.Jobs.OnExit = a.Agent.JobEnded
	return feature{tools: a.sessionTools, check: a.checkModels, serve: a.Agent.Serve, close: a.Agent.Close}
}

func (a *App) sessionTools(cfg *config.Config) []tool.Tool {
	services := sessions.Services{
		Directory: a.Sessions, Runner: a.Agent, Marked: a.Marks.Marked,
		ModelOf: func(agentID string) (string, error) {
			target, err := a.Models.Resolve(cfg, agentID, "")
			if err != nil {
				return "", err
			}
			return target.Ref(), nil
		},
	}
	hasModel := func(each config.Agent) bool { return cfg.LoopFor(each.ID).Model.Primary != "" }
	if !slices.ContainsFunc(cfg.AllAgents(), hasModel) && a.Models.Default(cfg) == "" {
		services.Unavailable = model.ErrNoModel.Error()
	}
	return sessions.Tools(cfg, services)
}

// RegisterModel adds a provider of the embedding program's. Tools that waited for a model are then offered.
func (a *App) RegisterModel(added provider.Model) error {
	if err := a.Models.Register(added); err != nil {
		return err
	}
	return a.Use(a.Config())
}

// checkModels says whether each agent's models can be found and have keys. It sends no request.
func (a *App) checkModels(_ context.Context, cfg *config.Config) (findings []Finding) {
	for _, each := range cfg.AllAgents() {
		settings := cfg.LoopFor(each.ID)
		target, err := a.Models.Resolve(cfg, each.ID, "")
		switch {
		case errors.Is(err, model.ErrNoModel):
			findings = append(findings, Finding{
				"model", "warn", each.ID + " has no model; only chela agent, channels and cron's agent turns need one",
				"Set OPENAI_API_KEY, ANTHROPIC_API_KEY or GEMINI_API_KEY, or add a server under models.providers.",
			})
		case err != nil:
			findings = append(findings, Finding{"model", "fail", each.ID + ": " + err.Error(), "Correct agents.defaults.model or models.providers."})
		default:
			findings = append(findings, Finding{Topic: "model", Level: "ok", Text: fmt.Sprintf("%s uses %s, with a window of %d tokens", each.ID, target.Ref(), target.ContextWindow)})
		}
		for _, ref := range slices.Concat(settings.Model.Fallbacks, []string{settings.Subagents.Model.Primary}, settings.Subagents.Model.Fallbacks) {
			if _, err := a.Models.Resolve(cfg, each.ID, ref); ref != "" && err != nil {
				findings = append(findings, Finding{"model", "warn", each.ID + " cannot use " + ref + ": " + err.Error(), "Correct or remove it."})
			}
		}
	}
	return findings
}
