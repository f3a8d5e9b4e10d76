package search

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/chela/chela/internal/rest"
	"github.com/chela/chela/provider"
)

func perplexity() Vendor {
	return Vendor{
		ID: "perplexity", Entry: "perplexity", About: "links and snippets; with an OpenRouter key, an answer with sources",
		KeyVars: []string{"PERPLEXITY_API_KEY", "OPENROUTER_API_KEY"}, baseURL: "https://api.perplexity.ai", search: searchPerplexity,
		filters: timeFilters(provider.Country, provider.Language, provider.Domains, provider.MaxTokens, provider.MaxTokensPerPage),
	}
}

// searchPerplexity takes one of three roads: OpenRouter for its keys, the Agent API if a model is set, else the Search API.
func searchPerplexity(ctx context.Context, a account, q provider.Query) (provider.Found, error) {
	routed := strings.HasPrefix(a.key(), "sk-or-") || a.keyVar == "OPENROUTER_API_KEY" || strings.Contains(a.BaseURL, "openrouter")
	if routed && !strings.HasPrefix(a.key(), "pplx-") {
		return searchOpenRouter(ctx, a, q)
	}
	domains := slices.Clone(q.Domains)
	for _, domain := range q.ExcludedDomains {
		domains = append(domains, "-"+domain)
	}
	filters := fields{"search_recency_filter": q.Freshness, "search_domain_filter": domains}
	for name, date := range map[string]string{"search_after_date_filter": q.After, "search_before_date_filter": q.Before} {
		if date != "" {
			filters[name] = day(date).Format("1/2/2006")
		}
	}
	if a.Model != "" {
		return searchPerplexityAgent(ctx, a, q, filters)
	}
	body := fields{"query": q.Text, "max_results": q.Count, "country": q.Country, "max_tokens": q.MaxTokens, "max_tokens_per_page": q.MaxTokensPerPage}
	maps.Copy(body, filters)
	if q.Language != "" {
		body["search_language_filter"] = []string{baseLanguage(q.Language)}
	}
	var reply struct{ Results []result }
	if err := a.post(ctx, "/search", body.set(), &reply); err != nil {
		return provider.Found{}, err
	}
	return hitsOf(reply.Results, result.hit)
}

func searchPerplexityAgent(ctx context.Context, a account, q provider.Query, filters fields) (provider.Found, error) {
	model := a.Model
	if strings.HasPrefix(strings.TrimPrefix(model, "perplexity/"), "sonar") {
		model = "perplexity/sonar" // the one successor of the retired Sonar models
	}
	var reply response
	body := fields{"model": model, "input": q.Text, "tools": []fields{fields{"type": "web_search", "filters": filters}.set()}}
	if err := a.post(ctx, "/v1/responses", body, &reply); err != nil {
		return provider.Found{}, err
	}
	found, err := reply.searched(model)
	found.Ignored = []provider.Filter{provider.Country, provider.Language, provider.MaxTokens, provider.MaxTokensPerPage}
	return found, err
}

func searchOpenRouter(ctx context.Context, a account, q provider.Query) (provider.Found, error) {
	a.baseURL = "https://openrouter.ai/api/v1"
	found := provider.Found{
		Model:   cmp.Or(a.Model, "perplexity/sonar-pro"),
		Ignored: slices.DeleteFunc(filtersOf(q), func(f provider.Filter) bool { return f == provider.Freshness }),
	}
	var reply struct {
		Error     any
		Citations []string
		Choices   []struct {
			Message struct {
				Content     string
				Annotations []struct {
					Citation result `json:"url_citation"`
				}
			}
		}
	}
	body := fields{"model": found.Model, "messages": []fields{{"role": "user", "content": q.Text}}, "search_recency_filter": q.Freshness}
	if err := a.post(ctx, "/chat/completions", body.set(), &reply); err != nil {
		return found, err
	}
	if reply.Error != nil || len(reply.Choices) == 0 || reply.Choices[0].Message.Content == "" { // errors can come inside HTTP 200
		return found, errors.New(cmp.Or(rest.MessageIn(reply.Error), "the reply holds no answer"))
	}
	message := reply.Choices[0].Message
	found.Answer = message.Content
	for _, link := range reply.Citations {
		found.Hits = append(found.Hits, provider.Hit{URL: link})
	}
	if found.Hits == nil {
		for _, note := range message.Annotations {
			found.Hits = append(found.Hits, note.Citation.hit())
		}
	}
	if found.Hits == nil {
		return found, errUngrounded
	}
	return found, nil
}
