package search_test

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	. "github.com/chela/chela/internal/apptest"
	"github.com/chela/chela/internal/tools/web/search"
)

const goodKey = "good-key-0123456789"

// endpoint is what a real service accepts at one path, and how it answers.
type endpoint struct {
	// keyHeader carries the key, and badKey is the status for a wrong one. Without a header it needs none.
	keyHeader string
	badKey    int
	get       bool
	// fields holds, for each field that it knows, a pattern for the value as JSON or as it stands in the query.
	// The first is required.
	fields      []string
	full, empty string
}

const (
	words   = `".+"`
	date    = `"\d{4}-\d\d-\d\d"`
	instant = `"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\dZ"`
	usDate  = `"\d\d?/\d\d?/\d{4}"`
	spans   = `"(day|week|month|year)"`
	upTo20  = `[1-9]|1\d|20`
	names   = `\["[^"]+"(,"[^"]+"){0,19}\]`
	names5  = `\["[^"]+"(,"[^"]+"){0,4}\]`
	boolean = `true|false`
	hit     = `{"title":"Title A","url":"https://a.example/","snippet":"Text A","content":"Text A","description":"Text A","date":null}`

	answer = `{"type":"message","content":[{"type":"output_text","text":"Text A","annotations":[{"type":"url_citation","url":"https://a.example/","title":"1"}]}]}`
	silent = `{"type":"message","content":[{"type":"output_text","text":"Nothing found"}]}`
)

