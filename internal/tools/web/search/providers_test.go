package search_test

import (
	"cmp"
	"fmt"
	"net/http"
	"strings"
	"testing"

	. "github.com/chela/chela/internal/apptest"
)

// road is one way to one provider.
type road struct {
	name, id, entry, keyVar, settings string
	// fresh and narrow are what it must be sent for freshness, and for the other filters. ignored is what it must own up to.
	fresh, narrow, ignored string
}

func roads() []road {
	const none = "country, date_after, date_before, domain_filter, language"
	return []road{
		{"brave", "brave", "brave", "BRAVE_API_KEY", "", "freshness=pw", "count=3 country=JP freshness=2026-03-01to2026-03-31 search_lang=jp", "domain_filter"},
		{"brave passages", "brave", "brave", "BRAVE_API_KEY", "mode: 'llm-context'", "freshness=pw", "llm/context country=JP", "domain_filter"},
		{"minimax", "minimax", "minimax", "MINIMAX_CODING_API_KEY", "", "", "", none},
		{"gemini", "gemini", "google", "GEMINI_API_KEY", "", "timeRangeFilter", `"2026-03-01T00:00:00Z" "2026-04-01T00:00:00Z"`, "country, domain_filter, language"},
		{"grok", "grok", "xai", "XAI_API_KEY", "", "", `"allowed_domains":["a.example"] "JP" store=false`, "date_after, date_before, language"},
		{"kimi", "kimi", "moonshot", "MOONSHOT_API_KEY", "", "time_window", `limit=3 sites=["a.example"] {"end":"2026-03-31","start":"2026-03-01"}`, "country, language"},
		{"perplexity", "perplexity", "perplexity", "PERPLEXITY_API_KEY", "", `recency_filter="week"`,
			`max_results=3 country="JP" after_date_filter="3/1/2026" before_date_filter="3/31/2026" ["ja"] ["a.example"]`, ""},
		{"perplexity agent", "perplexity", "perplexity", "PERPLEXITY_API_KEY", "model: 'sonar-pro'", `"week"`, `"3/1/2026" ["a.example"]`, "country, language"},
		{"openrouter", "perplexity", "perplexity", "OPENROUTER_API_KEY", "baseUrl: 'SELF/openrouter'", `recency_filter="week"`, "", none},
		{"firecrawl", "firecrawl", "firecrawl", "FIRECRAWL_API_KEY", "", "qdr:w", `limit=3 "JP" cd_min:03/01/2026,cd_max:03/31/2026 includeDomains`, "language"},
		{"exa", "exa", "exa", "EXA_API_KEY", "", "startPublishedDate", `numResults=3 "JP" "2026-03-01T00:00:00Z" "2026-03-31T23:59:59Z" includeDomains`, "language"},
		{"tavily", "tavily", "tavily", "TAVILY_API_KEY", "", `time_range="week"`, `"japan" "ja" start_date="2026-03-01" end_date="2026-03-31" include_domains`, ""},
		{"ollama", "ollama", "ollama", "OLLAMA_API_KEY", "", "", "max_results=3", none},
		{"ollama daemon", "ollama", "ollama", "", "baseUrl: 'SELF/daemon/v1'", "", "max_results=3", none},
		{"searxng", "searxng", "searxng", "", "", "time_range=week", "language=ja", "country, date_after, date_before, domain_filter"},
		{"duckduckgo", "duckduckgo", "duckduckgo", "", "", "df=w", "kl=jp-jp", "date_after, date_before, domain_filter"},
	}
}

func TestEveryProvider(t *testing.T) {
	for _, r := range roads() {
		t.Run(r.name, func(t *testing.T) {
			t.Parallel()
			f := newFake(t)
			open := func(key string) *Rig {
				return f.open(t, "cacheTtlMinutes: 0", map[string]string{r.entry: r.settings}, cmp.Or(r.keyVar, "UNUSED")+"="+key)
			}
			rig, query := open(goodKey), Args{"query": "crab & 蟹"}
			found := rig.OK("web_search", query, "from "+r.id, "Text A", "https://a.example/")
			if details := Details(t, found); !found.Untrusted || details["provider"] != r.id || details["results"] == nil && details["citations"] == nil {
				t.Fatalf("untrusted: %v, details: %v", found.Untrusted, details)
			}
			heard := f.heard()
			Contains(t, heard, "蟹")
			served := strings.Split(heard, "/")[1]

			fresh := rig.OK("web_search", Args{"query": "q", "freshness": "pw"}).Text()
			Contains(t, f.heard(), r.fresh)
			if owned := strings.Contains(fresh, "as given: freshness."); owned != (r.fresh == "") {
				t.Fatal(fresh)
			}
			narrow := rig.OK("web_search", Args{
				"query": "q", "count": 3, "date_after": "2026-03-01", "date_before": "2026-03-31", "country": "jp", "language": "ja", "domain_filter": "a.example",
			}, "Text A").Text()
			Contains(t, f.heard(), strings.Fields(r.narrow)...)
			if r.ignored == "" {
				Lacks(t, narrow, "Not applied")
			} else {
				Contains(t, narrow, "as given: "+r.ignored+".")
			}
			rig.OK("web_search", Args{"query": "q", "count": 99, "date_before": "2026-03-31", "domain_filter": "-b.example"}, "Text A")

			f.handle(served, func(w http.ResponseWriter, _ *http.Request, e endpoint) { fmt.Fprint(w, e.empty) })
			if empty := rig.OK("web_search", query).Text(); !strings.HasPrefix(empty, "0 results") && !strings.Contains(empty, "Nothing found") {
				t.Fatal(empty)
			}
			for _, malformed := range []string{"", "{}", "null", `{"results":[`, `{"results":7}`, "<h1>Sign in to the Wi-Fi</h1>"} {
				f.reply(served, http.StatusOK, malformed)
				rig.Fails("web_search", query, r.id+": ")
			}
			f.reply(served, http.StatusTooManyRequests, `{"error":"slow down"}`, "Retry-After", "600")
			rig.Fails("web_search", query, "HTTP 429: slow down", "asked again in")
			if r.keyVar != "" {
				Lacks(t, open("wrong-key-0123456789").Fails("web_search", query, "wrong key").Text(), "wrong-key-0123456789")
			}
		})
	}
}

