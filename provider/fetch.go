package provider

import "context"

// Fetch is a service that reads a page which web_fetch could not. It is given public URLs only.
// Its Fetch function must be safe for concurrent calls.
type Fetch struct {
	// ID is its name in tools.web.fetch.provider and in results.
	ID    string
	Fetch func(ctx context.Context, url string) (Page, error)
}

// Page is a page as a service read it. chela marks all of it as untrusted.
type Page struct {
	// URL is where the page was found after redirects, and Status is its HTTP status. Both may be unknown.
	URL      string `json:"url,omitempty"`
	Status   int    `json:"status,omitempty"`
	Title    string `json:"title,omitempty"`
	Markdown string `json:"markdown"`
}
