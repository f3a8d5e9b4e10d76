package browser_test

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"regexp"
	"strings"
	"sync"
	"testing"

	. "github.com/chela/chela/internal/apptest"
)

func TestMain(m *testing.M) { Main(m) }

// site serves pages as 127.0.0.1, and as localhost for another origin. It is also
// the proxy for everything else, which it refuses, so nothing leaves the machine.
type site struct {
	*Rig
	url, other string
	mux        *http.ServeMux

	mu      sync.Mutex
	proxied []string
}

const allowLoopback = `{browser: {ssrfPolicy: {allowedHostnames: ["127.0.0.1", "localhost"]}}}`

func newSite(t testing.TB, config string, pages map[string]string) *site {
	Need(t, "chromium")
	s := &site{mux: http.NewServeMux()}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method != http.MethodConnect && !r.URL.IsAbs() {
			s.mux.ServeHTTP(w, r)
			return
		}
		s.mu.Lock()
		defer s.mu.Unlock()
		s.proxied = append(s.proxied, r.Host+r.URL.Path)
		http.Error(w, "no way out", http.StatusBadGateway)
	}))
	t.Cleanup(server.Close)
	s.url, s.other = server.URL, strings.Replace(server.URL, "127.0.0.1", "localhost", 1)
	for path, body := range pages {
		s.mux.HandleFunc(path, func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Type", "text/html; charset=utf-8")
			_, _ = io.WriteString(w, "<!doctype html>"+strings.ReplaceAll(body, "OTHER", s.other))
		})
	}
	s.Rig = NewDirs(t, config).Open(s.env()...)
	t.Cleanup(func() {
		if log, _ := os.ReadFile(s.Home + "/browser/main/chela/scratch/log"); t.Failed() {
			t.Logf("the browser said:\n%s", log)
		}
	})
	return s
}

func (s *site) env() []string { return []string{"HTTP_PROXY=" + s.url, "HTTPS_PROXY=" + s.url} }

func (s *site) do(action string, args Args, wants ...string) string {
	s.TB.Helper()
	args["action"] = action
	return s.OK("browser", args, wants...).Text()
}

func (s *site) open(path string, wants ...string) string {
	s.TB.Helper()
	return s.do("navigate", Args{"url": s.url + path}, wants...)
}

func (s *site) click(ref string, wants ...string) string {
	s.TB.Helper()
	return s.do("act", Args{"kind": "click", "ref": ref}, wants...)
}

// ref finds the ref of the control with that name.
func (s *site) ref(snapshot, name string) string {
	s.TB.Helper()
	found := regexp.MustCompile(fmt.Sprintf(`%q \[ref=(e\d+)\]`, regexp.QuoteMeta(name))).FindStringSubmatch(snapshot)
	if found == nil {
		s.TB.Fatalf("no control %q in:\n%s", name, snapshot)
	}
	return found[1]
}
