// Package model speaks to language models: it finds a model by its name, and keeps a
// conversation encoded in that model's API, so that each request only adds to the last.
package model

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/chela/chela/internal/config"
	"github.com/chela/chela/internal/netguard"
	"github.com/chela/chela/internal/rest"
	"github.com/chela/chela/provider"
)

// The APIs.
const (
	Completions = "openai-completions"
	Responses   = "openai-responses"
	Anthropic   = "anthropic-messages"
	Gemini      = "google-generative-ai"
)

const (
	defaultWindow    = 200_000
	defaultMaxTokens = 8192
	defaultSilence   = 300 * time.Second
	// writeBuffer lets a usual request leave in one write.
	writeBuffer = 128 << 10
)

// ErrNoModel says that neither the config nor the environment names a model.
var ErrNoModel = errors.New("no model is set up: set a key such as OPENAI_API_KEY, ANTHROPIC_API_KEY or GEMINI_API_KEY, or add a server under models.providers")

// Catalog finds models. The zero value is ready, and it is safe for concurrent use.
type Catalog struct {
	// Plugins, if set before first use, gives the providers that plugins bring. The config's own win.
	Plugins func(*config.Config) map[string]config.ModelProvider

	mu         sync.Mutex
	registered []provider.Model
	client     *rest.Client
	clientFor  *config.Config
}

// Target is one model, and how to reach it.
type Target struct {
	Provider string
	config.ModelEntry
	Key string
	// Silence is how long the server may send nothing.
	Silence time.Duration

	bearer bool
	custom *provider.Model
}

// Ref returns its name as provider/id.
func (t Target) Ref() string { return t.Provider + "/" + t.ID }

// Price returns what some tokens cost, in US dollars. It is 0 if the config gives no prices.
func (t Target) Price(used provider.Usage) float64 {
	return (float64(used.Input)*t.Cost.Input + float64(used.Output)*t.Cost.Output +
		float64(used.CacheRead)*t.Cost.CacheRead + float64(used.CacheWrite)*t.Cost.CacheWrite) / 1e6
}

