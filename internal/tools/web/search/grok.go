package search

import (
	"bytes"
	"cmp"
	"context"
	"errors"

	"github.com/chela/chela/internal/config"
	"github.com/chela/chela/internal/rest"
	"github.com/chela/chela/provider"
)

const (
	grokModel = "grok-4.3"
	// grokTimeout is in seconds. xAI runs every round of tool use within one request.
	grokTimeout    = 120
	maxGrokDomains = 5
)

func grok() Vendor {
	return Vendor{
		ID: "grok", Entry: "xai", About: "an answer with sources; its key also brings x_search and code_execution", KeyVars: []string{"XAI_API_KEY"},
		baseURL: "https://api.x.ai/v1", timeout: grokTimeout, filters: []provider.Filter{provider.Country, provider.Domains}, search: searchGrok,
	}
}

func searchGrok(ctx context.Context, a account, q provider.Query) (provider.Found, error) {
	var ignored []provider.Filter
	webSearch := fields{"type": "web_search"}
	if len(q.Domains)+len(q.ExcludedDomains) > maxGrokDomains {
		ignored = append(ignored, provider.Domains)
	} else {
		webSearch["filters"] = fields{"allowed_domains": q.Domains, "excluded_domains": q.ExcludedDomains}
	}
	if q.Country != "" {
		webSearch["user_location"] = fields{"type": "approximate", "country": q.Country}
	}
	reply, err := askGrok(ctx, a, q.Text, webSearch, 0)
	// xAI documents the location for its SDK only, so the REST API may refuse it.
	if status, ok := errors.AsType[*rest.StatusError](err); ok && q.Country != "" && bytes.Contains(status.Body, []byte("user_location")) {
		delete(webSearch, "user_location")
		ignored = append(ignored, provider.Country)
		reply, err = askGrok(ctx, a, q.Text, webSearch, 0)
	}
	if err != nil {
		return provider.Found{}, err
	}
	found, err := reply.searched(cmp.Or(a.Model, grokModel))
	found.Ignored = ignored
	return found, err
}

// askGrok gives Grok a prompt and one of the tools that run at xAI.
func askGrok(ctx context.Context, a account, prompt string, serverTool fields, maxTurns int) (reply response, err error) {
	body := fields{
		"model": cmp.Or(a.Model, grokModel), "input": []fields{{"role": "user", "content": prompt}},
		"tools": []fields{serverTool.set()}, "max_turns": maxTurns, "store": false,
	}
	if !config.Or(a.InlineCitations, true) {
		body["include"] = []string{"no_inline_citations"}
	}
	err = a.post(ctx, "/responses", body.set(), &reply)
	return reply, err
}
