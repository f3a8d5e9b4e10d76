package config

// Models is the models section.
type Models struct {
	Mode      string                   `json:"mode" enum:"merge,replace" doc:"merge (the default) keeps the built-in providers; replace drops them."`
	Providers map[string]ModelProvider `json:"providers" doc:"Servers of models, by the name before the slash in provider/model."`
}

// ModelProvider is one server of models.
type ModelProvider struct {
	APIKey         Secret       `json:"apiKey" doc:"Its key. A built-in provider's comes from its usual variable."`
	AuthHeader     bool         `json:"authHeader" doc:"Send the key as Authorization: Bearer, whatever the API."`
	TimeoutSeconds int          `json:"timeoutSeconds" doc:"How long the server may stay silent. Default 300."`
	Models         []ModelEntry `json:"models" doc:"What is known of its models. One that is not listed can still be used."`
	ModelTraits
}

// ModelTraits is what a model takes from its provider unless it sets its own.
type ModelTraits struct {
	BaseURL       string            `json:"baseUrl" doc:"The API's root: with /v1 for OpenAI's, without it for Anthropic's."`
	API           string            `json:"api" doc:"openai-completions (the default), openai-responses, anthropic-messages, google-generative-ai or ollama."`
	Headers       map[string]Secret `json:"headers" doc:"More headers for each request."`
	ContextWindow int               `json:"contextWindow" doc:"Tokens that a request may hold. Default 200000."`
	ContextTokens int               `json:"contextTokens" doc:"Use no more of the window than this."`
	MaxTokens     int               `json:"maxTokens" doc:"Tokens that a reply may hold. Default: the server's, or 8192 where the API needs a figure."`
	Params        ModelParams       `json:"params"`
}

// ModelEntry describes one model.
type ModelEntry struct {
	ID        string    `json:"id" doc:"Its name on the server."`
	Name      string    `json:"name" doc:"Its name for people."`
	Reasoning bool      `json:"reasoning" doc:"It thinks before it answers."`
	Input     []string  `json:"input" doc:"What it takes: text, image. Default: images are sent until the server refuses one."`
	Cost      ModelCost `json:"cost"`
	ModelTraits
}

// ModelCost is a price list, in US dollars for a million tokens.
type ModelCost struct {
	Input      float64 `json:"input" doc:"US dollars for a million input tokens."`
	Output     float64 `json:"output" doc:"The same for output."`
	CacheRead  float64 `json:"cacheRead" doc:"The same for input read from the cache."`
	CacheWrite float64 `json:"cacheWrite" doc:"The same for input written to the cache."`
}

// ModelParams are settings that go into each request.
type ModelParams struct {
	Temperature *float64       `json:"temperature" doc:"The sampling temperature. Default: the server's."`
	MaxTokens   int            `json:"maxTokens" doc:"Tokens that a reply may hold."`
	ExtraBody   map[string]any `json:"extraBody" alias:"extra_body" doc:"Fields to add to the request's body, as they are."`
}

// ModelChoice is a model and those to try when it fails. A string stands for primary alone.
type ModelChoice struct {
	Primary   string   `json:"primary" doc:"The model, as provider/model or an alias."`
	Fallbacks []string `json:"fallbacks" doc:"Models to try, in order, when it fails."`
	TimeoutMs int      `json:"timeoutMs" doc:"How long one model may keep a request waiting."`
}

func (m *ModelChoice) setShort(value string) { m.Primary = value }
