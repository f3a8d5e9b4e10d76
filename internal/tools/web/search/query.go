package search

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/chela/chela/provider"
	"github.com/chela/chela/tool"
)

const (
	maxCount   = 10
	maxQuery   = 4000
	maxDomains = 20
)

type searchArgs struct {
	Query      string   `json:"query" alias:"q"`
	Count      int      `json:"count,omitempty" jsonschema:"1-10"`
	Freshness  string   `json:"freshness,omitempty" jsonschema:"day, week, month or year"`
	After      string   `json:"date_after,omitempty" jsonschema:"YYYY-MM-DD"`
	Before     string   `json:"date_before,omitempty" jsonschema:"YYYY-MM-DD"`
	Country    string   `json:"country,omitempty" jsonschema:"2-letter code"`
	Language   string   `json:"language,omitempty" jsonschema:"2-letter code"`
	Domains    []string `json:"domain_filter,omitempty" jsonschema:"only these domains; or, each after a -, all others"`
	SearchLang string   `json:"search_lang,omitempty" jsonschema:"as language, which it overrides" arg:"hidden"`
	UILang     string   `json:"ui_lang,omitempty" jsonschema:"Brave: a locale such as en-US" arg:"hidden"`
	MaxTokens  int      `json:"max_tokens,omitempty" jsonschema:"Perplexity: size of all snippets" arg:"hidden"`
	PerPage    int      `json:"max_tokens_per_page,omitempty" jsonschema:"Perplexity: size of each snippet" arg:"hidden"`
}

// query checks the arguments and brings them into the one form that providers get.
func (a searchArgs) query(usualCount int) (q provider.Query, err error) {
	q = provider.Query{
		Count: min(max(cmp.Or(a.Count, usualCount, 5), 1), maxCount), After: a.After, Before: a.Before,
		Country: strings.ToUpper(a.Country), Language: strings.ReplaceAll(strings.ToLower(cmp.Or(a.SearchLang, a.Language)), "_", "-"),
		UILanguage: a.UILang, MaxTokens: min(max(a.MaxTokens, 0), 1e6), MaxTokensPerPage: max(a.PerPage, 0),
	}
	if q.Text, err = checkQuery(a.Query); err != nil {
		return q, err
	}
	if err := setFreshness(&q, strings.ToLower(a.Freshness)); err != nil {
		return q, err
	}
	if err := checkDates("date_after", q.After, "date_before", q.Before); err != nil {
		return q, err
	}
	switch q.Country {
	case "ALL":
		q.Country = ""
	case "UK":
		q.Country = "GB"
	}
	if q.Country != "" && !isCode(q.Country) {
		return q, tool.Errorf(tool.Invalid, "country must be a 2-letter code such as DE, not %.40q", a.Country)
	}
	if q.Language != "" && !isCode(baseLanguage(q.Language)) {
		return q, tool.Errorf(tool.Invalid, "language must be a 2-letter code such as de, not %.40q", q.Language)
	}
	if q.UILanguage != "" {
		language, region, _ := strings.Cut(q.UILanguage, "-")
		if !isCode(language) || !isCode(region) {
			return q, tool.Errorf(tool.Invalid, "ui_lang must be a locale such as en-US, not %.40q", q.UILanguage)
		}
		q.UILanguage = strings.ToLower(language) + "-" + strings.ToUpper(region)
	}
	return q, setDomains(&q, a.Domains)
}

func checkQuery(query string) (string, error) {
	if query = strings.TrimSpace(query); query == "" {
		return "", tool.Errorf(tool.Invalid, "the query is empty")
	}
	if len(query) > maxQuery {
		return "", tool.Errorf(tool.TooLarge, "the query is over the limit of %d bytes", maxQuery)
	}
	return query, nil
}

func setFreshness(q *provider.Query, freshness string) error {
	if freshness == "" {
		return nil
	}
	if q.After != "" || q.Before != "" {
		return tool.Errorf(tool.Invalid, "give freshness or dates, not both")
	}
	for _, period := range []string{"day", "week", "month", "year"} {
		if freshness == period || freshness == "p"+period[:1] {
			q.Freshness = period
			return nil
		}
	}
	var isRange bool
	if q.After, q.Before, isRange = strings.Cut(freshness, "to"); !isRange || day(q.After).IsZero() || day(q.Before).IsZero() {
		return tool.Errorf(tool.Invalid, "freshness must be day, week, month or year, not %.40q", freshness)
	}
	return nil
}