func endpoints() map[string]endpoint {
	brave := []string{
		"q", `.{1,400}`, "count", upTo20, "freshness", `p[dwmy]|\d{4}-\d\d-\d\dto\d{4}-\d\d-\d\d`, "country", `DE|US|JP|GB`,
		"search_lang", `de|en|jp|zh-hans|pt-br`,
	}
	kimi := []string{"text_query", words, "limit", upTo20}
	ollama := []string{"query", words, "max_results", `[1-9]|10`}
	return map[string]endpoint{
		"/brave/res/v1/web/search": {"X-Subscription-Token", 422, true, slices.Concat(brave, []string{"ui_lang", `[a-z]{2}-[A-Z]{2}`, "text_decorations", boolean}),
			`{"type":"search","web":{"results":[` + hit + `]}}`, `{"type":"search"}`},
		"/brave/res/v1/llm/context": {"X-Subscription-Token", 422, true, brave,
			`{"grounding":{"generic":[{"title":"Title A","url":"https://a.example/","snippets":["Text A","Text B"]}]}}`, `{"grounding":{"generic":[]}}`},
		"/minimax/v1/coding_plan/search": {"Authorization", 401, false, []string{"q", words},
			`{"organic":[{"title":"Title A","link":"https://a.example/","snippet":"Text A","date":""}],"base_resp":{"status_code":0}}`,
			`{"organic":[],"base_resp":{"status_code":0}}`},
		"/google/models/gemini-3.6-flash:generateContent": {"x-goog-api-key", 400, false, []string{
			"contents", `\[{"parts":\[{"text":".+"}\]}\]`,
			"tools", `\[{"googleSearch":{("timeRangeFilter":{"endTime":` + instant + `,"startTime":` + instant + `})?}}\]`,
		}, `{"candidates":[{"content":{"parts":[{"text":"Hmm","thought":true},{"text":"Text A"}]},"finishReason":"STOP",
			"groundingMetadata":{"groundingChunks":[{"web":{"uri":"SELF/google/redirect","title":"a.example"}}]}}]}`,
			`{"candidates":[{"content":{"parts":[{"text":"Nothing found"}]},"groundingMetadata":{"webSearchQueries":["q"]}}]}`},
		"/xai/responses": {"Authorization", 400, false, []string{
			"input", `\[{"content":".+","role":"user"}\]`, "model", `"grok-4\.[37]"`, "store", boolean, "max_turns", upTo20, "include", `\["no_inline_citations"\]`,
			"tools", `\[{("filters":{"(allowed|excluded)_domains":` + names5 + `},)?"type":"web_search"(,"user_location":{"country":"[A-Z]{2}","type":"approximate"})?}\]|` +
				`\[{"type":"code_interpreter"}\]|\[{("(allowed|excluded)_x_handles":\["\w+"(,"\w+")*\],|"enable_(image|video)_understanding":true,|"(from|to)_date":` + date + `,)*"type":"x_search"}\]`,
		}, `{"status":"completed","error":null,"output":[{"type":"web_search_call"},` + answer + `]}`, `{"output":[{"type":"web_search_call"},` + silent + `]}`},
		"/moonshot/tools/search": {"Authorization", 401, false, kimi, `{"search_results":[` + hit + `]}`, `{"search_results":[]}`},
		"/moonshot/tools/search_pro": {"Authorization", 401, false, slices.Concat(kimi, []string{"sites", names5, "time_window", `{"end":` + date + `,"start":` + date + `}`}),
			`{"search_results":[{"title":"Title A","url":"https://a.example/","chunks":[{"text":"Text A","score":1}]}]}`, `{"search_results":[]}`},
		"/perplexity/search": {"Authorization", 401, false, []string{
			"query", words, "max_results", upTo20, "search_recency_filter", spans, "search_after_date_filter", usDate, "search_before_date_filter", usDate,
			"country", `"[A-Z]{2}"`, "search_language_filter", `\["[a-z]{2}"\]`, "search_domain_filter", names, "max_tokens", `\d+`, "max_tokens_per_page", `\d+`,
		}, `{"results":[` + hit + `]}`, `{"results":[]}`},
		"/perplexity/v1/responses": {"Authorization", 401, false, []string{"input", words, "model", `"perplexity/sonar"`, "tools", `\[{("filters":{.+},)?"type":"web_search"}\]`},
			`{"output":[{"type":"search_results","results":[` + hit + `]},` + answer + `]}`, `{"output":[{"type":"search_results","results":[]},` + silent + `]}`},
		"/openrouter/chat/completions": {"Authorization", 401, false, []string{"messages", `\[{"content":".+","role":"user"}\]`, "model", `"perplexity/.+"`, "search_recency_filter", spans},
			`{"choices":[{"message":{"content":"Text A","annotations":[{"type":"url_citation","url_citation":{"url":"https://a.example/"}}]}}]}`,
			`{"citations":["https://b.example/"],"choices":[{"message":{"content":"Nothing found"}}]}`},
		"/firecrawl/v2/search": {"Authorization", 401, false, []string{
			"query", words, "limit", `[1-9]\d?|100`, "country", `"[A-Z]{2}"`, "tbs", `"(qdr:[dwmy]|cdr:1,cd_min:\d\d/\d\d/\d{4},cd_max:\d\d/\d\d/\d{4})"`,
			"includeDomains", names, "excludeDomains", names, "sources", names, "categories", names, "location", words, "scrapeOptions", `{"formats":\["markdown"\]}`,
		}, `{"success":true,"data":{"web":[` + hit + `]}}`, `{"success":true,"data":{}}`},
		"/firecrawl/v2/scrape": {"Authorization", 401, false, []string{
			"url", `"http.+"`, "formats", `\["markdown"\]`, "onlyMainContent", boolean, "timeout", `\d{4,}`, "maxAge", `\d+`,
			"proxy", `"(basic|stealth|enhanced|auto)"`, "storeInCache", boolean,
		}, `{"success":true,"data":{"markdown":"# Head\n\n**Text A** 汉😀 [end](https://b.example/)","metadata":{"title":"Title A","statusCode":200}}}`, `{"success":true,"data":{}}`},
		"/exa/search": {"x-api-key", 401, false, []string{
			"query", words, "numResults", `[1-9]\d?|100`, "type", `"auto"`, "contents", `{"highlights":true}`, "userLocation", `"[A-Z]{2}"`,
			"startPublishedDate", instant, "endPublishedDate", instant, "includeDomains", names, "excludeDomains", names,
		}, `{"results":[{"title":null,"url":"https://a.example/","highlights":["Text A"]}]}`, `{"results":[]}`},
		"/tavily/search": {"Authorization", 401, false, []string{
			"query", words, "max_results", upTo20, "time_range", spans, "start_date", date, "end_date", date, "country", `"[a-z ]{4,}"`,
			"language", `"[a-z]{2}"`, "include_domains", names, "exclude_domains", names,
		}, `{"answer":null,"results":[` + hit + `]}`, `{"results":[]}`},
		"/tavily/extract": {"Authorization", 401, false, []string{
			"urls", names, "query", words, "extract_depth", `"(basic|advanced)"`, "format", `"(markdown|text)"`, "chunks_per_source", `[1-5]`, "include_images", boolean,
		}, `{"results":[{"url":"https://a.example/","raw_content":"Text A"}],"failed_results":[{"url":"https://b.example/","error":"gone"}]}`,
			`{"results":[],"failed_results":[{"url":"https://a.example/","error":"gone"}]}`},
		"/ollama/api/web_search":              {"Authorization", 401, false, ollama, `{"results":[` + hit + `]}`, `{"results":[]}`},
		"/daemon/api/experimental/web_search": {"", 0, false, ollama, `{"results":[` + hit + `]}`, `{"results":[]}`},
		"/searxng/search": {"", 0, true, []string{"q", `.+`, "format", `json`, "language", `[a-z]{2}(-[A-Z]{2})?`, "time_range", `day|week|month|year`, "categories", `.+`},
			`{"results":[` + hit + `],"unresponsive_engines":[["google","CAPTCHA"]]}`, `{"results":[],"unresponsive_engines":[]}`},
		"/duckduckgo/html/": {"", 0, true, []string{"q", `.{1,499}`, "kl", `[a-z]{2}-[a-z]{2,3}`, "df", `[dwmy]`, "kp", `1|-1|-2`}, `<div id="links">
			<div class="result result--ad"><a class="result__a" href="https://ad.example/">Buy</a><a class="result__snippet">Buy now</a></div>
			<div class="result web-result"><h2><a class="result__a" href="https://bare.example/">challenge-form anomaly-modal</a></h2></div>
			<div class="result web-result"><h2><a class="result__a" href="//duckduckgo.com/l/?uddg=https%3A%2F%2Fa.example%2F%3Fx%3D%2520&amp;rut=ab">Title A</a></h2>
			<a class="result__snippet">Text <b>A</b></a></div></div>`, `<input value="anomaly-modal"><div id="links"><div class="no-results">No results.</div></div>`},
	}
}

