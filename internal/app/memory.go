package app

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/chela/chela/internal/config"
	"github.com/chela/chela/internal/rest"
	"github.com/chela/chela/internal/text"
	"github.com/chela/chela/internal/tools/memory"
	"github.com/chela/chela/internal/tools/sessions"
	"github.com/chela/chela/tool"
)

type memoryParts struct{ Memory *memory.Memory }

// wireMemory sets up memory.
func (a *App) wireMemory() feature {
	a.Memory = &memory.Memory{Store: a.Store, Marks: a.Marks}
	return feature{
		tools: func(cfg *config.Config) []tool.Tool {
			client := sync.OnceValue(func() *rest.Client { return rest.New(cfg.Getenv) })
			settingsOf := func(agent string) memory.Settings { return a.memorySettings(cfg, agent, client) }
			unavailable := "memory.search.enabled is false"
			if slices.ContainsFunc(cfg.AllAgents(), func(agent config.Agent) bool { return !settingsOf(agent.ID).Disabled }) {
				unavailable = ""
			}
			return a.Memory.Tools(settingsOf, unavailable)
		},
		check: a.checkMemory,
		close: a.Memory.Close,
	}
}

func (a *App) memorySettings(cfg *config.Config, agent string, client func() *rest.Client) memory.Settings {
	set := cfg.MemoryFor(agent)
	settings := memory.Settings{
		Disabled: !config.Or(set.Enabled, true), Sessions: slices.Contains(set.Sources, "sessions"),
		MaxResults: cmp.Or(set.Query.MaxResults, 6), MinScore: config.Or(set.Query.MinScore, 0.35),
		Transcripts: transcripts{a, cfg},
	}
	for _, path := range set.ExtraPaths {
		settings.ExtraPaths = append(settings.ExtraPaths, config.ExpandHome(path, cfg.UserHome))
	}
	if settings.Embedder = embedderOf(cfg, set); settings.Embedder != nil {
		settings.Embedder.Client, settings.Embedder.Mask = client, cfg.Known.Mask
	}
	return settings
}

// embedderOf returns nil unless the user chose an endpoint: a key in the environment is no wish to send notes away.
func embedderOf(cfg *config.Config, set config.MemorySearch) *memory.Embedder {
	if set.Provider == "none" || set.Remote.BaseURL == "" && set.Remote.APIKey == "" && (set.Provider == "" || set.Provider == "auto") {
		return nil
	}
	e := &memory.Embedder{Provider: cmp.Or(set.Provider, "openai"), Model: "text-embedding-3-small", Header: map[string]string{}}
	server := cfg.Models.Providers[e.Provider]
	key := cmp.Or(config.Secret(cfg.Getenv(string(server.APIKey))), server.APIKey) // apiKey may name a variable
	usual := config.MemoryRemote{BaseURL: server.BaseURL, APIKey: key, Headers: server.Headers}
	switch {
	case set.Remote.BaseURL != "":
		usual = config.MemoryRemote{} // the provider's key is for its own address
	case e.Provider == "openai" && usual.BaseURL == "":
		usual.BaseURL, usual.APIKey = "https://api.openai.com/v1", cmp.Or(usual.APIKey, config.Secret(cfg.Getenv("OPENAI_API_KEY")))
		if cmp.Or(set.Remote.APIKey, usual.APIKey) == "" {
			e.Problem = "OPENAI_API_KEY is not set"
		}
	case e.Provider == "ollama":
		usual.BaseURL = cmp.Or(usual.BaseURL, "http://127.0.0.1:11434")
	case usual.BaseURL == "":
		e.Problem = "the provider " + e.Provider + " needs remote.baseUrl, an OpenAI-compatible endpoint"
	}
	e.BaseURL, e.Key = cmp.Or(set.Remote.BaseURL, usual.BaseURL), string(cmp.Or(set.Remote.APIKey, usual.APIKey))
	if e.Provider == "ollama" {
		e.Model, e.BaseURL = "nomic-embed-text", strings.TrimSuffix(strings.TrimSuffix(e.BaseURL, "/"), "/v1")+"/v1"
	}
	e.Model = cmp.Or(set.Model, e.Model)
	for _, headers := range []map[string]config.Secret{usual.Headers, set.Remote.Headers} {
		for name, value := range headers {
			e.Header[name] = string(value)
		}
	}
	return e
}

func (a *App) checkMemory(ctx context.Context, cfg *config.Config) (findings []Finding) {
	caller, err := a.Dispatcher().Complete(a.Caller(tool.DoorCLI))
	settings := a.memorySettings(cfg, caller.Agent, func() *rest.Client { return rest.New(cfg.Getenv) })
	if err != nil || settings.Disabled {
		return nil
	}
	count, problems := memory.Survey(caller.Workspace, settings)
	for _, problem := range problems {
		findings = append(findings, Finding{"memory", "warn", "Not searched: " + text.Visible(problem), "Make it readable, or remove it."})
	}
	mode := "keyword"
	if e := settings.Embedder; e != nil {
		if err := e.Check(ctx); err != nil {
			findings = append(findings, Finding{"memory", "warn", "The embeddings fail: " + text.Visible(cfg.Known.Mask(err.Error())), "Correct memory.search, or set its provider to none."})
		} else {
			mode = "keyword and with " + e.Model
		}
	}
	return append(findings, Finding{Topic: "memory", Level: "ok", Text: text.Count(count, "note") + ", searched by " + mode})
}

// transcripts shows memory the agent's stored conversations.
type transcripts struct {
	app *App
	cfg *config.Config
}

func (t transcripts) Sessions(caller tool.Caller) (all []memory.Session, err error) {
	stored, listErr := t.app.Sessions.List()
	shown, err := t.app.Sessions.Visible(t.cfg, caller)
	visible := map[string]bool{}
	for _, info := range shown {
		visible[info.Key] = true
	}
	for _, info := range stored {
		all = append(all, memory.Session{
			Key: info.Key, Version: fmt.Sprint(info.StartedAt, info.FirstMessage, info.LastMessage),
			Visible: visible[info.Key], Stranger: info.Caller.Stranger,
		})
	}
	return all, cmp.Or(listErr, err)
}

func (t transcripts) Text(key string) (string, error) {
	entries, err := t.app.Sessions.History(key, sessions.Page{})
	var said strings.Builder
	for _, entry := range entries {
		said.WriteString(entry.Role + ": " + entry.Text + "\n")
	}
	return said.String(), err
}
