package gateway_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"strings"
	"sync"
	"syscall"
	"testing"

	. "github.com/chela/chela/internal/apptest"
	"github.com/chela/chela/internal/clitest"
	"github.com/chela/chela/internal/daemon"
	"github.com/chela/chela/tool"
)

func TestASecondGatewaySaysWhoHoldsTheState(t *testing.T) {
	u := clitest.New(t, "")
	u.Run(1, "gateway", "status")
	g := u.Gateway()
	_, problem := u.Run(1, "gateway", "--port", "0")
	Contains(t, problem, fmt.Sprint("pid ", g.PID), g.URL)
	_, problem = clitest.New(t, "").Run(1, "gateway", "--port", fmt.Sprint(g.Port))
	Contains(t, problem, "another program uses port")
	Contains(t, u.OK("gateway", "restart"), fmt.Sprint("pid ", g.PID))
	Lacks(t, u.OK("gateway", "status", "--json"), `"key"`)

	g.Kill()
	u.Run(1, "gateway", "status")
	u.OK("call", "write", "path=a", "content=b")
	if again := u.Gateway(); again.Token != g.Token {
		t.Error("the token has changed")
	}
}

func TestShutdownDrains(t *testing.T) {
	u := clitest.New(t, `{gateway: {tools: {allow: ["exec"]}}}`)
	g := u.Gateway()
	var calls sync.WaitGroup
	wait := func(name string) string {
		return "touch " + name + "; until [ -e go ]; do sleep 0.02; done; echo finished"
	}
	calls.Go(func() { expect(t, 200, "finished")(g.Invoke("exec", Args{"command": wait("http")})) })
	calls.Go(func() { Contains(t, u.OK("call", "exec", "command="+wait("socket")), "finished") })
	Eventually(t, "both calls run", func() bool { return len(u.Tree()) == 2 })
	Check(t, g.Process.Signal(syscall.SIGTERM))
	Eventually(t, "it takes no more calls", func() bool {
		_, err := g.Status(t.Context(), daemon.OpStatus)
		return err != nil
	})
	u.Put("go", "")
	calls.Wait()
	if code := g.Wait(); code != 0 {
		t.Errorf("exit %d", code)
	}
}

func TestEditsReloadAndABrokenFileKeepsTheLastGoodConfig(t *testing.T) {
	const good = `{gateway: {$include: "gateway.json"}}`
	u := clitest.New(t, good, "TOKEN=first-token-of-the-test")
	file, included := u.Home+"/config.json", u.Home+"/gateway.json"
	u.Put(included, `{auth: {token: "${TOKEN}"}}`)
	g := u.Gateway()
	list := func() (int, string) { return g.Invoke("process", Args{"action": "list"}) }
	expect(t, 404)(list())
	Lacks(t, u.Get(u.Home+"/config.last-good.json"), "first-token")

	u.Put(included, `{auth: {token: "rotated"}, tools: {allow: ["process"]}}`)
	Eventually(t, "the edit is in force", func() bool { return strings.Contains(g.Log(), "reloaded") })
	expect(t, 401)(list())
	g.Token = "rotated"
	expect(t, 200)(list())

	for broken, why := range map[string]string{`{gateway: {`: "config.json:1", "": "missing or empty", `{tools: {deny: ["exce"]}}`: "did you mean exec"} {
		u.Put(file, broken)
		Eventually(t, "the log says so", func() bool { return strings.Contains(g.Log(), why) })
		expect(t, 200)(list())
		g.Kill()
		g = u.Gateway()
		g.Token = "rotated"
		expect(t, 200)(list())
		Contains(t, g.Log()+u.OK("gateway", "status"), "running on the last good config", "It uses the last good config")
	}
	u.Put(file, good)
	Eventually(t, "the mended file is in force", func() bool { return !strings.Contains(u.OK("gateway", "status"), "broken") })
	Contains(t, u.OK("config", "set", "gateway.bind", "auto"), "gateway.bind takes effect after")

	g.Stop()
	u.Put(file, "{")
	Check(t, os.Remove(u.Home+"/config.last-good.json"))
	u.Run(1, "gateway", "--port", "0")
}

func TestAReloadFollowsTheDefaultAgentAndReplacesARemovedToken(t *testing.T) {
	u := clitest.New(t, `{gateway: {tools: {allow: ["process"]}}}`)
	g := u.Gateway()
	Check(t, os.Remove(u.Home+"/gateway.token"))
	u.OK("config", "set", "agents.list", `[{id: "other"}]`)
	expect(t, 401)(g.Invoke("process", Args{"action": "list"}))
	g.Token = strings.TrimSpace(u.Get(u.Home + "/gateway.token"))
	expect(t, 200)(g.Invoke("process", Args{"action": "list"}))
}

