package clitest

import (
	"encoding/json"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/chela/chela/internal/apptest"
	"github.com/chela/chela/internal/config"
	"github.com/chela/chela/internal/daemon"
)

// Gateway is a running chela gateway. It is stopped when the test ends.
type Gateway struct {
	daemon.Record
	// Token is what callers present.
	Token   string
	Process *os.Process

	user    *User
	command *exec.Cmd
	logPath string
	exited  chan struct{}
}

// Gateway starts the gateway in the user's workspace, on a free port unless args name one, and waits until it is ready.
func (u *User) Gateway(args ...string) *Gateway {
	u.TB.Helper()
	g := &Gateway{user: u, logPath: filepath.Join(u.TB.TempDir(), "gateway.log"), exited: make(chan struct{})}
	output, err := os.Create(g.logPath)
	apptest.Check(u.TB, err)
	defer output.Close()
	g.command = u.Command(append([]string{"gateway", "--port", "0", "--workspace", u.Workspace}, args...)...)
	g.command.Stdout, g.command.Stderr = output, output
	apptest.Check(u.TB, g.command.Start())
	g.Process = g.command.Process
	go func() {
		_ = g.command.Wait() // Stop returns the exit code
		close(g.exited)
	}()
	u.TB.Cleanup(func() {
		if g.Stop(); u.TB.Failed() {
			u.TB.Logf("the gateway's log:\n%s", g.Log())
		}
	})
	g.AwaitStart()
	if cfg, err := config.Load(config.Origin{Path: g.Config, Environ: u.Env}); err == nil {
		g.Token, _ = cfg.GatewaySecret()
	}
	return g
}

// AwaitStart waits until the gateway has started, or started again, and reads its new record.
func (g *Gateway) AwaitStart() {
	g.user.TB.Helper()
	before := g.Started
	apptest.Eventually(g.user.TB, "the gateway is ready", func() bool {
		select {
		case <-g.exited:
			g.user.TB.Fatal("the gateway has exited")
		default:
		}
		g.Record, _ = daemon.Find(g.user.Home)
		return g.PID == g.Process.Pid && !g.Started.Equal(before)
	})
}

// Log returns what the gateway has printed.
func (g *Gateway) Log() string { return g.user.Get(g.logPath) }

// Stop asks the gateway to drain, waits for its end and returns its exit code.
func (g *Gateway) Stop() int { return g.signal(syscall.SIGTERM) }

// Kill ends the gateway as a crash would.
func (g *Gateway) Kill() { g.signal(syscall.SIGKILL) }

func (g *Gateway) signal(signal os.Signal) int {
	_ = g.Process.Signal(signal) // it may have exited already
	return g.Wait()
}

// Wait returns the gateway's exit code once it has ended.
func (g *Gateway) Wait() int {
	<-g.exited
	return g.command.ProcessState.ExitCode()
}

// Invoke calls a tool through POST /tools/invoke.
func (g *Gateway) Invoke(name string, args any) (status int, body string) {
	g.user.TB.Helper()
	encoded, err := json.Marshal(map[string]any{"tool": name, "args": args})
	apptest.Check(g.user.TB, err)
	return g.Request(http.MethodPost, "/tools/invoke", string(encoded))
}

// Request sends a request with the token. headers are pairs of a name and a value, and may replace it.
func (g *Gateway) Request(method, path, body string, headers ...string) (status int, reply string) {
	tb := g.user.TB
	tb.Helper()
	request, err := http.NewRequestWithContext(tb.Context(), method, g.URL+path, strings.NewReader(body))
	apptest.Check(tb, err)
	request.Header.Set("Authorization", "Bearer "+g.Token)
	request.Header.Set("Content-Type", "application/json")
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	request.Host = request.Header.Get("Host")
	response, err := http.DefaultClient.Do(request)
	apptest.Check(tb, err)
	defer response.Body.Close()
	data, err := io.ReadAll(response.Body)
	apptest.Check(tb, err)
	return response.StatusCode, string(data)
}