// Register adds a provider written in Go.
func (c *Catalog) Register(added provider.Model) error {
	added.Name = strings.ToLower(added.Name)
	if added.Name == "" || strings.Contains(added.Name, "/") || added.Complete == nil {
		return errors.New("a model provider needs a Name without a slash, and a Complete function")
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if slices.ContainsFunc(c.registered, func(m provider.Model) bool { return m.Name == added.Name }) {
		return fmt.Errorf("there already is a model provider named %s", added.Name)
	}
	c.registered = append(c.registered, added)
	return nil
}

func (c *Catalog) custom() []provider.Model {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.registered
}

// Default names the model of an agent whose config names none, or is "".
func (c *Catalog) Default(cfg *config.Config) string {
	if ref := firstListed(cfg.Models.Providers); ref != "" {
		return ref
	}
	for _, known := range builtIns(cfg) {
		if own, _ := providerIn(cfg.Models.Providers, known.name); known.model != "" && (own.APIKey != "" || known.key(cfg) != "") {
			return known.name + "/" + known.model
		}
	}
	if custom := c.custom(); len(custom) > 0 {
		return custom[0].Name + "/default"
	}
	return firstListed(c.fromPlugins(cfg))
}

func (c *Catalog) fromPlugins(cfg *config.Config) map[string]config.ModelProvider {
	if c.Plugins == nil {
		return nil
	}
	return c.Plugins(cfg)
}

func firstListed(providers map[string]config.ModelProvider) string {
	for _, name := range slices.Sorted(maps.Keys(providers)) {
		if models := providers[name].Models; len(models) > 0 {
			return name + "/" + models[0].ID
		}
	}
	return ""
}

func providerIn(providers map[string]config.ModelProvider, name string) (config.ModelProvider, bool) {
	for key, found := range providers {
		if strings.EqualFold(key, name) {
			return found, true
		}
	}
	return config.ModelProvider{}, false
}

// Resolve finds a model for an agent. ref is provider/id, an alias, a bare id, or "" for the agent's own.
func (c *Catalog) Resolve(cfg *config.Config, agentID, ref string) (Target, error) {
	primary := cfg.LoopFor(agentID).Model.Primary
	if ref = cmp.Or(strings.TrimSpace(ref), primary); ref == "" {
		if ref = c.Default(cfg); ref == "" {
			return Target{}, ErrNoModel
		}
	}
	agent, _ := cfg.Agent(agentID)
	aliases := map[string]config.ModelAlias{}
	maps.Copy(aliases, cfg.Agents.Defaults.Models)
	maps.Copy(aliases, agent.Models)
	for full, entry := range aliases {
		if strings.EqualFold(entry.Alias, ref) {
			ref = full
		}
	}
	name, id, qualified := strings.Cut(ref, "/")
	if !qualified {
		name, id = c.providerOf(cfg, ref, primary), ref
	}
	if name == "" || id == "" {
		return Target{}, fmt.Errorf("a model is named as provider/model, not %q", ref)
	}
	target, err := c.target(cfg, strings.ToLower(name), id)
	target.Params = mergeParams(aliases[ref].Params, target.Params)
	target.MaxTokens = cmp.Or(target.Params.MaxTokens, target.MaxTokens)
	return target, err
}

// providerOf finds the provider of a bare id: the one that lists it, else that of the agent's own model.
func (c *Catalog) providerOf(cfg *config.Config, id, primary string) string {
	for _, name := range slices.Sorted(maps.Keys(cfg.Models.Providers)) {
		if slices.ContainsFunc(cfg.Models.Providers[name].Models, func(m config.ModelEntry) bool { return m.ID == id }) {
			return name
		}
	}
	if !strings.Contains(primary, "/") {
		primary = c.Default(cfg)
	}
	name, _, _ := strings.Cut(primary, "/")
	return name
}

func (c *Catalog) target(cfg *config.Config, name, id string) (Target, error) {
	target := Target{Provider: name}
	for _, custom := range c.custom() {
		if custom.Name == name {
			target.ID, target.ContextWindow, target.custom = id, cmp.Or(custom.ContextWindow, defaultWindow), &custom
			return target, nil
		}
	}
	server, configured := providerIn(cfg.Models.Providers, name)
	known, isBuiltIn := builtInNamed(cfg, name)
	if !configured && !isBuiltIn {
		if server, configured = providerIn(c.fromPlugins(cfg), name); !configured {
			return target, fmt.Errorf("there is no model provider %q: add it under models.providers", name)
		}
	}
	if i := slices.IndexFunc(server.Models, func(m config.ModelEntry) bool { return m.ID == id }); i >= 0 {
		target.ModelEntry = server.Models[i]
	}
	ownServer := cmp.Or(target.BaseURL, server.BaseURL, known.moved(cfg)) != ""
	target.ID, target.bearer = id, server.AuthHeader
	target.ModelTraits = mergeTraits(mergeTraits(target.ModelTraits, server.ModelTraits), known.traits(cfg, ownServer))
	target.Silence = cmp.Or(time.Duration(server.TimeoutSeconds)*time.Second, defaultSilence)
	target.ContextWindow = cmp.Or(target.ContextWindow, defaultWindow)
	target.ContextWindow = min(target.ContextWindow, cmp.Or(target.ContextTokens, target.ContextWindow))
	target.BaseURL, target.API = strings.TrimRight(target.BaseURL, "/"), cmp.Or(target.API, Completions)
	if target.API == "ollama" { // it serves Chat Completions too
		target.BaseURL, target.API = strings.TrimSuffix(target.BaseURL, "/v1")+"/v1", Completions
	}
	target.Key = cmp.Or(cfg.Getenv(string(server.APIKey)), string(server.APIKey), known.key(cfg)) // apiKey may name a variable
	switch {
	case dialectOf(target) == nil:
		return target, fmt.Errorf("%s uses the API %q; chela speaks %s, %s, %s and %s", target.Ref(), target.API, Completions, Responses, Anthropic, Gemini)
	case target.BaseURL == "":
		return target, fmt.Errorf("models.providers.%s needs a baseUrl", name)
	case target.Key == "" && !ownServer && len(known.variables) > 0:
		return target, fmt.Errorf("%s needs a key: set %s", target.Ref(), known.variables[0])
	}
	return target, nil
}

func mergeTraits(own, usual config.ModelTraits) config.ModelTraits {
	return config.ModelTraits{
		BaseURL: cmp.Or(own.BaseURL, usual.BaseURL), API: cmp.Or(own.API, usual.API),
		ContextWindow: cmp.Or(own.ContextWindow, usual.ContextWindow), ContextTokens: cmp.Or(own.ContextTokens, usual.ContextTokens),
		MaxTokens: cmp.Or(own.MaxTokens, usual.MaxTokens),
		Headers:   mergeMaps(own.Headers, usual.Headers), Params: mergeParams(own.Params, usual.Params),
	}
}

func mergeParams(own, usual config.ModelParams) config.ModelParams {
	return config.ModelParams{
		Temperature: cmp.Or(own.Temperature, usual.Temperature), MaxTokens: cmp.Or(own.MaxTokens, usual.MaxTokens),
		ExtraBody: mergeMaps(own.ExtraBody, usual.ExtraBody),
	}
}

func mergeMaps[V any](own, usual map[string]V) map[string]V {
	merged := map[string]V{}
	maps.Copy(merged, usual)
	maps.Copy(merged, own)
	return merged
}

// http returns the client for a config's proxy variables. Its connections are kept between turns.
func (c *Catalog) http(cfg *config.Config) *rest.Client {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.clientFor != cfg {
		c.closeIdle()
		transport := netguard.NewTransport(cfg.Getenv)
		transport.WriteBufferSize = writeBuffer
		c.client, c.clientFor = rest.Over(transport), cfg
	}
	return c.client
}

// Close drops the connections that are kept.
func (c *Catalog) Close() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.closeIdle()
}

func (c *Catalog) closeIdle() {
	if c.client != nil {
		c.client.HTTP.CloseIdleConnections()
	}
}
