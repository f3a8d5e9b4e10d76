package search

import (
	"context"
	"net/http"
	"time"

	"github.com/chela/chela/provider"
)

const maxKimiSites = 5

func kimi() Vendor {
	return Vendor{
		ID: "kimi", Entry: "moonshot", About: "links and snippets, from Moonshot", KeyVars: []string{"KIMI_API_KEY", "MOONSHOT_API_KEY"},
		baseURL: "https://api.moonshot.ai/v1", filters: timeFilters(provider.Domains), search: searchKimi,
	}
}

type kimiResult struct {
	result
	Chunks []struct{ Text string }
}

func searchKimi(ctx context.Context, a account, q provider.Query) (provider.Found, error) {
	if a.Region == "cn" {
		a.baseURL = "https://api.moonshot.cn/v1"
	}
	// Only search_pro, which costs more, takes filters.
	path, body := "/tools/search", fields{"text_query": q.Text, "limit": q.Count}
	if start, end, set := period(q); set {
		path, body["time_window"] = "/tools/search_pro", fields{"start": start.Format(time.DateOnly), "end": end.Format(time.DateOnly)}
	}
	var ignored []provider.Filter
	if len(q.Domains) > 0 && len(q.Domains) <= maxKimiSites {
		path, body["sites"] = "/tools/search_pro", q.Domains
	} else {
		ignored = append(ignored, provider.Domains)
	}
	var reply struct {
		Results []kimiResult `json:"search_results"`
		Choices []any
	}
	if err := a.post(ctx, path, body, &reply); err != nil {
		return provider.Found{}, withRegionHint(err, statusOf(err) == http.StatusUnauthorized)
	}
	if len(reply.Results) == 0 && reply.Choices != nil {
		return provider.Found{}, errUngrounded
	}
	found, err := hitsOf(reply.Results, func(r kimiResult) provider.Hit {
		for _, chunk := range r.Chunks {
			r.Content += chunk.Text + "\n"
		}
		return r.hit()
	})
	found.Ignored = ignored
	return found, err
}
