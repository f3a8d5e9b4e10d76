package provider

import "context"

// Search is a service that can answer web_search. Its Search function must be safe for concurrent calls.
type Search struct {
	// ID is its name in tools.web.search.provider and in results.
	ID string
	// Filters lists the filters that it applies. A caller who sets another is told that it was ignored.
	Filters []Filter
	// Search answers a query. After an error the next provider is tried; finding nothing is no error.
	Search func(context.Context, Query) (Found, error)
}

// Filter is a way to narrow a search, named as its web_search parameter is.
type Filter string

// The filters.
const (
	Freshness        Filter = "freshness"
	DateAfter        Filter = "date_after"
	DateBefore       Filter = "date_before"
	Country          Filter = "country"
	Language         Filter = "language"
	UILanguage       Filter = "ui_lang"
	Domains          Filter = "domain_filter"
	MaxTokens        Filter = "max_tokens"
	MaxTokensPerPage Filter = "max_tokens_per_page"
)

// Query is a search whose values have been checked. A zero field is a filter that is not set.
type Query struct {
	Text string `json:"query"`
	// Count is how many hits are wanted, from 1 to 10. Any more are dropped.
	Count int `json:"count"`
	// Freshness is "day", "week", "month" or "year". It never comes with a date.
	Freshness string `json:"freshness,omitempty"`
	// After and Before are the first and the last day, as YYYY-MM-DD.
	After  string `json:"date_after,omitempty"`
	Before string `json:"date_before,omitempty"`
	// Country is an ISO 3166 code in capitals.
	Country string `json:"country,omitempty"`
	// Language is that of the hits, as a tag in lower case: "de", "pt-br".
	Language string `json:"language,omitempty"`
	// UILanguage is that of the service's own words: "en-US".
	UILanguage string `json:"ui_lang,omitempty"`
	// Domains and ExcludedDomains are the two forms of the Domains filter. At most one is set.
	Domains          []string `json:"domains,omitempty"`
	ExcludedDomains  []string `json:"excluded_domains,omitempty"`
	MaxTokens        int      `json:"max_tokens,omitempty"`
	MaxTokensPerPage int      `json:"max_tokens_per_page,omitempty"`
}

// Found is what a search gave. chela marks all of it as untrusted.
type Found struct {
	// Hits are the results, or the sources of Answer.
	Hits []Hit `json:"hits"`
	// Answer is prose, from a service that writes it, and Model is what wrote it.
	Answer string `json:"answer,omitempty"`
	Model  string `json:"model,omitempty"`
	// Ignored lists filters that the service has, but could not apply with this query's values.
	Ignored []Filter `json:"ignored,omitempty"`
}

// Hit is one page that a search found.
type Hit struct {
	Title   string `json:"title"`
	URL     string `json:"url"`
	Snippet string `json:"snippet,omitempty"`
	// Published is a date or an age, as the service gives it.
	Published string `json:"published,omitempty"`
}
