package search

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"net/http"
	"slices"
	"strings"
	"time"

	"golang.org/x/net/html"

	"github.com/chela/chela/internal/rest"
	"github.com/chela/chela/provider"
)

func brave() Vendor {
	return Vendor{
		ID: "brave", Entry: "brave", About: "links and snippets from its own index", KeyVars: []string{"BRAVE_API_KEY"},
		baseURL: "https://api.search.brave.com", search: searchBrave,
		filters: timeFilters(provider.Country, provider.Language, provider.UILanguage),
	}
}

// Brave refuses a whole request for a value outside these lists.
const (
	braveCountries = "AR AU AT BE BR CA CL DK FI FR DE GR HK IN ID IT JP KR MY MX NL NZ NO CN PL PT PH RU SA ZA ES SE CH TW TR GB US"
	braveLanguages = "ar eu bn bg ca zh-hans zh-hant hr cs da nl en en-gb et fi fr gl de el gu he hi hu is it jp kn ko lv lt ms ml mr " +
		"nb pl pt-br pt-pt pa ro ru sr sk sl es sv ta te th tr uk vi"
)

func braveLanguage(tag string) string {
	own := map[string]string{"ja": "jp", "zh": "zh-hans", "zh-tw": "zh-hant", "zh-hk": "zh-hant", "pt": "pt-br", "no": "nb"}
	for _, candidate := range []string{tag, baseLanguage(tag)} {
		if candidate = cmp.Or(own[candidate], candidate); slices.Contains(strings.Fields(braveLanguages), candidate) {
			return candidate
		}
	}
	return ""
}

type braveResult struct {
	Title       string   `json:"title"`
	URL         string   `json:"url"`
	Description string   `json:"description"`
	Age         string   `json:"age"`
	Snippets    []string `json:"snippets"`
}

func searchBrave(ctx context.Context, a account, q provider.Query) (found provider.Found, err error) {
	params := fields{"q": q.Text, "count": q.Count, "search_lang": braveLanguage(q.Language)}
	if params["search_lang"] == "" {
		found.Ignored = append(found.Ignored, provider.Language)
	}
	if slices.Contains(strings.Fields(braveCountries), q.Country) {
		params["country"] = q.Country
	} else {
		found.Ignored = append(found.Ignored, provider.Country)
	}
	if start, end, set := period(q); q.Freshness != "" {
		params["freshness"] = "p" + q.Freshness[:1]
	} else if set {
		params["freshness"] = start.Format(time.DateOnly) + "to" + end.Format(time.DateOnly)
	}
	path := "/res/v1/web/search"
	if a.Mode == "llm-context" {
		path, found.Ignored = "/res/v1/llm/context", append(found.Ignored, provider.UILanguage)
	} else {
		params["ui_lang"], params["text_decorations"] = q.UILanguage, false
	}
	var reply struct {
		Type      string
		Web       *struct{ Results []braveResult }
		Grounding *struct{ Generic []braveResult }
	}
	header := map[string]string{"X-Subscription-Token": a.key(), "Accept": "application/json"}
	var results []braveResult
	switch err := a.do(ctx, rest.Request{URL: a.url(path) + "?" + params.query(), Header: header}, &reply); {
	case err != nil:
		return found, withBraveReset(err)
	case reply.Web != nil:
		results = reply.Web.Results
	case reply.Grounding != nil:
		results = reply.Grounding.Generic
	case reply.Type != "search": // with no hits there is no web section
		return found, errNoList
	}
	for _, r := range results {
		snippet := cmp.Or(html.UnescapeString(r.Description), strings.Join(r.Snippets, "\n"))
		found.Hits = append(found.Hits, provider.Hit{Title: html.UnescapeString(r.Title), URL: r.URL, Snippet: snippet, Published: r.Age})
	}
	return found, nil
}

// withBraveReset reads the pause from Brave's own header, which holds the seconds
// until the limit per second is reset, and then those for the limit per month.
func withBraveReset(err error) error {
	if status, ok := errors.AsType[*rest.StatusError](err); ok && status.Status == http.StatusTooManyRequests && status.RetryAfter == 0 {
		perSecond, perMonth, _ := strings.Cut(status.Header.Get("X-RateLimit-Reset"), ",")
		reset := perSecond
		if bytes.Contains(status.Body, []byte("QUOTA_LIMITED")) {
			reset = perMonth
		}
		status.RetryAfter, _ = time.ParseDuration(strings.TrimSpace(reset) + "s") // without the header there is no pause
	}
	return err
}
