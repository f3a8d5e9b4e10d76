package search

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"strings"

	"github.com/chela/chela/internal/rest"
	"github.com/chela/chela/provider"
)

func ollama() Vendor {
	return Vendor{
		ID: "ollama", Entry: "ollama", About: "links and snippets; with a key, or through a signed-in Ollama", KeyVars: []string{"OLLAMA_API_KEY"},
		SelfHosted: true, baseURL: "https://ollama.com", search: searchOllama,
	}
}

// searchOllama asks the hosted API with a key, or else a daemon, which signs requests itself.
func searchOllama(ctx context.Context, a account, q provider.Query) (provider.Found, error) {
	if a.key() == "" {
		a.BaseURL = cmp.Or(a.BaseURL, "http://127.0.0.1:11434")
	}
	a.BaseURL = strings.TrimSuffix(strings.TrimRight(a.BaseURL, "/"), "/v1") // the address of its chat API
	body := fields{"query": q.Text, "max_results": q.Count}
	var reply struct{ Results []result }
	var err error
	hosted := a.BaseURL == "" || a.BaseURL == a.baseURL
	if !hosted { // the user's own server gets the key only if it asks for one, as a relay to the hosted API does
		err = a.do(ctx, rest.Request{URL: a.url("/api/experimental/web_search"), JSON: body}, &reply)
		if statusOf(err) == http.StatusNotFound {
			err = a.do(ctx, rest.Request{URL: a.url("/api/web_search"), JSON: body}, &reply)
			hosted = statusOf(err) == http.StatusUnauthorized && a.key() != ""
		}
	}
	if hosted {
		err = a.post(ctx, "/api/web_search", body, &reply)
	} else if statusOf(err) == http.StatusUnauthorized {
		err = fmt.Errorf("%w (run ollama signin)", err)
	}
	if err != nil {
		return provider.Found{}, err
	}
	return hitsOf(reply.Results, result.hit)
}
