package search_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	. "github.com/chela/chela/internal/apptest"
	"github.com/chela/chela/provider"
)

func TestXSearch(t *testing.T) {
	f := newFake(t)
	rig := f.open(t, "", nil, "XAI_API_KEY="+goodKey)
	args := Args{"query": "crab", "allowed_x_handles": "@nasa", "from_date": "2026-01-01", "enable_image_understanding": true}
	details := Details(t, rig.OK("x_search", args, "Text A", "Sources:\n1. https://a.example/"))
	Contains(t, fmt.Sprint(details), "allowedXHandles:[nasa]", "citations:[https://a.example/]", "model:grok-4.3")
	Contains(t, f.heard(), `["nasa"]`, `"from_date":"2026-01-01"`, "enable_image_understanding")
	rig.OK("x_search", args, "(cached)")
	rig.Fails("x_search", Args{"query": "q", "allowed_x_handles": "a", "excluded_x_handles": "b"}, "not both")
	rig.Fails("x_search", Args{"query": "q", "to_date": "yesterday"}, "to_date")
	f.reply("xai", http.StatusOK, `{"output":[`+silent+`]}`)
	rig.Fails("x_search", crab, "without searching")
}

func TestCodeExecutionSaysWhetherCodeRan(t *testing.T) {
	f := newFake(t)
	rig := New(t, `{plugins: {entries: {xai: {config: {codeExecution: {model: "grok-4.7", maxTurns: 2, baseUrl: "`+f.URL+`/xai"}}}}}}`,
		"XAI_API_KEY="+goodKey, "HTTPS_PROXY="+f.URL)
	f.reply("xai", http.StatusOK, `{"status":"incomplete","output":[{"type":"code_interpreter_call"},`+answer+`]}`)
	ran := rig.OK("code_execution", Args{"task": "2+2"}, "grok-4.7 ran code", "Text A", "cut this answer short")
	Contains(t, fmt.Sprint(Details(t, ran)), "usedCodeExecution:true", "outputTypes:[code_interpreter_call message]")
	Contains(t, f.heard(), "code_interpreter", "max_turns=2")
	f.reply("xai", http.StatusOK, `{"output":[`+silent+`]}`)
	rig.OK("code_execution", Args{"task": "2+2"}, "without running any code")
	f.reply("xai", http.StatusForbidden, `{"code":"x","error":"no credit"}`)
	rig.Fails("code_execution", Args{"task": "2+2"}, "no credit")
}

func TestTavilyExtract(t *testing.T) {
	f := newFake(t)
	rig := f.open(t, "", nil, "TAVILY_API_KEY="+goodKey)
	rig.OK("tavily_extract", Args{"urls": []string{"https://a.example/", "https://b.example/"}, "query": "crab", "chunks_per_source": 2},
		"read 1 of 2 pages", "Text A", "https://b.example/: gone")
	rig.Fails("tavily_extract", Args{"urls": "https://a.example/", "chunks_per_source": 2}, "needs a query")
	f.handle("tavily", func(w http.ResponseWriter, _ *http.Request, e endpoint) { fmt.Fprint(w, e.empty) })
	rig.Fails("tavily_extract", Args{"urls": "https://a.example/"}, "gone")
	f.reply("tavily", http.StatusOK, `{"results":[{"url":"https://a.example/","raw_content":"`+strings.Repeat("汉", 20_000)+`the end"}]}`)
	rig.OK("tavily_extract", Args{"urls": "https://a.example/"}, "汉\n[7 of 20007 characters remain", "offset=20000")
	rig.OK("tavily_extract", Args{"urls": "https://a.example/", "offset": 20_000}, "/\nthe end")
}

func TestFirecrawlTools(t *testing.T) {
	f := newFake(t)
	rig := f.open(t, "", map[string]string{"firecrawl": ""}, "FIRECRAWL_API_KEY="+goodKey)
	rig.OK("firecrawl_search", Args{"query": "q", "count": 50, "sources": "news", "scrapeResults": true, "excludeDomains": "b.example", "tbs": "qdr:d"}, "Text A")
	Contains(t, f.heard(), "limit=50", `sources=["news"]`, "scrapeOptions", `excludeDomains=["b.example"]`, "qdr:d")

	rig.OK("firecrawl_scrape", Args{"url": "https://a.example/", "maxChars": 20}, "Title A", "**Text A** 汉\n", "offset=20")
	f.heard()
	rig.OK("firecrawl_scrape", Args{"url": "https://a.example/", "offset": 20}, "\n😀 [end]")
	Lacks(t, rig.OK("firecrawl_scrape", Args{"url": "https://a.example/", "extractMode": "text"}, "Text A 汉😀 end").Text(), "# Head")
	Lacks(t, f.heard(), "scrape")
	rig.OK("firecrawl_scrape", Args{"url": "https://a.example/", "maxAgeMs": 0, "storeInCache": false})
	Contains(t, f.heard(), "maxAge=0", "storeInCache=false")
	f.reply("firecrawl", http.StatusOK, `{"success":true,"data":{"markdown":"Not found","metadata":{"statusCode":404}}}`)
	rig.Fails("firecrawl_scrape", Args{"url": "https://a.example/gone"}, "HTTP 404")
}

func TestOnlyPublicURLsGoToAVendor(t *testing.T) {
	f := newFake(t)
	rig := New(t, `{tools: {web: {fetch: {ssrfPolicy: {blockedHostnames: ["*.blocked.example"]}}}}}`,
		"FIRECRAWL_BASE_URL="+f.URL+"/firecrawl", "TAVILY_BASE_URL="+f.URL+"/tavily", "TAVILY_API_KEY="+goodKey, "FIRECRAWL_API_KEY="+goodKey)
	for _, private := range []string{f.URL, "http://wiki/", "http://nas.local/", "http://wiki.corp/", "https://me:pass@a.example/", "file:///notes", "https://www.blocked.example/"} {
		rig.Fails("firecrawl_scrape", Args{"url": private})
		rig.Fails("tavily_extract", Args{"urls": []string{"https://a.example/", private}})
	}
	if heard := f.heard(); heard != "" {
		t.Fatal(heard)
	}
	rig.OK("firecrawl_scrape", Args{"url": "https://a.example/"}, "Text A")
}

func TestTheFetchProvider(t *testing.T) {
	f := newFake(t)
	fetcher := func(rig *Rig, id string) (provider.Fetch, bool) {
		cfg := rig.App.Config()
		return rig.App.FetchProvider(cfg, id, cfg.Tools.Web.Fetch.Firecrawl)
	}
	if _, ok := fetcher(f.open(t, "", nil), ""); ok {
		t.Fatal("Firecrawl serves without being set up")
	}
	rig := New(t, `{tools: {web: {fetch: {firecrawl: {apiKey: "`+goodKey+`", baseUrl: "`+f.URL+`/firecrawl/v2/"}}}}}`)
	firecrawl, ok := fetcher(rig, "auto")
	page, err := firecrawl.Fetch(t.Context(), "https://a.example/")
	if !ok || err != nil || page.Title != "Title A" {
		t.Fatal(ok, err, page)
	}
	Check(t, rig.App.RegisterFetch(provider.Fetch{ID: "own", Fetch: firecrawl.Fetch}))
	for id, want := range map[string]string{"": "own", "firecrawl": "firecrawl"} {
		if got, _ := fetcher(rig, id); got.ID != want {
			t.Errorf("%q chose %q", id, got.ID)
		}
	}
}