// fake stands for every vendor, each under the path of its entry. It is also the proxy, and lets nothing out.
type fake struct {
	*httptest.Server
	mu sync.Mutex
	// requests holds "path field=value field=value", and for the proxy "CONNECT host:port".
	requests []string
	// instead answers an entry's valid requests in place of the usual reply.
	instead map[string]func(http.ResponseWriter, *http.Request, endpoint)
}

func newFake(t *testing.T) *fake {
	f := &fake{instead: map[string]func(http.ResponseWriter, *http.Request, endpoint){}}
	f.Server = httptest.NewServer(f)
	t.Cleanup(f.Close)
	return f
}

func (f *fake) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	given := fieldsOf(r)
	record := cmp.Or(r.URL.Path, r.Method+" "+r.Host)
	for _, name := range slices.Sorted(maps.Keys(given)) {
		record += " " + name + "=" + given[name]
	}
	entry, _, _ := strings.Cut(strings.TrimPrefix(r.URL.Path, "/"), "/")
	f.mu.Lock()
	f.requests = append(f.requests, record)
	instead := f.instead[entry]
	f.mu.Unlock()
	e, known := endpoints()[r.URL.Path]
	key := strings.TrimPrefix(r.Header.Get(e.keyHeader), "Bearer ")
	switch problem := e.reject(given); {
	case r.URL.Path == "/google/redirect":
		http.Redirect(w, r, "https://a.example/", http.StatusFound)
	case !known || e.get != (r.Method == http.MethodGet):
		http.NotFound(w, r)
	case e.keyHeader != "" && key != goodKey, e.keyHeader == "" && r.Header.Get("Authorization") != "":
		http.Error(w, `{"error":{"message":"wrong key `+key+`"}}`, cmp.Or(e.badKey, http.StatusBadRequest))
	case problem != "":
		http.Error(w, problem, http.StatusBadRequest)
	case instead != nil:
		instead(w, r, e)
	default:
		fmt.Fprint(w, strings.ReplaceAll(e.full, "SELF", f.URL))
	}
}

func fieldsOf(r *http.Request) map[string]string {
	given := map[string]string{}
	for name := range r.URL.Query() {
		given[name] = r.URL.Query().Get(name)
	}
	var body map[string]any
	if r.Header.Get("Content-Type") == "application/json" && json.NewDecoder(r.Body).Decode(&body) == nil {
		for name, value := range body {
			encoded, _ := json.Marshal(value)
			given[name] = string(encoded)
		}
	}
	return given
}

func (e endpoint) reject(given map[string]string) string {
	if len(e.fields) > 0 && given[e.fields[0]] == "" {
		return e.fields[0] + " is required"
	}
	for name, value := range given {
		if i := slices.Index(e.fields, name); i < 0 || !regexp.MustCompile("^(?:"+e.fields[i+1]+")$").MatchString(value) {
			return "bad field " + name + "=" + value
		}
	}
	return ""
}

func (f *fake) handle(entry string, handler func(http.ResponseWriter, *http.Request, endpoint)) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.instead[entry] = handler
}

// reply makes an entry answer with a status, a body, and headers as name and value in turn.
func (f *fake) reply(entry string, status int, body string, header ...string) {
	f.handle(entry, func(w http.ResponseWriter, _ *http.Request, _ endpoint) {
		for pair := range slices.Chunk(header, 2) {
			w.Header().Set(pair[0], pair[1])
		}
		w.WriteHeader(status)
		fmt.Fprint(w, body)
	})
}

// heard returns the requests since the last time, one a line.
func (f *fake) heard() string {
	f.mu.Lock()
	defer f.mu.Unlock()
	defer func() { f.requests = nil }()
	return strings.Join(f.requests, "\n")
}

// open starts chela with settings for tools.web.search, and every address pointing at the fake. Those that an
// address alone would set up get one only if named in extra, which holds more of an entry's webSearch settings.
func (f *fake) open(t *testing.T, settings string, extra map[string]string, env ...string) *Rig {
	return New(t, f.config(settings, extra), append(env, "HTTPS_PROXY="+f.URL)...)
}

func (f *fake) config(settings string, extra map[string]string) string {
	entries := ""
	for _, v := range search.Vendors() {
		more, named := extra[v.Entry]
		if !strings.Contains(more, "baseUrl") && (named || !v.SelfHosted) {
			more = "baseUrl: 'SELF/" + v.Entry + "', " + more
		}
		entries += v.Entry + ": {config: {webSearch: {" + strings.ReplaceAll(more, "SELF", f.URL) + "}}},"
	}
	return "{tools: {web: {search: {" + settings + "}}}, plugins: {entries: {" + entries + "}}}"
}