func TestCallsGoToTheGatewayAsTheCallerWouldRunThem(t *testing.T) {
	u := clitest.New(t, "")
	u.Gateway()
	u.Put("sub/here.txt", "")
	u.Env = append(u.Env, "FROM_CALLER=yes")
	var job struct{ Details struct{ SessionID string } }
	started := u.OK("--workspace", "sub", "call", "--json", "exec", "background=true", `command=read line; echo "$line $FROM_CALLER $(ls)"`)
	Check(t, json.Unmarshal([]byte(started), &job))
	id := "sessionId=" + job.Details.SessionID
	u.OK("call", "process", "action=write", id, "data=typed\n")
	Contains(t, u.OK("call", "process", "action=poll", id, "timeout=30000"), "typed yes here.txt")
	u.Run(2, "call", "nope")
	u.Run(2, "call", "read", "{")

	u.Put("strict.json", `{tools: {deny: ["gateway"], exec: {security: "deny"}}}`)
	for _, call := range [][]string{{"exec", "command=touch ran"}, {"gateway", "action=config.get"}} {
		stdout, _ := u.Run(1, append([]string{"--config", "strict.json", "call"}, call...)...)
		Contains(t, stdout, "deny")
	}

	// Over MCP only the gateway's own tools go there.
	client := u.MCP(nil)
	client.OK("process", Args{"action": "list"}, "No jobs")
	client.OK("gateway", Args{"action": "restart", "delayMs": 60000}, "restarts in")
}

func TestAForwardedCallAsksAtItsOwnDoor(t *testing.T) {
	u := clitest.New(t, "")
	g, r := u.Gateway(), u.Open()
	r.Caller.Door, r.Caller.OneShot = tool.DoorCLI, true
	answer := func(decision tool.Decision, err error) {
		r.Caller.Approve = func(context.Context, tool.Request) (tool.Decision, error) { return decision, err }
	}
	onHost := Args{"command": "touch ../made", "host": "gateway"}
	answer(tool.Deny, nil)
	r.Fails("exec", onHost, "refused")
	answer("", errors.New("the terminal has gone"))
	r.Fails("exec", onHost, "the terminal has gone")
	answer(tool.AllowOnce, nil)
	r.OK("exec", onHost)

	r.Caller.Approve = func(ctx context.Context, _ tool.Request) (tool.Decision, error) {
		g.Kill()
		<-ctx.Done()
		return tool.Deny, ctx.Err()
	}
	r.Fails("exec", onHost, "the gateway went away")
}

func TestTheSocketNeedsTheKey(t *testing.T) {
	u := clitest.New(t, "")
	record := u.Gateway().Record
	if info, err := os.Stat(u.Home + "/gateway.sock"); err != nil || info.Mode().Perm() != 0o600 {
		t.Errorf("the socket is %v: %v", info, err)
	}
	record.Key = ""
	if _, err := record.Status(t.Context(), daemon.OpConsole); err == nil {
		t.Error("a request without the key was answered")
	}
}

func TestNothingGrowsWithCalls(t *testing.T) { staysLevel(t, 10_000) }

// BenchmarkGrowth shows the gateway's process after 200 calls and after 100,000 more, and fails if it has grown.
func BenchmarkGrowth(b *testing.B) {
	for b.Loop() {
		for name, status := range staysLevel(b, 100_000) {
			b.ReportMetric(float64(status.HeapBytes)/1e6, name+"-heap-MB")
			b.ReportMetric(float64(status.Goroutines), name+"-goroutines")
			b.ReportMetric(float64(status.Descriptors), name+"-descriptors")
		}
	}
}

func staysLevel(tb testing.TB, calls int) map[string]daemon.Status {
	u := clitest.New(tb, `{gateway: {tools: {allow: ["read"]}}}`)
	u.Put("a.txt", "hello")
	g := u.Gateway()
	after := func(calls int) daemon.Status {
		for range calls {
			if status, body := g.Invoke("read", Args{"path": "a.txt"}); status != 200 {
				tb.Fatal(status, body)
			}
		}
		status, err := g.Status(tb.Context(), daemon.OpStatus)
		Check(tb, err)
		return status
	}
	before, now := after(200), after(calls)
	if now.Goroutines > before.Goroutines+5 || now.Descriptors > before.Descriptors+3 || now.HeapBytes > before.HeapBytes+1<<20 {
		tb.Errorf("before %+v, after %+v", before, now)
	}
	return map[string]daemon.Status{"first": before, "last": now}
}