func checkDates(firstName, first, lastName, last string) error {
	for _, date := range [][2]string{{firstName, first}, {lastName, last}} {
		if date[1] != "" && day(date[1]).IsZero() {
			return tool.Errorf(tool.Invalid, "%s must be a date as YYYY-MM-DD, not %.40q", date[0], date[1])
		}
	}
	if last != "" && first > last {
		return tool.Errorf(tool.Invalid, "%s is later than %s", firstName, lastName)
	}
	return nil
}

func setDomains(q *provider.Query, entries []string) error {
	if len(entries) > maxDomains {
		return tool.Errorf(tool.TooLarge, "at most %d domains can be given", maxDomains)
	}
	for _, entry := range entries {
		domain, excluded := strings.CutPrefix(strings.ToLower(strings.TrimSpace(entry)), "-")
		domain = strings.TrimSuffix(strings.TrimPrefix(strings.TrimPrefix(domain, "https://"), "http://"), "/")
		switch {
		case domain == "" || strings.ContainsAny(domain, " ,"):
			return tool.Errorf(tool.Invalid, "%.80q is not one domain", entry)
		case excluded:
			q.ExcludedDomains = append(q.ExcludedDomains, domain)
		default:
			q.Domains = append(q.Domains, domain)
		}
	}
	if q.Domains != nil && q.ExcludedDomains != nil {
		return tool.Errorf(tool.Invalid, "give domains to keep or domains to leave out, not both")
	}
	return nil
}

func isCode(s string) bool {
	return len(s) == 2 && strings.Trim(strings.ToLower(s), "abcdefghijklmnopqrstuvwxyz") == ""
}

// baseLanguage gives "pt" for "pt-br".
func baseLanguage(tag string) string {
	base, _, _ := strings.Cut(tag, "-")
	return base
}

// day returns the start of a date in UTC, or the zero time if it is none.
func day(date string) time.Time {
	start, _ := time.Parse(time.DateOnly, date)
	return start
}

// period turns a query's time filters into the span that they stand for, closing an open end.
// Vendors reject fractions of a second. The end is the last second that belongs to the span.
func period(q provider.Query) (start, end time.Time, set bool) {
	now := time.Now().UTC().Truncate(time.Second)
	start, end = time.Unix(0, 0).UTC(), now
	if days := map[string]int{"day": 1, "week": 7, "month": 31, "year": 365}[q.Freshness]; days > 0 {
		return now.AddDate(0, 0, -days), now, true
	}
	if q.After != "" {
		start = day(q.After)
	}
	if q.Before != "" {
		end = day(q.Before).Add(24*time.Hour - time.Second)
	} else if start.After(end) {
		end = start.Add(24*time.Hour - time.Second)
	}
	return start, end, q.After != "" || q.Before != ""
}

// filtersOf lists the filters that a query sets.
func filtersOf(q provider.Query) (set []provider.Filter) {
	for filter, given := range map[provider.Filter]bool{
		provider.Freshness: q.Freshness != "", provider.DateAfter: q.After != "", provider.DateBefore: q.Before != "",
		provider.Country: q.Country != "", provider.Language: q.Language != "", provider.UILanguage: q.UILanguage != "",
		provider.Domains:   len(q.Domains)+len(q.ExcludedDomains) > 0,
		provider.MaxTokens: q.MaxTokens > 0, provider.MaxTokensPerPage: q.MaxTokensPerPage > 0,
	} {
		if given {
			set = append(set, filter)
		}
	}
	slices.Sort(set)
	return set
}

// timeFilters returns the three filters of time, and more.
func timeFilters(more ...provider.Filter) []provider.Filter {
	return append(more, provider.Freshness, provider.DateAfter, provider.DateBefore)
}

// quoteCommands puts in quotes each word that starts with one of marks or ends with "!". A search
// engine takes such a word for a command, such as to send the query to another engine.
func quoteCommands(query, marks string) string {
	words := strings.Fields(query)
	for i, word := range words {
		if len(word) > 1 && !strings.Contains(word, `"`) && (strings.ContainsAny(word[:1], marks) || strings.HasSuffix(word, "!")) {
			words[i] = `"` + word + `"`
		}
	}
	return strings.Join(words, " ")
}
