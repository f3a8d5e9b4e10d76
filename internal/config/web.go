package config

// Web holds the settings of the web tools.
type Web struct {
	Fetch   WebFetch  `json:"fetch" policy:"true"`
	Search  WebSearch `json:"search"`
	XSearch XAITool   `json:"x_search" doc:"The older place of plugins.entries.xai.config.xSearch."`
}

// WebSearch holds the settings of web_search.
type WebSearch struct {
	Enabled         *bool    `json:"enabled" policy:"true" doc:"Offer web_search. Default true."`
	Provider        string   `json:"provider" policy:"true" doc:"The provider to use. Default auto: each one that is set up, in turn, else DuckDuckGo."`
	Fallbacks       []string `json:"fallbacks" doc:"The providers to try, in order, when the named one fails."`
	MaxResults      int      `json:"maxResults" doc:"Results of a call that gives no count, up to 10. Default 5."`
	TimeoutSeconds  int      `json:"timeoutSeconds" doc:"How long each provider may take. Default 30, and 120 for Grok."`
	CacheTTLMinutes *float64 `json:"cacheTtlMinutes" doc:"How long results are reused; 0 is never. Default 15."`
	APIKey          Secret   `json:"apiKey" doc:"The older place of Brave's key."`
}

// ProviderSettings are the settings of a built-in web provider, which stand where OpenClaw's plugin for it has them.
type ProviderSettings struct {
	WebSearch     SearchProvider `json:"webSearch" doc:"A search provider. Gemini's entry is google, Grok's is xai and Kimi's is moonshot."`
	WebFetch      Scraper        `json:"webFetch" doc:"firecrawl: reading pages."`
	XSearch       XAITool        `json:"xSearch" doc:"xai: the x_search tool."`
	CodeExecution XAITool        `json:"codeExecution" doc:"xai: the code_execution tool."`
}

// SearchProvider holds the settings of one search provider.
type SearchProvider struct {
	APIKey          Secret `json:"apiKey" doc:"Its key. Default: the provider's variable."`
	BaseURL         string `json:"baseUrl" doc:"Where its API is. Setting it is what sets up SearXNG or a local Ollama."`
	Model           string `json:"model" doc:"Gemini, Grok, Perplexity: the model that answers."`
	Mode            string `json:"mode" enum:"web,llm-context" doc:"Brave: web (the default) for snippets, or llm-context for longer passages."`
	Region          string `json:"region" doc:"MiniMax, Kimi: global (the default) or cn. DuckDuckGo: a region such as de-de."`
	SafeSearch      string `json:"safeSearch" enum:"strict,moderate,off" doc:"DuckDuckGo: how much it filters. Default moderate."`
	Categories      string `json:"categories" doc:"SearXNG: categories, with commas between."`
	Language        string `json:"language" doc:"SearXNG: the language of a call that names none."`
	InlineCitations *bool  `json:"inlineCitations" doc:"Grok: put links in the answer. Default true."`
}

// Scraper holds the settings of Firecrawl's page reader.
type Scraper struct {
	Enabled         *bool  `json:"enabled" policy:"true" doc:"Let web_fetch fall back on it. Default true, given a key or a baseUrl."`
	APIKey          Secret `json:"apiKey" doc:"Its key. Default: webSearch.apiKey, else FIRECRAWL_API_KEY."`
	BaseURL         string `json:"baseUrl" doc:"Where its API is. Default: webSearch.baseUrl."`
	OnlyMainContent *bool  `json:"onlyMainContent" doc:"Leave out menus and footers. Default true."`
	MaxAgeMs        *int   `json:"maxAgeMs" doc:"How old a copy in Firecrawl's cache may be. Default: Firecrawl's own."`
	TimeoutSeconds  int    `json:"timeoutSeconds" doc:"How long a page may take. Default 60."`
}

// XAITool holds the settings of a tool that runs at xAI.
type XAITool struct {
	Enabled         *bool    `json:"enabled" policy:"true" doc:"Offer the tool. Default true, given a key."`
	APIKey          Secret   `json:"apiKey" doc:"Its key. Default: webSearch.apiKey, else XAI_API_KEY."`
	BaseURL         string   `json:"baseUrl" doc:"Where the API is. Default: webSearch.baseUrl."`
	Model           string   `json:"model" doc:"The model. Default grok-4.3."`
	InlineCitations *bool    `json:"inlineCitations" doc:"Put links in the answer. Default true."`
	MaxTurns        int      `json:"maxTurns" doc:"The most rounds of tool use in one call. Default: xAI's own."`
	TimeoutSeconds  int      `json:"timeoutSeconds" doc:"How long a call may take. Default 120."`
	CacheTTLMinutes *float64 `json:"cacheTtlMinutes" doc:"x_search: how long answers are reused; 0 is never. Default 15."`
}
