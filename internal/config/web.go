package config

// Web holds the settings of the web tools.
type Web struct {
	Fetch WebFetch `json:"fetch" policy:"true"`
}

// ProviderSettings are the settings of a built-in web provider, which stand where OpenClaw's plugin for it has them.
type ProviderSettings struct{}
