package search

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"strings"
	"sync"
	"time"

	"github.com/chela/chela/internal/rest"
	"github.com/chela/chela/provider"
)

func gemini() Vendor {
	return Vendor{
		ID: "gemini", Entry: "google", About: "an answer with sources, from Google Search", KeyVars: []string{"GEMINI_API_KEY"},
		baseURL: "https://generativelanguage.googleapis.com/v1beta", filters: timeFilters(), search: searchGemini,
	}
}

// errUngrounded is an answer from a model's memory, which must not pass for a search.
var errUngrounded = errors.New("the model answered without searching")

type geminiReply struct {
	PromptFeedback struct{ BlockReason string }
	Candidates     []struct {
		FinishReason string
		Content      struct {
			Parts []struct {
				Text    string
				Thought bool
			}
		}
		GroundingMetadata struct {
			WebSearchQueries []string
			GroundingChunks  []struct{ Web struct{ URI, Title string } }
		}
	}
}

func searchGemini(ctx context.Context, a account, q provider.Query) (provider.Found, error) {
	found := provider.Found{Model: strings.TrimPrefix(cmp.Or(a.Model, "gemini-3.6-flash"), "models/")}
	grounding := fields{}
	if start, end, set := period(q); set { // here the end is the first second outside the span
		grounding["timeRangeFilter"] = fields{"startTime": start.Format(time.RFC3339), "endTime": end.Add(time.Second).Format(time.RFC3339)}
	}
	var reply geminiReply
	err := a.do(ctx, rest.Request{
		URL: a.url("/models/" + url.PathEscape(found.Model) + ":generateContent"), Header: map[string]string{"x-goog-api-key": a.key()},
		JSON: fields{"contents": []fields{{"parts": []fields{{"text": q.Text}}}}, "tools": []fields{{"googleSearch": grounding}}},
	}, &reply)
	if err != nil {
		return found, withGeminiDelay(err)
	}
	if len(reply.Candidates) == 0 {
		return found, fmt.Errorf("it gave no answer (%s)", cmp.Or(reply.PromptFeedback.BlockReason, "no reason given"))
	}
	candidate := reply.Candidates[0]
	for _, part := range candidate.Content.Parts {
		if !part.Thought {
			found.Answer += part.Text
		}
	}
	metadata := candidate.GroundingMetadata
	switch reason := cmp.Or(candidate.FinishReason, "STOP"); {
	case found.Answer == "" || reason != "STOP" && reason != "MAX_TOKENS":
		return found, fmt.Errorf("it gave no answer (%s)", reason)
	case len(metadata.GroundingChunks)+len(metadata.WebSearchQueries) == 0:
		return found, errUngrounded
	case reason == "MAX_TOKENS":
		found.Answer += cutShort
	}
	for _, chunk := range metadata.GroundingChunks[:min(len(metadata.GroundingChunks), maxSources)] {
		found.Hits = append(found.Hits, provider.Hit{Title: chunk.Web.Title, URL: chunk.Web.URI})
	}
	resolveGeminiLinks(ctx, a, found.Hits)
	return found, nil
}

// resolveGeminiLinks replaces Google's redirects by their targets. Only Google is asked, never the target.
func resolveGeminiLinks(ctx context.Context, a account, hits []provider.Hit) {
	ctx, cancel := context.WithTimeout(ctx, 3*time.Second)
	defer cancel()
	var resolving sync.WaitGroup
	for i, hit := range hits {
		if strings.HasPrefix(hit.URL, "https://vertexaisearch.cloud.google.com/") || strings.HasPrefix(hit.URL, a.url("/")) {
			resolving.Go(func() { hits[i].URL = cmp.Or(a.client.Location(ctx, hit.URL), hit.URL) })
		}
	}
	resolving.Wait()
}

// withGeminiDelay reads the pause from the error's body, where Google keeps it.
func withGeminiDelay(err error) error {
	var body struct {
		Error struct{ Details []struct{ RetryDelay string } }
	}
	if status, ok := errors.AsType[*rest.StatusError](err); ok && json.Unmarshal(status.Body, &body) == nil {
		for _, detail := range body.Error.Details {
			if delay, err := time.ParseDuration(detail.RetryDelay); err == nil {
				status.RetryAfter = delay
			}
		}
	}
	return err
}
