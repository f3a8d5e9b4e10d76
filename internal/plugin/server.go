package plugin

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/chela/chela/internal/config"
	"github.com/chela/chela/internal/launch"
	"github.com/chela/chela/internal/text"
	"github.com/chela/chela/internal/untrusted"
	"github.com/chela/chela/tool"
)

const (
	maxTools = 1000
	// pingPatience is how long a server that left a call unanswered has to show that it lives.
	pingPatience = 2 * time.Second
)

// server is one MCP server. It starts on first use, and again after a crash or a hang.
type server struct {
	plugin, name string
	settings     config.MCPServer
	// fingerprint changes with anything that could change the server's tools.
	fingerprint string
	cfg         *config.Config
	launcher    *launch.Launcher
	life        context.Context
	end         context.CancelFunc

	// calls is held for reading by each call, so that a retired server can let them finish.
	calls sync.RWMutex
	// suspect says that a call was given up on.
	suspect atomic.Bool
	// reported says that the user has been told of a failed start.
	reported atomic.Bool

	mu      sync.Mutex
	attempt *attempt
	catalog *catalog
}

// attempt is one start of a server. It goes on even if whoever asked for it stops waiting.
type attempt struct {
	done chan struct{}
	link *link
	err  error
}

func (a *attempt) over() bool {
	select {
	case <-a.done:
		return a.err != nil || a.link.life.Err() != nil
	default:
		return false
	}
}

func milliseconds(set, usual int) time.Duration {
	return time.Duration(cmp.Or(set, usual)) * time.Millisecond
}

