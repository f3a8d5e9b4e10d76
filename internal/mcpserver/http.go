package mcpserver

import (
	"crypto/rand"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/chela/chela/tool"
)

const (
	// firstStateless is the first revision of the protocol that has no sessions.
	firstStateless = "2026-07-28"
	// MaxSessions is how many sessions of the older revisions are kept. A further one ends the oldest.
	MaxSessions = 256
	sessionIdle = 24 * time.Hour
)

// NewSession returns a name for one MCP connection.
func NewSession() string { return "mcp:" + strings.ToLower(rand.Text()[:12]) }

// HTTP serves MCP over streamable HTTP, in the current revision and the older ones.
// Whoever mounts it checks credentials, Host and Origin.
type HTTP struct {
	tools               Tools
	stateful, stateless http.Handler
	// shared is the session of all requests in revisions that have none. Outside content
	// that one of them has seen thus still counts against the next.
	shared string

	mu       sync.Mutex
	sessions []*mcp.Server // one for each, oldest first
	current  *mcp.Server
	offered  any
}

// NewHTTP returns the handler. generation must return a different value whenever the offered tools may have changed.
func NewHTTP(tools Tools, generation func() any, maxBody int64) *HTTP {
	h := &HTTP{tools: tools, shared: NewSession()}
	options := mcp.StreamableHTTPOptions{DisableLocalhostProtection: true, MaxRequestBodyBytes: maxBody, SessionTimeout: sessionIdle}
	h.stateful = mcp.NewStreamableHTTPHandler(h.newSession, &options)
	options.Stateless, options.PropagateRequestCancellation = true, true
	h.stateless = mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return h.sharedServer(generation()) }, &options)
	return h
}

func (h *HTTP) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if r.Header.Get("Mcp-Protocol-Version") >= firstStateless && r.Header.Get("Mcp-Session-Id") == "" {
		h.stateless.ServeHTTP(w, r)
	} else {
		h.stateful.ServeHTTP(w, r)
	}
}

func (h *HTTP) sharedServer(generation any) *mcp.Server {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.current == nil || h.offered != generation {
		h.current, h.offered = New(h.tools, tool.Caller{Session: h.shared}), generation
	}
	return h.current
}

func (h *HTTP) newSession(*http.Request) *mcp.Server {
	server := New(h.tools, tool.Caller{Session: NewSession()})
	h.mu.Lock()
	defer h.mu.Unlock()
	// The newest may not have connected yet.
	if settled := len(h.sessions) - 8; settled > 0 {
		live := slices.DeleteFunc(slices.Clone(h.sessions[:settled]), func(s *mcp.Server) bool { return len(slices.Collect(s.Sessions())) == 0 })
		h.sessions = append(live, h.sessions[settled:]...)
	}
	if h.sessions = append(h.sessions, server); len(h.sessions) > MaxSessions {
		for session := range h.sessions[0].Sessions() {
			go session.Close() // it waits for the session's calls
		}
		h.sessions = h.sessions[1:]
	}
	return server
}
