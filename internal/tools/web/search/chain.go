package search

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/chela/chela/internal/rest"
	"github.com/chela/chela/internal/text"
	"github.com/chela/chela/provider"
)

const (
	// longestWait is the most that a call waits for a rate limit when nobody else could answer.
	longestWait = 5 * time.Second
	// longestPause is the most that a provider is left alone because it asked for that.
	longestPause = time.Hour
)

// engine is a provider as web_search uses it, built in or registered.
type engine struct {
	provider.Search
	identity any
	timeout  time.Duration
	// problem, if set, says why it cannot be asked.
	problem string
	// passages says that its snippets are meant to be long.
	passages bool
}

func (s *Service) builtIn(a account) engine {
	ask := func(ctx context.Context, q provider.Query) (provider.Found, error) { return a.search(ctx, a, q) }
	return engine{
		Search: provider.Search{ID: a.ID, Filters: a.filters, Search: ask}, identity: a.identity(),
		timeout: seconds(s.cfg.Tools.Web.Search.TimeoutSeconds, cmp.Or(a.timeout, 30)), problem: a.lacks(), passages: a.Mode == "llm-context",
	}
}

// chain lists whom a query may go to, in order. DuckDuckGo is there only by name, or alone.
func (s *Service) chain() (chain []engine) {
	settings := s.cfg.Tools.Web.Search
	for _, added := range s.registered.searchers() {
		chain = append(chain, engine{Search: added, identity: added.ID, timeout: seconds(settings.TimeoutSeconds, 30)})
	}
	if pinned := normalID(settings.Provider); !isAuto(pinned) {
		return s.named(append([]string{pinned}, settings.Fallbacks...), chain)
	}
	for _, v := range Vendors() {
		if a := s.account(v); a.setUp() {
			chain = append(chain, s.builtIn(a))
		}
	}
	if chain == nil {
		return []engine{s.builtIn(s.account(duckDuckGo()))}
	}
	for _, last := range s.named(settings.Fallbacks, chain) {
		if !slices.ContainsFunc(chain, func(e engine) bool { return e.ID == last.ID }) {
			chain = append(chain, last)
		}
	}
	return chain
}

// named finds each id once, among known engines and then the vendors.
func (s *Service) named(ids []string, known []engine) (chain []engine) {
	for _, id := range ids {
		id = normalID(id)
		hasID := func(e engine) bool { return strings.EqualFold(e.ID, id) }
		if slices.ContainsFunc(chain, hasID) {
			continue
		}
		if i := slices.IndexFunc(known, hasID); i >= 0 {
			chain = append(chain, known[i])
		} else if v, ok := VendorNamed(id); ok {
			chain = append(chain, s.builtIn(s.account(v)))
		} else {
			chain = append(chain, engine{Search: provider.Search{ID: id}, problem: "there is no such provider; those built in are " + VendorIDs()})
		}
	}
	return chain
}

func normalID(id string) string { return strings.ToLower(strings.TrimSpace(id)) }

// VendorIDs lists the built-in providers for a message.
func VendorIDs() string {
	var ids []string
	for _, v := range Vendors() {
		ids = append(ids, v.ID)
	}
	return strings.Join(ids, ", ")
}

// failure is why one provider gave no answer.
type failure struct {
	Provider string `json:"provider"`
	Reason   string `json:"reason"`
}

// outcome is an answer, and how it came about.
type outcome struct {
	provider.Found
	by     string
	cached bool
	failed []failure
}

// run asks the engines in turn until one answers.
func (s *Service) run(ctx context.Context, chain []engine, q provider.Query) (out outcome, err error) {
	for i, e := range chain {
		out.by = e.ID
		if e.problem != "" {
			out.failed = append(out.failed, failure{e.ID, e.problem})
			continue
		}
		out.Found, out.cached, err = remember(s.cache, s.cfg.Tools.Web.Search.CacheTTLMinutes, []any{e.identity, q}, func() (provider.Found, error) {
			return politely(ctx, s.cache, e.identity, i == len(chain)-1, func() (provider.Found, error) { return e.ask(ctx, q) })
		})
		if err == nil || ctx.Err() != nil {
			return out, cmp.Or(ctx.Err(), err)
		}
		out.failed = append(out.failed, failure{e.ID, text.Shorten(err.Error(), 600)})
	}
	return out, outsideError("No search provider answered.", describeFailures(out.failed))
}

// ask puts a query to the engine and tidies what comes back.
func (e engine) ask(ctx context.Context, q provider.Query) (provider.Found, error) {
	found, err := within(ctx, e.timeout, func(ctx context.Context) (provider.Found, error) { return e.Search.Search(ctx, q) })
	if err != nil {
		return provider.Found{}, err
	}
	found.Ignored = slices.DeleteFunc(filtersOf(q), func(f provider.Filter) bool {
		return slices.Contains(e.Filters, f) && !slices.Contains(found.Ignored, f)
	})
	room := maxSnippet
	if e.passages || q.MaxTokens > 0 || q.MaxTokensPerPage > 0 {
		room = maxAllText / q.Count
	}
	return tidy(found, q.Count, room), nil
}

// within runs a request under a time limit, and says so plainly if that ran out.
func within[T any](ctx context.Context, limit time.Duration, ask func(context.Context) (T, error)) (T, error) {
	limited, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	value, err := ask(limited)
	if err != nil && limited.Err() != nil && ctx.Err() == nil {
		err = fmt.Errorf("no answer within %v", limit)
	}
	return value, err
}

// politely honours Retry-After: a service that asked for a pause is not asked again before it
// is over. With mayWait a short pause is sat out, and the request is tried once more.
func politely[T any](ctx context.Context, c cache, identity any, mayWait bool, ask func() (T, error)) (value T, err error) {
	key := []any{"pause", identity}
	var until time.Time
	c.get(key, &until)
	for range 2 {
		if wait := time.Until(until); wait > 0 && (!mayWait || wait > longestWait) {
			return value, fmt.Errorf("%w; it may be asked again in %v", cmp.Or(err, errPaused), (wait + time.Second - 1).Truncate(time.Second))
		}
		select {
		case <-time.After(time.Until(until)):
		case <-ctx.Done():
			return value, ctx.Err()
		}
		value, err = ask()
		status, ok := errors.AsType[*rest.StatusError](err)
		if !ok || status.RetryAfter <= 0 {
			break
		}
		pause := min(status.RetryAfter, longestPause)
		until = time.Now().Add(pause)
		c.put(key, until, pause)
	}
	return value, err
}

var errPaused = errors.New("it asked for a pause")

// call makes one request of a tool that has a single vendor, and words a failure for the model.
func call[T any](ctx context.Context, s *Service, a account, limit time.Duration, ask func(context.Context) (T, error)) (T, error) {
	value, err := politely(ctx, s.cache, a.identity(), true, func() (T, error) { return within(ctx, limit, ask) })
	if err != nil {
		return value, cmp.Or(ctx.Err(), outsideError("The request to "+a.Entry+" failed.", text.Shorten(err.Error(), 600)))
	}
	return value, nil
}
