package search

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strings"

	"github.com/chela/chela/internal/config"
	"github.com/chela/chela/internal/rest"
	"github.com/chela/chela/provider"
)

// Vendor is a built-in provider.
type Vendor struct {
	// ID names it in tools.web.search.provider, and Entry under plugins.entries.
	ID, Entry string
	// About says in a few words what it gives.
	About string
	// KeyVars are the variables that may hold its key, best first.
	KeyVars []string
	// SelfHosted says that an address is enough to set it up.
	SelfHosted bool

	baseVar string
	baseURL string
	// timeout is in seconds, for one that needs longer than most.
	timeout int
	filters []provider.Filter
	search  func(context.Context, account, provider.Query) (provider.Found, error)
}

// Vendors lists the built-in providers in the order in which they are detected.
func Vendors() []Vendor {
	return []Vendor{
		brave(), miniMax(), gemini(), grok(), kimi(), perplexity(), firecrawl(), exa(), tavily(), ollama(), searXNG(), duckDuckGo(),
	}
}

// VendorNamed returns the built-in provider with an id.
func VendorNamed(id string) (Vendor, bool) {
	all := Vendors()
	if i := slices.IndexFunc(all, func(v Vendor) bool { return v.ID == id }); i >= 0 {
		return all[i], true
	}
	return Vendor{}, false
}

// account is a vendor with the user's settings for it.
type account struct {
	Vendor
	// SearchProvider has the key and address filled in from variables, but no default address.
	config.SearchProvider
	// keyVar is the variable that gave the key, if one did.
	keyVar string
	client *rest.Client
	// disabled says that its entry under plugins is turned off.
	disabled bool
}

func (s *Service) account(v Vendor) account {
	a := account{Vendor: v, SearchProvider: s.cfg.Plugins.Entries[v.Entry].Config.WebSearch, client: s.client}
	a.disabled = !config.Or(s.cfg.Plugins.Entries[v.Entry].Enabled, true)
	if v.ID == "brave" {
		a.APIKey = cmp.Or(a.APIKey, s.cfg.Tools.Web.Search.APIKey)
	}
	for _, name := range v.KeyVars {
		if value := s.cfg.Getenv(name); a.key() == "" && value != "" {
			a.APIKey, a.keyVar = config.Secret(value), name
		}
	}
	a.BaseURL = cmp.Or(a.BaseURL, s.cfg.Getenv(v.baseVar))
	return a
}

func (a account) key() string { return strings.TrimSpace(string(a.APIKey)) }

// setUp reports whether the user has given what the vendor needs.
func (a account) setUp() bool {
	return !a.disabled && (a.key() != "" && len(a.KeyVars) > 0 || a.SelfHosted && a.BaseURL != "")
}

// lacks says what keeps a vendor that was asked for by name from working, or "".
func (a account) lacks() string {
	const fix = "set %s, or run chela configure --section web"
	switch {
	case a.disabled:
		return "plugins.entries." + a.Entry + ".enabled is false"
	case a.setUp() || a.ID == "duckduckgo" || a.ID == "ollama": // a local Ollama has a usual address
		return ""
	case len(a.KeyVars) == 0:
		return fmt.Sprintf("it has no address: "+fix, a.baseVar)
	}
	return fmt.Sprintf("it has no key: "+fix, a.KeyVars[0])
}

// url puts a path on the vendor's address, unless the user's already ends with it.
func (a account) url(path string) string {
	return strings.TrimSuffix(strings.TrimRight(cmp.Or(a.BaseURL, a.baseURL), "/"), path) + path
}

// post sends a body with the key as a bearer token. The context holds the deadline.
func (a account) post(ctx context.Context, path string, body fields, reply any) error {
	return a.do(ctx, rest.Request{URL: a.url(path), Bearer: a.key(), JSON: body}, reply)
}

func (a account) do(ctx context.Context, request rest.Request, reply any) error {
	request.Timeout = -1
	return a.client.Do(ctx, request, reply)
}

// statusOf returns the HTTP status that an error stands for, or 0.
func statusOf(err error) int {
	if refusal, ok := errors.AsType[*rest.StatusError](err); ok {
		return refusal.Status
	}
	return 0
}

// identity is everything about the account that can change an answer.
func (a account) identity() any { return []any{a.ID, a.SearchProvider} }

// fields is the body or the query string of a request.
type fields map[string]any

// set returns the fields without those that are empty: "", 0, or a list or object with nothing in it.
func (f fields) set() fields {
	maps.DeleteFunc(f, func(_ string, value any) bool {
		switch value := value.(type) {
		case []string:
			return len(value) == 0
		case fields:
			return len(value.set()) == 0
		}
		return value == "" || value == 0
	})
	return f
}

func (f fields) query() string {
	values := url.Values{}
	for name, value := range f.set() {
		values.Set(name, fmt.Sprint(value))
	}
	return values.Encode()
}

// errNoList is a 2xx reply that lacks even an empty list, which must not pass for "nothing found".
var errNoList = errors.New("the reply has no list of results")

// hitsOf maps a vendor's list of results.
func hitsOf[T any](results []T, convert func(T) provider.Hit) (provider.Found, error) {
	if results == nil {
		return provider.Found{}, errNoList
	}
	var found provider.Found
	for _, result := range results {
		found.Hits = append(found.Hits, convert(result))
	}
	return found, nil
}

// result is a hit as most vendors spell it.
type result struct {
	Title   string `json:"title"`
	URL     string `json:"url"`
	Snippet string `json:"snippet"`
	Content string `json:"content"`
	Date    string `json:"date"`
}

func (r result) hit() provider.Hit {
	return provider.Hit{Title: r.Title, URL: r.URL, Snippet: cmp.Or(r.Snippet, r.Content), Published: r.Date}
}
