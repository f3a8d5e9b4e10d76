package fetch_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"slices"
	"strings"
	"sync"
	"testing"

	. "github.com/chela/chela/internal/apptest"
	"github.com/chela/chela/internal/config"
	"github.com/chela/chela/internal/netguard"
	"github.com/chela/chela/internal/tools/web/fetch"
	"github.com/chela/chela/provider"
)

// internet is a fake of it: names resolve by their first label, and connections go to the test's own servers.
type internet struct {
	t        *testing.T
	settings config.WebFetch
	guard    netguard.Guard
	provider provider.Fetch

	mu      sync.Mutex
	dialled []string
}

func newInternet(t *testing.T, handler http.HandlerFunc) *internet {
	plain, secure := httptest.NewServer(handler), httptest.NewUnstartedServer(handler)
	secure.Config.ErrorLog = log.New(io.Discard, "", 0)
	secure.StartTLS()
	t.Cleanup(plain.Close)
	t.Cleanup(secure.Close)
	n := &internet{t: t}
	n.guard.Lookup = func(_ context.Context, host string) ([]netip.Addr, error) {
		switch label, _, _ := strings.Cut(host, "."); label {
		case "unknown":
			return nil, &net.DNSError{Err: "no such host", Name: host, IsNotFound: true}
		case "inner":
			return []netip.Addr{netip.MustParseAddr("10.0.0.1")}, nil
		}
		return []netip.Addr{netip.MustParseAddr("93.184.216.34")}, nil
	}
	n.guard.Dial = func(ctx context.Context, network, address string) (net.Conn, error) {
		n.mu.Lock()
		defer n.mu.Unlock()
		n.dialled = append(n.dialled, address)
		_, port, _ := net.SplitHostPort(address)
		server := map[string]*httptest.Server{"80": plain, "443": secure}[port]
		if server == nil {
			return nil, &net.OpError{Op: "dial", Err: errors.New("connection refused")}
		}
		return new(net.Dialer).DialContext(ctx, network, server.Listener.Addr().String())
	}
	return n
}

// get returns the text of a call's result or error.
func (n *internet) get(url string) string {
	fetcher := fetch.New(n.settings, &n.guard, nil, func() (provider.Fetch, bool) { return n.provider, n.provider.Fetch != nil })
	defer fetcher.Close()
	plan, err := fetcher.Tool().Plan(n.t.Context(), json.RawMessage(fmt.Sprintf(`{"url": %q}`, url)))
	Check(n.t, err)
	result, err := plan.Run(n.t.Context())
	if err != nil {
		return err.Error()
	}
	return result.Text()
}

func TestEachStageFailsInItsOwnWords(t *testing.T) {
	n := newInternet(t, serve(200, "text/plain", "hi"))
	Contains(t, n.get("http://unknown.example/"), "DNS lookup failed for unknown.example")
	Contains(t, n.get("https://news.example/"), "TLS failed", "certificate")
	Contains(t, n.get("http://news.example:81/"), "Cannot connect to news.example:81: connection refused")
	n.guard.Getenv = func(name string) string {
		return map[string]string{"ALL_PROXY": "http://me:hunter2@proxy.example:3128"}[name]
	}
	got := n.get("https://news.example/")
	Contains(t, got, "The proxy failed")
	Lacks(t, got, "hunter2")
}

// redirector follows the orders in its query, and otherwise tells what credentials it got.
func redirector(w http.ResponseWriter, r *http.Request) {
	switch query := r.URL.Query(); {
	case query.Has("to"):
		http.SetCookie(w, &http.Cookie{Name: "seen", Value: "yes"})
		w.Header().Set("Location", query.Get("to"))
		w.WriteHeader(http.StatusFound)
	case query.Has("refresh"):
		fmt.Fprintf(w, `<html><meta http-equiv=refresh content="0; URL='%s'"><script></script>`, query.Get("refresh"))
	default:
		fmt.Fprintf(w, "got [%s|%s|%s]", r.Header.Get("X-Key"), r.Header.Get("Authorization"), r.Header.Get("Cookie"))
	}
}

func TestRedirects(t *testing.T) {
	n := newInternet(t, redirector)
	n.settings.Headers = map[string]config.Secret{"X-Key": "k"}
	got := n.get("http://me:pw@news.example/?to=http://news.example/next")
	Contains(t, got, "got [k|Basic bWU6cHc=|seen=yes]", "news.example/next")
	Lacks(t, got, ":pw")
	Contains(t, n.get("http://me:pw@news.example/?to=http://other.example/"), "got [||]")
	Contains(t, n.get("http://news.example/?refresh=/next"), "got [k||]")
	Contains(t, n.get("http://news.example/?to=/?to=/?to=/ok"), "got [")
	Contains(t, n.get("http://news.example/?to=/?to=/?to=/?to=/far"), "Stopped after 3 redirects", "/far")
	Contains(t, n.get("http://news.example/?to=file:///notes.txt"), "other than a valid http")
	for _, how := range []string{"to", "refresh"} {
		Contains(t, n.get("http://news.example/?"+how+"=http://inner.example/"), "on a private network, which is refused")
	}
	if slices.Contains(n.dialled, "10.0.0.1:80") {
		t.Fatal("the private address was dialled")
	}
}

func TestTheProviderGetsPublicURLsOnly(t *testing.T) {
	n := newInternet(t, func(w http.ResponseWriter, r *http.Request) {
		switch r.URL.Path {
		case "/shell":
			serve(200, "text/html", "<script src=app.js></script>")(w, r)
		case "/fine":
			serve(200, "text/html", "<nav>menu</nav>own reading")(w, r)
		case "/away":
			redirector(w, r)
		default:
			w.WriteHeader(http.StatusForbidden)
		}
	})
	var asked []string
	n.provider = provider.Fetch{ID: "reader", Fetch: func(_ context.Context, url string) (provider.Page, error) {
		if asked = append(asked, url); strings.HasSuffix(url, "/hard") {
			return provider.Page{}, errors.New("out of credit")
		}
		return provider.Page{Title: "Rendered", Markdown: "its reading"}, nil
	}}
	Contains(t, n.get("http://news.example/fine"), "own reading")
	Contains(t, n.get("http://inner.example/"), "refused")
	Contains(t, n.get("http://news.example/away?to=http://inner.example/"), "refused")
	Contains(t, n.get("http://unknown.example/"), "DNS")
	Contains(t, n.get("http://me:pw@news.example/"), "HTTP 403")
	n.guard.AllowPrivate = true
	Contains(t, n.get("http://inner.example/shell"), "shell")
	if len(asked) > 0 {
		t.Fatalf("the provider was told of %q", asked)
	}
	for _, url := range []string{"http://news.example/shell", "http://news.example/forbidden", "http://news.example:81/"} {
		Contains(t, n.get(url), "Title: Rendered", "its reading", "Read through reader")
	}
	Contains(t, n.get("http://news.example/hard"), "HTTP 403", "reader failed too: out of credit")

	n.settings.Readability = new(false)
	Contains(t, n.get("http://news.example/fine"), "its reading")
	Contains(t, n.get("http://inner.example/fine"), "menu", "own reading")
}
