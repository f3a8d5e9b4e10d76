package gateway

import (
	"bytes"
	"context"
	"errors"
	"math"
	"net/http"
	"net/netip"
	"net/url"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/segmentio/encoding/json"

	"github.com/chela/chela/internal/daemon"
	"github.com/chela/chela/internal/dispatch"
	"github.com/chela/chela/internal/mcpserver"
)

// maxBody bounds a request to /tools/invoke, /mcp or the console.
const maxBody = 2 << 20

func (g *gateway) handler() http.Handler {
	features := http.NewServeMux()
	g.app.Routes(features)

	mux := http.NewServeMux()
	mux.Handle("/", http.MaxBytesHandler(features, dispatch.MaxArgs))
	mux.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) {
		reply(w, http.StatusOK, map[string]any{"ok": true, "status": "live"})
	})
	g.consoleRoutes(mux)
	mux.Handle("/tools/invoke", only(http.MethodPost, g.loggedIn(http.HandlerFunc(g.invoke))))
	mux.Handle("/mcp", g.loggedIn(g.endsStreams(mcpserver.NewHTTP(remote{g.app}, func() any { return g.app.Dispatcher() }, maxBody))))

	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch {
		case !g.ownHost(r.Host):
			refuse(w, http.StatusForbidden, "forbidden", "this gateway is not reached under that host name; if it should be, set gateway.publicUrl")
		case !g.ownOrigin(r):
			refuse(w, http.StatusForbidden, "forbidden", "pages from that origin may not use this gateway; see gateway.controlUi.allowedOrigins")
		case strings.EqualFold(r.Header.Get("Upgrade"), "websocket"): // nodes dial the root, where a browser gets the console
			features.ServeHTTP(w, r)
		default:
			mux.ServeHTTP(w, r)
		}
	})
}

// ownHost keeps out a page whose own name has been made to resolve to this machine.
func (g *gateway) ownHost(hostPort string) bool {
	host := strings.ToLower(strings.TrimSuffix((&url.URL{Host: hostPort}).Hostname(), "."))
	if address, err := netip.ParseAddr(host); host == "localhost" || err == nil && (address.IsLoopback() || g.onNetwork) {
		return true
	}
	if g.onNetwork {
		if name, err := os.Hostname(); err == nil && strings.EqualFold(strings.TrimSuffix(name, ".local"), strings.TrimSuffix(host, ".local")) {
			return true
		}
	}
	return g.certificate.covers(host) || g.configured(func(origin *url.URL) bool { return strings.EqualFold(origin.Hostname(), host) })
}

// ownOrigin reports whether a request comes from no page at all, or from one of the gateway's.
func (g *gateway) ownOrigin(r *http.Request) bool {
	sent := r.Header.Get("Origin")
	if sent == "" {
		return true
	}
	page, err := url.Parse(sent)
	return err == nil && (strings.EqualFold(page.Host, r.Host) ||
		g.configured(func(origin *url.URL) bool {
			return origin.Scheme == page.Scheme && strings.EqualFold(origin.Host, page.Host)
		}))
}

func (g *gateway) configured(matches func(*url.URL) bool) bool {
	return slices.ContainsFunc(g.app.Config().Gateway.Origins(), func(written string) bool {
		origin, err := url.Parse(written)
		return err == nil && origin.Host != "" && matches(origin)
	})
}

func only(method string, next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method != method {
			w.Header().Set("Allow", method)
			http.Error(w, "Method Not Allowed", http.StatusMethodNotAllowed)
			return
		}
		next.ServeHTTP(w, r)
	})
}

func bearer(r *http.Request) string {
	if scheme, credential, _ := strings.Cut(r.Header.Get("Authorization"), " "); strings.EqualFold(scheme, "Bearer") {
		return strings.TrimSpace(credential)
	}
	return ""
}

func (g *gateway) loggedIn(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		err := g.app.Login.Check(r, bearer(r))
		if locked, isLocked := errors.AsType[daemon.LockedOut](err); isLocked {
			w.Header().Set("Retry-After", strconv.Itoa(int(math.Ceil(locked.For.Seconds()))))
			refuse(w, http.StatusTooManyRequests, "rate_limited", err.Error())
		} else if err != nil {
			w.Header().Set("WWW-Authenticate", "Bearer")
			refuse(w, http.StatusUnauthorized, "unauthorized", "Unauthorized")
		} else {
			next.ServeHTTP(w, r)
		}
	})
}

// endsStreams stops requests that only listen once the gateway drains, which they would otherwise hold up.
func (g *gateway) endsStreams(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodGet || r.Header.Get("Mcp-Method") == "subscriptions/listen" {
			ctx, cancel := context.WithCancel(r.Context())
			defer cancel()
			defer context.AfterFunc(g.draining, cancel)()
			r = r.WithContext(ctx)
		}
		next.ServeHTTP(w, r)
	})
}

// readJSON decodes a request's body, or answers with why it cannot.
func readJSON(w http.ResponseWriter, r *http.Request, into any) bool {
	var body bytes.Buffer
	_, err := body.ReadFrom(http.MaxBytesReader(w, r.Body, maxBody))
	if err == nil {
		err = json.Unmarshal(bytes.TrimPrefix(body.Bytes(), []byte("\ufeff")), into)
	}
	switch _, tooLarge := errors.AsType[*http.MaxBytesError](err); {
	case tooLarge:
		refuse(w, http.StatusRequestEntityTooLarge, "invalid_request_error", "the body is over the limit of 2 MiB")
	case errors.Is(err, os.ErrDeadlineExceeded):
		refuse(w, http.StatusRequestTimeout, "invalid_request_error", "the body did not arrive in time")
	case err != nil:
		fail(w, http.StatusBadRequest, problem{Type: "invalid_request", Message: "the body is not the JSON object expected: " + err.Error()})
	}
	return err == nil
}

// problem is an error in OpenClaw's shape.
type problem struct {
	Type             string `json:"type"`
	Message          string `json:"message"`
	RequiresApproval bool   `json:"requiresApproval,omitempty"`
	Details          any    `json:"details,omitempty"`
}

// refuse answers a request that did not get as far as a call.
func refuse(w http.ResponseWriter, status int, kind, message string) {
	reply(w, status, map[string]any{"error": problem{Type: kind, Message: message}})
}

func fail(w http.ResponseWriter, status int, why problem) {
	reply(w, status, map[string]any{"ok": false, "error": why})
}

func reply(w http.ResponseWriter, status int, value any) {
	body, err := json.Append(make([]byte, 0, 4<<10), value, json.SortMapKeys)
	if err != nil {
		http.Error(w, "the result does not encode as JSON", http.StatusInternalServerError)
		return
	}
	header := w.Header()
	header.Set("Content-Type", "application/json; charset=utf-8")
	header.Set("X-Content-Type-Options", "nosniff")
	header.Set("Cache-Control", "no-store")
	header.Set("Content-Length", strconv.Itoa(len(body)))
	w.WriteHeader(status)
	_, _ = w.Write(body) // nobody is left to tell
}
