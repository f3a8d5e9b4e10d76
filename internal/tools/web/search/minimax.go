package search

import (
	"context"
	"fmt"

	"github.com/chela/chela/provider"
)

func miniMax() Vendor {
	return Vendor{
		ID: "minimax", Entry: "minimax", About: "links and snippets; needs a Token Plan key",
		KeyVars: []string{"MINIMAX_CODE_PLAN_KEY", "MINIMAX_CODING_API_KEY", "MINIMAX_OAUTH_TOKEN"},
		baseVar: "MINIMAX_API_HOST", baseURL: "https://api.minimax.io", search: searchMiniMax,
	}
}

func searchMiniMax(ctx context.Context, a account, q provider.Query) (provider.Found, error) {
	if a.Region == "cn" {
		a.baseURL = "https://api.minimaxi.com"
	}
	type organic struct{ Title, Link, Snippet, Date string }
	var reply struct {
		Organic []organic
		Status  struct {
			Code    int    `json:"status_code"`
			Message string `json:"status_msg"`
		} `json:"base_resp"`
	}
	if err := a.post(ctx, "/v1/coding_plan/search", fields{"q": q.Text}, &reply); err != nil {
		return provider.Found{}, err
	}
	if reply.Status.Code != 0 { // failures come inside HTTP 200
		return provider.Found{}, withRegionHint(fmt.Errorf("error %d: %s", reply.Status.Code, reply.Status.Message), reply.Status.Code == 1004)
	}
	return hitsOf(reply.Organic, func(r organic) provider.Hit {
		return provider.Hit{Title: r.Title, URL: r.Link, Snippet: r.Snippet, Published: r.Date}
	})
}

func withRegionHint(err error, keyRefused bool) error {
	if keyRefused {
		return fmt.Errorf("%w (a key works in one region only: check webSearch.region, global or cn)", err)
	}
	return err
}
