package config

import (
	"fmt"

	"golang.org/x/net/http/httpguts"
)

// WebFetch holds the settings of web_fetch.
type WebFetch struct {
	Enabled          *bool             `json:"enabled" policy:"true" doc:"Offer web_fetch. Default true."`
	MaxChars         int               `json:"maxChars" doc:"Characters returned to a call that names no number. Default 20000."`
	MaxCharsCap      int               `json:"maxCharsCap" doc:"The most characters that one call returns. Default 20000, or maxChars if that is more."`
	MaxResponseBytes int               `json:"maxResponseBytes" doc:"Where a download stops, after decompression: from 32000 to 10000000, the default."`
	TimeoutSeconds   float64           `json:"timeoutSeconds" doc:"How long a page may take, with its redirects. Default 30."`
	CacheTTLMinutes  *float64          `json:"cacheTtlMinutes" doc:"How long pages are reused; 0 is never. Default 15."`
	MaxRedirects     *int              `json:"maxRedirects" doc:"How many redirects are followed. Default 3."`
	Readability      *bool             `json:"readability" doc:"Pick out the main content of HTML. If false, the provider reads it, or else all of it is returned. Default true."`
	UserAgent        string            `json:"userAgent" doc:"The User-Agent header. Default: that of desktop Chrome."`
	Headers          map[string]Secret `json:"headers" doc:"Headers for every URL that a model asks for. A redirect to another origin drops them."`
	SSRFPolicy       SSRFPolicy        `json:"ssrfPolicy" policy:"true"`
	Provider         string            `json:"provider" doc:"The service that reads public pages which web_fetch could not. Default auto: one that is set up."`
	Firecrawl        Scraper           `json:"firecrawl" doc:"The older place of plugins.entries.firecrawl.config.webFetch."`
}

func (f *WebFetch) check() error {
	for name, value := range f.Headers {
		if !httpguts.ValidHeaderFieldName(name) || !httpguts.ValidHeaderFieldValue(string(value)) {
			return fmt.Errorf("headers: %q or its value cannot be sent in a header", name)
		}
	}
	return nil
}
