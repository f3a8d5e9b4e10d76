package search

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"net/url"
	"slices"
	"strings"

	"golang.org/x/net/html"

	"github.com/chela/chela/internal/rest"
	"github.com/chela/chela/internal/text"
	"github.com/chela/chela/provider"
)

func duckDuckGo() Vendor {
	return Vendor{
		ID: "duckduckgo", Entry: "duckduckgo", About: "links and snippets; needs no key, but blocks heavy use",
		baseURL: "https://html.duckduckgo.com", filters: []provider.Filter{provider.Freshness, provider.Country, provider.Language}, search: searchDuckDuckGo,
	}
}

// duckRegions are DuckDuckGo's pairs of country and language; a country's first is its usual one.
const duckRegions = "us-en us-es uk-en ar-es au-en at-de be-nl be-fr br-pt bg-bg ca-en ca-fr cl-es cn-zh co-es hr-hr cz-cs dk-da ee-et fi-fi " +
	"fr-fr de-de gr-el hk-tzh hu-hu in-en id-en ie-en il-en it-it jp-jp kr-kr lv-lv lt-lt my-en mx-es nl-nl nz-en no-no pk-en pe-es ph-en " +
	"pl-pl pt-pt ro-ro ru-ru sg-en sk-sk sl-sl za-en es-es es-ca se-sv ch-de ch-fr tw-tzh th-en tr-tr ua-uk vn-en"

// duckRegion picks the region for a query, and lists the filters that it does not express.
func duckRegion(q provider.Query) (region string, ignored []provider.Filter) {
	country, language := strings.ToLower(q.Country), baseLanguage(q.Language)
	own := map[string]string{"gb": "uk", "si": "sl"}
	country = cmp.Or(own[country], country)
	own = map[string]string{"ja": "jp", "ko": "kr", "nb": "no"}
	language = cmp.Or(own[language], language)
	regions := strings.Fields(duckRegions)
	if exact := cmp.Or(country, language) + "-" + language; slices.Contains(regions, exact) {
		return exact, nil
	}
	for _, region := range regions {
		if country != "" && strings.HasPrefix(region, country+"-") {
			return region, []provider.Filter{provider.Language}
		}
	}
	for _, region := range regions {
		if strings.HasSuffix(region, "-"+language) {
			return region, []provider.Filter{provider.Country}
		}
	}
	return "", []provider.Filter{provider.Country, provider.Language}
}

func searchDuckDuckGo(ctx context.Context, a account, q provider.Query) (provider.Found, error) {
	region, ignored := duckRegion(q)
	params := fields{
		"q": quoteCommands(q.Text, `!\`), "kl": cmp.Or(region, a.Region), "df": text.Head(q.Freshness, 1),
		"kp": cmp.Or(map[string]string{"strict": "1", "off": "-2"}[a.SafeSearch], "-1"),
	}
	reply, err := a.client.Bytes(ctx, rest.Request{
		URL: a.url("/html") + "/?" + params.query(), Timeout: -1, MaxBytes: 2 << 20, SameOrigin: true,
		Header: map[string]string{"User-Agent": "Mozilla/5.0 (X11; Linux x86_64) AppleWebKit/537.36 (KHTML, like Gecko) Chrome/140.0.0.0 Safari/537.36"},
	})
	if err != nil {
		return provider.Found{}, err
	}
	page, err := html.Parse(bytes.NewReader(reply.Body))
	if err != nil {
		return provider.Found{}, err
	}
	hits, err := duckHits(page)
	return provider.Found{Hits: hits, Ignored: ignored}, err
}

// duckHits reads a page of results. The page echoes the query and a challenge can have
// any status, so only markup tells results, no results and a challenge apart.
func duckHits(page *html.Node) (hits []provider.Hit, err error) {
	var challenge, resultsPage, wantsSnippet bool
	for node := range page.Descendants() {
		switch id := attribute(node, "id"); {
		case id == "challenge-form" || strings.Contains(attribute(node, "class"), "anomaly-modal"):
			challenge = true
		case id == "links" || hasClass(node, "no-results"):
			resultsPage = true
		case hasClass(node, "result__a"):
			if wantsSnippet = !isAd(node); wantsSnippet {
				hits = append(hits, provider.Hit{Title: textOf(node), URL: duckTarget(attribute(node, "href"))})
			}
		case wantsSnippet && hasClass(node, "result__snippet"):
			hits[len(hits)-1].Snippet, wantsSnippet = textOf(node), false
		}
	}
	switch {
	case hits == nil && challenge:
		return nil, errors.New("it sent a bot challenge, which can last tens of minutes; chela configure --section web sets up another provider")
	case hits == nil && !resultsPage:
		return nil, errNoList
	}
	return hits, nil
}

// duckTarget unwraps DuckDuckGo's redirect.
func duckTarget(href string) string {
	if link, err := url.Parse(href); err == nil && link.Path == "/l/" {
		return cmp.Or(link.Query().Get("uddg"), href)
	}
	return href
}

func isAd(node *html.Node) bool {
	for around := range node.Ancestors() {
		if hasClass(around, "result--ad") {
			return true
		}
	}
	return false
}

func attribute(node *html.Node, name string) string {
	for _, each := range node.Attr {
		if each.Key == name {
			return each.Val
		}
	}
	return ""
}

func hasClass(node *html.Node, class string) bool {
	return slices.Contains(strings.Fields(attribute(node, "class")), class)
}

func textOf(node *html.Node) string {
	var out strings.Builder
	for inner := range node.Descendants() {
		if inner.Type == html.TextNode {
			out.WriteString(inner.Data)
		}
	}
	return out.String()
}
