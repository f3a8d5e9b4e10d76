package cli_test

import (
	"context"
	"os"
	"os/exec"
	"runtime"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	. "github.com/chela/chela/internal/apptest"
	"github.com/chela/chela/internal/clitest"
)

const hello = `{"jsonrpc":"2.0","id":0,"method":"initialize","params":{"protocolVersion":"2025-06-18","capabilities":{},"clientInfo":{"name":"t","version":"1"}}}
{"jsonrpc":"2.0","method":"notifications/initialized"}
`

func TestTypeScriptClient(t *testing.T) {
	clitest.NodePackage(t, "@modelcontextprotocol/sdk")
	u := clitest.New(t, "")
	client := exec.CommandContext(t.Context(), "node", clitest.RepoPath("test/node/mcp-client.mjs"), u.Binary)
	client.Dir, client.Env = u.Workspace, u.Env
	out, err := client.CombinedOutput()
	Contains(t, string(out), "read readOnly=true", "exec readOnly=false", "the sum is 5", "Hello, chela")
	Check(t, err)
}

// pidIn waits until a command has written its pid to a file.
func pidIn(u *clitest.User, name string) (pid int) {
	Eventually(u.TB, name+" is written", func() bool {
		data, _ := os.ReadFile(u.Path(name))
		pid, _ = strconv.Atoi(strings.TrimSpace(string(data)))
		return pid != 0
	})
	return pid
}

func waitGone(tb testing.TB, pid int) {
	Eventually(tb, "the process is gone", func() bool { return syscall.Kill(pid, 0) != nil })
}

func TestSlowCallShowsProgressAndCanBeCancelled(t *testing.T) {
	u := clitest.New(t, "")
	progress := make(chan string, 100)
	client := u.MCP(&mcp.ClientOptions{ProgressNotificationHandler: func(_ context.Context, request *mcp.ProgressNotificationClientRequest) {
		progress <- request.Params.Message
	}}, "--tools", "group:runtime,read")
	ctx, cancel := context.WithCancel(t.Context())
	params := &mcp.CallToolParams{Name: "exec", Arguments: Args{"command": "echo working; echo $$ > pid; sleep 120", "yieldMs": 120_000}, Meta: mcp.Meta{"progressToken": "p"}}
	go func() { _, _ = client.CallTool(ctx, params) }()
	pid := pidIn(u, "pid")
	for <-progress != "working" {
	}
	client.OK("read", Args{"path": "pid"}, strconv.Itoa(pid))
	cancel()
	waitGone(t, pid)
	if listed, err := client.ListTools(t.Context(), nil); err != nil || len(listed.Tools) != 3 {
		t.Errorf("--tools offers %v, %v", listed, err)
	}
}

func TestStdioCarriesOnlyProtocol(t *testing.T) {
	u := clitest.New(t, `{unknown: 1}`)
	server := u.Command("mcp")
	server.Stdin = strings.NewReader(hello + "not json\n" +
		`{"jsonrpc":"2.0","id":7,"method":"tools/call","params":{"name":"write","arguments":{"path":"big","content":"` + strings.Repeat("x", 34<<20) + `"}}}` + "\n" +
		`{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"exec","arguments":{"command":"cat; echo noise >&2; sleep 300 & echo $! > pid"}}}` + "\n" +
		`{"jsonrpc":"2.0","id":2,"method":"ping"}`)
	out, err := server.Output()
	Check(t, err)
	for line := range strings.Lines(string(out)) {
		if !strings.HasPrefix(line, `{"jsonrpc":"2.0"`) {
			t.Errorf("stdout has %q", line)
		}
	}
	Contains(t, string(out), `"id":null,"error":{"code":-32700`, `"id":7,"error"`, `"id":2,"result"`, `"text":"noise`)
	Lacks(t, string(out), "structuredContent")
	waitGone(t, pidIn(u, "pid"))
}

func TestDeathLeavesNoDescendant(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("only Linux has the helper")
	}
	for _, victim := range []string{"chela", "helper"} {
		u := clitest.New(t, "")
		client := u.MCP(nil)
		client.OK("exec", Args{"command": "echo $PPID > helper; (setsid sleep 300 & echo $! > pid); sleep 300", "background": true})
		pid := pidIn(u, "pid")
		if victim == "chela" {
			Check(t, client.Process.Kill())
		} else {
			Check(t, syscall.Kill(pidIn(u, "helper"), syscall.SIGKILL))
		}
		waitGone(t, pid)
		if victim == "helper" {
			Eventually(t, "commands run again", func() bool { _, failed := client.Call("exec", Args{"command": "true"}); return !failed })
		}
	}
}