func TestFailuresInsideASuccess(t *testing.T) {
	for _, c := range []struct{ id, entry, body, want string }{
		{"minimax", "minimax", `{"organic":[],"base_resp":{"status_code":1004,"status_msg":"login fail"}}`, "login fail (a key works in one region"},
		{"gemini", "google", `{"promptFeedback":{"blockReason":"SAFETY"}}`, "SAFETY"},
		{"gemini", "google", `{"candidates":[{"content":{"parts":[{"text":"I recall"}]}}]}`, "without searching"},
		{"grok", "xai", `{"output":[` + silent + `]}`, "without searching"},
		{"grok", "xai", `{"status":"failed","error":{"message":"overloaded"}}`, "overloaded"},
		{"kimi", "moonshot", `{"choices":[{"message":{"content":"I recall"}}]}`, "without searching"},
		{"firecrawl", "firecrawl", `{"success":false,"error":"no credit"}`, "no credit"},
		{"searxng", "searxng", `{"results":[],"unresponsive_engines":[["google","CAPTCHA"]]}`, "CAPTCHA"},
	} {
		f := newFake(t)
		f.reply(c.entry, http.StatusOK, c.body)
		f.open(t, "provider: '"+c.id+"'", map[string]string{c.entry: "apiKey: '" + goodKey + "'"}).Fails("web_search", Args{"query": "q"}, c.want)
	}
}

func TestValuesThatAProviderLacksAreReported(t *testing.T) {
	f := newFake(t)
	f.open(t, "", nil, "BRAVE_API_KEY="+goodKey).OK("web_search", Args{"query": "q", "country": "IS", "language": "sw", "ui_lang": "en-us"}, "as given: country, language.")
	Contains(t, f.heard(), "ui_lang=en-US")
	f.open(t, "", nil, "KIMI_API_KEY="+goodKey).OK("web_search", Args{"query": "q", "domain_filter": "-a.example"}, "as given: domain_filter.")
	f.open(t, "", nil).OK("web_search", Args{"query": "q", "country": "DE", "language": "fr"}, "as given: language.")
	f.handle("xai", func(w http.ResponseWriter, _ *http.Request, e endpoint) {
		if strings.Contains(f.heard(), "user_location") {
			http.Error(w, `{"error":"Argument not supported: user_location"}`, http.StatusBadRequest)
			return
		}
		fmt.Fprint(w, e.full)
	})
	f.open(t, "", nil, "XAI_API_KEY="+goodKey).OK("web_search", Args{"query": "q", "country": "DE"}, "as given: country.", "Text A")
}

func TestDuckDuckGo(t *testing.T) {
	f := newFake(t)
	rig := f.open(t, "", nil)
	found := rig.OK("web_search", Args{"query": "css !important"}, "2 results", "https://bare.example/\n2. Title A\nhttps://a.example/?x=%20\nText A")
	Lacks(t, found.Text(), "Buy")
	Contains(t, f.heard(), `q=css "!important"`)

	f.reply("duckduckgo", http.StatusAccepted, `<form id="challenge-form" action="//duckduckgo.com/anomaly.js"><div class="anomaly-modal__title"></div></form>`)
	rig.Fails("web_search", Args{"query": "blocked"}, "bot challenge")
	f.reply("duckduckgo", http.StatusFound, "", "Location", "https://other-engine.example/?q=blocked")
	rig.Fails("web_search", Args{"query": "blocked"}, "HTTP 302")
	Lacks(t, f.heard(), "other-engine")
	f.handle("duckduckgo", nil)
	Lacks(t, rig.OK("web_search", Args{"query": "blocked"}, "Text A").Text(), "cached")
}
