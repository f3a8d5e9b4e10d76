package search

import (
	"cmp"
	"errors"
	"slices"
	"strconv"
	"strings"

	"github.com/chela/chela/internal/rest"
	"github.com/chela/chela/provider"
)

// cutShort ends an answer that its model did not finish.
const cutShort = "\n[The service cut this answer short.]"

// response is a reply of a Responses API, as xAI and Perplexity serve it.
type response struct {
	Status    string
	Error     any
	Citations []string
	Output    []struct {
		Type    string
		Results []result
		Content []struct {
			Type, Text  string
			Annotations []struct{ URL, Title string }
		}
	}
}

// found gathers the answer and its sources.
func (r response) found(model string) (provider.Found, error) {
	found := provider.Found{Model: model}
	if r.Error != nil || r.Status == "failed" {
		return found, errors.New(cmp.Or(rest.MessageIn(r.Error), "the response failed"))
	}
	cite := func(hit provider.Hit) {
		if !slices.ContainsFunc(found.Hits, func(h provider.Hit) bool { return h.URL == hit.URL }) && len(found.Hits) < maxSources {
			found.Hits = append(found.Hits, hit)
		}
	}
	var paragraphs []string
	for _, item := range r.Output {
		for _, listed := range item.Results {
			cite(listed.hit())
		}
		for _, part := range item.Content {
			if item.Type != "message" || part.Type != "output_text" {
				continue
			}
			paragraphs = append(paragraphs, part.Text)
			for _, note := range part.Annotations {
				if _, err := strconv.Atoi(note.Title); err == nil {
					note.Title = "" // only its number
				}
				cite(provider.Hit{Title: note.Title, URL: note.URL})
			}
		}
	}
	for _, link := range r.Citations {
		cite(provider.Hit{URL: link})
	}
	if found.Answer = strings.TrimSpace(strings.Join(paragraphs, "\n\n")); found.Answer == "" {
		return found, errors.New("the reply holds no answer")
	}
	if r.Status == "incomplete" {
		found.Answer += cutShort
	}
	return found, nil
}

// searched is found for a request that had to search.
func (r response) searched(model string) (provider.Found, error) {
	found, err := r.found(model)
	if err == nil && len(found.Hits) == 0 && !r.has("web_search_call", "x_search_call", "custom_tool_call", "search_results") {
		err = errUngrounded
	}
	return found, err
}

// types lists the kinds of item in the output, each once.
func (r response) types() (types []string) {
	for _, item := range r.Output {
		if !slices.Contains(types, item.Type) {
			types = append(types, item.Type)
		}
	}
	return types
}

func (r response) has(types ...string) bool {
	return slices.ContainsFunc(r.types(), func(each string) bool { return slices.Contains(types, each) })
}
