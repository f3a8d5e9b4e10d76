// Package app is the only place that wires chela's parts together.
package app

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/chela/chela/internal/calllog"
	"github.com/chela/chela/internal/config"
	"github.com/chela/chela/internal/dispatch"
	"github.com/chela/chela/internal/policy"
	"github.com/chela/chela/internal/store"
	"github.com/chela/chela/tool"
)

// Options says how to open an App. The zero value means the user's own setup.
type Options struct {
	config.Origin
	// Agent is the agent of callers that name none. Empty means the config's default.
	Agent string
	// Workspace overrides that agent's workspace.
	Workspace string
	// Daemon says that this process is the gateway.
	Daemon bool
	// Warn hears what the user should know. By default it goes to standard error.
	Warn func(string)
}

// App is one running chela. Its services live as long as it does and start on
// first use; its tools and policy are built from the config, and replaced with it.
type App struct {
	Store *store.Store
	Log   calllog.Log
	// Home is the state directory.
	Home string
	Warn func(string)
	parts

	features       []feature
	options        Options
	usualWorkspace string
	current        atomic.Pointer[dispatch.Dispatcher]

	mu         sync.Mutex
	registered []tool.Tool // by the embedding program
	closed     bool
	calls      sync.WaitGroup
	inFlight   atomic.Int64
	life       context.Context
	end        context.CancelCauseFunc
}

// Open loads the config and builds the tools. It starts and opens nothing else.
func Open(options Options) (*App, error) {
	if options.Warn == nil {
		options.Warn = func(message string) { fmt.Fprintln(os.Stderr, "chela: "+message) }
	}
	if options.Daemon {
		return openGateway(options)
	}
	cfg, err := config.Load(options.Origin)
	if err != nil {
		return nil, err
	}
	return openWith(options, cfg)
}

// Try reports why chela could not be opened with a config.
func Try(cfg *config.Config) error {
	a, err := openWith(Options{Warn: func(string) {}}, cfg)
	if err != nil {
		return err
	}
	return a.Close()
}

func openWith(options Options, cfg *config.Config) (*App, error) {
	a := &App{options: options, Warn: options.Warn, Home: cfg.Home}
	if err := a.chooseWorkspace(cfg); err != nil {
		return nil, err
	}
	a.life, a.end = context.WithCancelCause(context.Background())
	a.Store = store.New(cfg.Home, a.Warn)
	a.Log = calllog.New(a.Store)
	a.features = a.wire()
	return a, a.Use(cfg)
}

// Use builds tools and policy from a config and swaps them in. On failure the old ones stay.
func (a *App) Use(cfg *config.Config) error {
	a.mu.Lock()
	defer a.mu.Unlock()
	if _, ok := cfg.Agent(a.options.Agent); !ok {
		return fmt.Errorf("the config has no agent %q", a.options.Agent)
	}
	d, err := a.build(cfg)
	if err != nil {
		return err
	}
	for _, notice := range cfg.Notices {
		a.Warn(notice)
	}
	first := a.current.Swap(d) == nil
	for _, f := range a.features {
		if f.reloaded != nil && !first {
			f.reloaded(cfg)
		}
	}
	return nil
}

// build makes the tools and policy of a config. The caller holds a.mu.
func (a *App) build(cfg *config.Config) (*dispatch.Dispatcher, error) {
	var tools []tool.Tool
	for _, f := range a.features {
		if f.tools != nil {
			tools = append(tools, f.tools(cfg)...)
		}
	}
	if err := policy.CheckDenials(cfg, tools); err != nil {
		return nil, err
	}
	d := a.newDispatcher(cfg)
	return d, d.Register(append(tools, a.registered...)...)
}

// Register adds a tool of the embedding program's.
func (a *App) Register(added tool.Tool) error {
	a.mu.Lock()
	defer a.mu.Unlock()
	if err := a.Dispatcher().Register(added); err != nil {
		return err
	}
	a.registered = append(a.registered, added)
	return nil
}

// Dispatcher returns the tools and policy in force. Calls go through Call.
func (a *App) Dispatcher() *dispatch.Dispatcher { return a.current.Load() }

// Config returns the config in force.
func (a *App) Config() *config.Config { return a.Dispatcher().Config }

// Caller returns a caller at a door, as the agent that the App was opened for.
func (a *App) Caller(door tool.Door) tool.Caller {
	agent, _ := a.Config().Agent(a.options.Agent) // Use has checked that it is there
	return tool.Caller{Door: door, Agent: agent.ID}
}

// Offered returns the tools that a caller may use.
func (a *App) Offered(caller tool.Caller) []tool.Tool { return a.Dispatcher().Offered(caller) }

// Call runs a tool, here or in the gateway. Every failure comes back as a result.
func (a *App) Call(ctx context.Context, caller tool.Caller, name string, args json.RawMessage) tool.Result {
	return a.call(ctx, a.Dispatcher(), caller, name, args)
}

func (a *App) call(ctx context.Context, d *dispatch.Dispatcher, caller tool.Caller, name string, args json.RawMessage) tool.Result {
	a.mu.Lock()
	closed := a.closed
	if !closed {
		a.calls.Add(1)
		defer a.calls.Done()
	}
	a.mu.Unlock()
	if closed {
		return failed(errClosed)
	}
	a.inFlight.Add(1)
	defer a.inFlight.Add(-1)
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	defer context.AfterFunc(a.life, func() { cancel(errClosed) })()
	caller.Agent = cmp.Or(caller.Agent, a.options.Agent)
	if result, forwarded := a.forward(ctx, d, caller, name, args); forwarded {
		return result
	}
	return d.Call(ctx, caller, name, args)
}

// Busy reports whether a call is in flight.
func (a *App) Busy() bool { return a.inFlight.Load() > 0 }

// failed is the result of a call that never reached a dispatcher.
func failed(err error) tool.Result {
	code := tool.CodeOf(err)
	result := tool.Text(err.Error()).WithDetails(map[string]any{"status": "error", "code": code, "error": err.Error()})
	result.IsError, result.Code = true, code
	return result
}

var errClosed = tool.Errorf(tool.Unavailable, "chela is shutting down")

// Close stops the calls in flight, ends every command, and writes what is queued.
func (a *App) Close() error {
	a.mu.Lock()
	again := a.closed
	a.closed = true
	a.mu.Unlock()
	if again {
		return nil
	}
	a.end(errClosed)
	a.calls.Wait()
	var err error
	for _, f := range slices.Backward(a.features) {
		if f.close != nil {
			err = errors.Join(err, f.close())
		}
	}
	return errors.Join(err, a.Store.Close())
}
