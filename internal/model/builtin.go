package model

import (
	"cmp"
	"strings"

	"github.com/chela/chela/internal/config"
)

// builtIn is a provider that works with a key in the environment and no config.
type builtIn struct {
	name, api, url string
	// model is its usual model. A provider without one is never chosen unasked.
	model     string
	variables []string
	maxTokens int
	window    int
}

// builtIns lists them in the order in which they are chosen.
func builtIns(cfg *config.Config) []builtIn {
	if cfg.Models.Mode == "replace" {
		return nil
	}
	return []builtIn{
		{"openai", Responses, "https://api.openai.com/v1", "gpt-5.5", []string{"OPENAI_API_KEY"}, 0, 0},
		{"anthropic", Anthropic, "https://api.anthropic.com", "claude-opus-5", []string{"ANTHROPIC_API_KEY"}, 32000, 0},
		{"google", Gemini, "https://generativelanguage.googleapis.com/v1beta", "gemini-3.6-flash", []string{"GEMINI_API_KEY", "GOOGLE_API_KEY"}, 0, 0},
		{"openrouter", Completions, "https://openrouter.ai/api/v1", "openrouter/auto", []string{"OPENROUTER_API_KEY"}, 0, 0},
		{"deepseek", Completions, "https://api.deepseek.com", "deepseek-v4-pro", []string{"DEEPSEEK_API_KEY"}, 0, 0},
		{"xai", Responses, "https://api.x.ai/v1", "grok-4.3", []string{"XAI_API_KEY"}, 0, 0},
		{"moonshot", Completions, "https://api.moonshot.ai/v1", "kimi-k3", []string{"MOONSHOT_API_KEY"}, 0, 0},
		{"ollama", Completions, "http://127.0.0.1:11434/v1", "", nil, 0, 32768},
	}
}

func builtInNamed(cfg *config.Config, name string) (builtIn, bool) {
	for _, known := range builtIns(cfg) {
		if known.name == name {
			return known, true
		}
	}
	return builtIn{}, false
}

func (b builtIn) key(cfg *config.Config) (key string) {
	for _, name := range b.variables {
		key = cmp.Or(key, cfg.Getenv(name))
	}
	return key
}

// moved reads the variable by which the vendor's own clients are pointed elsewhere, such as OPENAI_BASE_URL.
func (b builtIn) moved(cfg *config.Config) string {
	return cfg.Getenv(strings.ToUpper(b.name) + "_BASE_URL")
}

func (b builtIn) traits(cfg *config.Config, ownServer bool) config.ModelTraits {
	if b.api == Responses && ownServer {
		b.api = Completions // what nearly every compatible server speaks
	}
	return config.ModelTraits{BaseURL: cmp.Or(b.moved(cfg), b.url), API: b.api, MaxTokens: b.maxTokens, ContextWindow: b.window}
}
