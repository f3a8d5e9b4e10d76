package app

import (
	"context"

	"github.com/chela/chela/channel"
	"github.com/chela/chela/internal/agent"
	"github.com/chela/chela/internal/config"
	"github.com/chela/chela/internal/tools/media"
	"github.com/chela/chela/tool"
)

// wireMedia sets up the media tools.
func (a *App) wireMedia() feature {
	service := &media.Service{
		Store: a.Store, Home: a.Home, Config: a.Config, Warn: a.Warn, Life: a.life,
		HasModel: func(cfg *config.Config) bool {
			_, err := a.Models.Resolve(cfg, "", "")
			return err == nil
		},
		Ask: func(ctx context.Context, agentID string, models []string, prompt string, images []tool.Content) (string, string, error) {
			reply, err := a.Agent.Ask(ctx, agent.Question{Agent: agentID, Models: models, Text: prompt, Images: images})
			return reply.Text, reply.Model, err
		},
		Wake: func(caller tool.Caller, key, news string) error {
			_, err := a.Agent.Post(agent.Post{Caller: caller, Key: key, Text: news, Wake: true})
			return err
		},
	}
	a.Agent.Owed = service.Owes
	a.Transcribe = func(ctx context.Context, _ tool.Caller, voice channel.File) (string, error) {
		return media.Transcribe(ctx, a.Config(), voice.MIMEType, voice.Data)
	}
	return feature{tools: service.Tools, serve: service.Serve, close: service.Close}
}