// connect returns a live link, starting the server if it must.
func (s *server) connect(ctx context.Context) (*link, error) {
	s.mu.Lock()
	if s.life.Err() != nil {
		s.mu.Unlock()
		return nil, errors.New("it has been shut down")
	}
	if previous := s.attempt; previous == nil || previous.over() {
		s.attempt = &attempt{done: make(chan struct{})}
		go s.run(s.attempt, previous)
	}
	current := s.attempt
	s.mu.Unlock()
	select {
	case <-current.done:
		return current.link, current.err
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
}

// run starts the server and reads its tools afresh.
func (s *server) run(a, previous *attempt) {
	defer close(a.done)
	if previous != nil && previous.link != nil {
		previous.link.close()
	}
	limit := milliseconds(s.settings.ConnectionTimeoutMs, 30_000)
	ctx, cancel := context.WithTimeoutCause(s.life, limit, fmt.Errorf("no answer in %s (connectionTimeoutMs)", limit))
	defer cancel()
	var tools []*mcp.Tool
	if a.link, a.err = s.dial(ctx); a.err == nil {
		if tools, a.err = listTools(ctx, a.link.session); a.err != nil {
			a.link.close()
		}
	}
	if a.err != nil {
		a.err = errors.New(s.redact(a.err))
	}
	if s.life.Err() == nil {
		s.record(tools, a.err)
	}
}

func listTools(ctx context.Context, session *mcp.ClientSession) (tools []*mcp.Tool, err error) {
	for listed, err := range session.Tools(ctx, nil) {
		if refusal, ok := errors.AsType[*jsonrpc.Error](err); ok && refusal.Code == jsonrpc.CodeMethodNotFound {
			break // it offers only prompts or resources
		}
		if err != nil {
			return nil, cmp.Or(context.Cause(ctx), err)
		}
		if len(tools) == maxTools {
			return nil, fmt.Errorf("it has more than %d tools", maxTools)
		}
		tools = append(tools, &mcp.Tool{Name: listed.Name, Description: cmp.Or(listed.Description, listed.Title), InputSchema: listed.InputSchema, Annotations: listed.Annotations})
	}
	slices.SortStableFunc(tools, func(a, b *mcp.Tool) int { return cmp.Compare(a.Name, b.Name) })
	return tools, nil
}

// redact words an error without secrets. A URL's path and query may hold one.
func (s *server) redact(err error) string {
	message := err.Error()
	if address, _ := url.Parse(s.settings.URL); address != nil && address.Host != "" {
		message = strings.ReplaceAll(message, s.settings.URL, address.Host)
		if len(address.RequestURI()) > 1 {
			message = strings.ReplaceAll(message, address.RequestURI(), "")
		}
	}
	return text.Shorten(s.cfg.Known.Mask(message), 2000)
}

// failure is an error whose detail comes from the server.
func (s *server) failure(code tool.Code, what, detail string) error {
	return &tool.Error{Code: code, Untrusted: true, Err: fmt.Errorf("The server %s %s\n%s", s.name, what, untrusted.Wrap("Plugin "+s.plugin, detail))}
}

// call runs one of the server's tools. It is repeated only where the server cannot have run it.
func (s *server) call(ctx context.Context, name string, args json.RawMessage) (*mcp.CallToolResult, error) {
	s.calls.RLock()
	defer s.calls.RUnlock()
	for retried := false; ; retried = true {
		l, err := s.healthyLink(ctx)
		if err != nil {
			return nil, cmp.Or(ctx.Err(), s.failure(tool.Unavailable, "did not start:", err.Error()))
		}
		limit := milliseconds(s.settings.RequestTimeoutMs, 60_000)
		result, err := within(ctx, l, limit, func(ctx context.Context) (*mcp.CallToolResult, error) {
			return l.session.CallTool(ctx, &mcp.CallToolParams{Name: name, Arguments: args})
		})
		switch {
		case err == nil:
			return result, nil
		case errors.Is(err, mcp.ErrSessionMissing) && !retried:
			l.end()
			continue
		case ctx.Err() != nil:
			s.suspect.Store(true)
			return nil, ctx.Err()
		case errors.Is(err, context.DeadlineExceeded):
			s.suspect.Store(true)
			return nil, tool.Errorf(tool.Timeout, "The server %s gave no answer in %s (requestTimeoutMs). The call may still have taken effect.", s.name, limit)
		case answered(err) && l.life.Err() == nil:
			return nil, s.failure(tool.Failed, "refused the call:", s.redact(err))
		}
		l.end()
		return nil, s.failure(tool.Unavailable, "stopped during the call, which may have taken effect. The next call starts it again.",
			strings.TrimSpace(s.redact(err)+"\n"+l.lastWords()))
	}
}

// answered reports whether an error is the server's own. The SDK gives a failed HTTP request the same type.
func answered(err error) bool {
	refusal, ok := errors.AsType[*jsonrpc.Error](err)
	return ok && refusal.Message != "rejected by transport" && !errors.Is(err, mcp.ErrConnectionClosed)
}

// healthyLink replaces a server that has not recovered from a call that was given up on.
func (s *server) healthyLink(ctx context.Context) (*link, error) {
	l, err := s.connect(ctx)
	if err != nil || !s.suspect.Load() {
		return l, err
	}
	_, err = within(ctx, l, pingPatience, func(ctx context.Context) (any, error) { return nil, l.session.Ping(ctx, nil) })
	if ctx.Err() != nil {
		return nil, ctx.Err()
	}
	s.suspect.Store(false)
	if err != nil && !answered(err) {
		l.end()
	}
	return s.connect(ctx)
}

// within gives a request up in time even if it is stuck writing to a server that no longer reads.
// The link's end then frees it.
func within[T any](ctx context.Context, l *link, limit time.Duration, request func(context.Context) (T, error)) (none T, err error) {
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	var result T
	done := make(chan error, 1)
	go func() {
		var err error
		result, err = request(ctx)
		done <- err
	}()
	defer context.AfterFunc(l.life, func() { time.AfterFunc(farewell, cancel) })()
	select {
	case err := <-done:
		return result, err
	case <-ctx.Done():
		return none, ctx.Err()
	}
}

// close ends the server and waits until it is gone.
func (s *server) close() {
	s.mu.Lock()
	s.end()
	last := s.attempt
	s.mu.Unlock()
	if last != nil {
		if <-last.done; last.link != nil {
			last.link.close()
		}
	}
}
