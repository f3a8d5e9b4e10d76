package gateway_test

import (
	"context"
	"flag"
	"net/http"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/chela/chela/internal/agent"
	. "github.com/chela/chela/internal/apptest"
	"github.com/chela/chela/internal/clitest"
	"github.com/chela/chela/internal/model/modeltest"
	"github.com/chela/chela/tool"
)

var screenshots = flag.String("screenshots", "", "directory for screenshots of the console")

const client = `package client

import "time"

const retries = 2
const timeout = 10 * time.Second

// Fetch asks again after a timeout.
`

func TestTheConsoleInChromium(t *testing.T) {
	chromium := Need(t, "chromium")
	clitest.NodePackage(t, "playwright-core")
	fake := modeltest.New(t, modeltest.Script(
		modeltest.Use("read", Args{"path": "client.go"}),
		modeltest.Use("exec", Args{"command": "grep -rn retries ."}),
		modeltest.Use("web_fetch", Args{"url": "https://example.com/docs/retries"}),
		modeltest.Use("write", Args{"path": "CHANGES.md", "content": "# Changes\n\n- Retry five times before giving up.\n"}),
		modeltest.Use("read", Args{"path": "client_test.go"}),
		modeltest.Use("edit", Args{"path": "client.go", "oldText": "retries = 2", "newText": "retries = 5"}),
		modeltest.Use("exec", Args{"command": "wc -l client.go"}),
		modeltest.Say("All tests pass."),
		modeltest.Say("Three commits."),
	))
	u := clitest.New(t, "{"+fake.Config()+`, tools: {deny: ["web_fetch"]}}`)
	if *screenshots != "" { // the pictures show the path
		u.Workspace = filepath.Join(*screenshots, "shop")
	}
	u.Put("client.go", client)
	u.Put("page.html", `<img src=x onerror="alert(1)">`+"\n")
	u.Put("watch.sh", `printf '\033[32mready\033[0m, watching for changes\n'; cat`)
	g, r := u.Gateway(), u.Open()
	u.OK("call", "exec", "pty=true", "background=true", "command=sh watch.sh")
	u.OK("call", "cron", `{"action": "add", "job": {"name": "Morning summary", "schedule": {"kind": "every", "everyMs": 86400000},
		"payload": {"kind": "agentTurn", "message": "Sum up yesterday's commits."}, "delivery": {"mode": "none"}}}`)
	_, err := r.App.Agent.Run(t.Context(), agent.Turn{Caller: tool.Caller{Session: "main"}, Text: "Retry more often."})
	Check(t, err)
	r.App.Store.Flush()

	var asking sync.WaitGroup
	r.Caller.Session = "agent:main:main"
	r.Caller.Approve = func(ctx context.Context, question tool.Request) (tool.Decision, error) {
		return r.App.Approvals.Wait(ctx, question.ID)
	}
	asking.Go(func() { r.Call("exec", Args{"command": "cp client.go ../client.go.bak", "host": "gateway"}) })

	link := strings.TrimSpace(u.OK("gateway", "console"))
	drive := exec.CommandContext(t.Context(), "node", clitest.RepoPath("test/web/console.js"), chromium, link, g.Token, *screenshots)
	if output, err := drive.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	asking.Wait()
	Contains(t, u.Get("../client.go.bak"), "package client")
	u.Holds("client.go", client)
}

func TestTheConsoleNeedsACredentialAndShowsNoSecret(t *testing.T) {
	u := clitest.New(t, "", "SOME_API_KEY=a-secret-of-the-test")
	u.Put("keys.txt", "key = a-secret-of-the-test\nn = 1\n")
	g := u.Gateway()
	u.OK("call", "edit", "path=keys.txt", "oldText=n = 1", "newText=n = 2")
	expect(t, 200, "<title>chela")(g.Request("GET", "/", "", "Authorization", ""))
	expect(t, 401)(g.Request("GET", "/console/api/activity", "", "Authorization", ""))
	expect(t, 401)(g.Request("POST", "/console/api/changes/1/undo", "{}", "Authorization", "Bearer wrong"))
	for _, path := range []string{"changes/1", "jobs", "overview"} { // the token is kept from files and commands
		expect(t, 401, "its own key")(g.Request("GET", "/console/api/"+path, ""))
	}
	for _, path := range []string{"changes/1/undo", "approvals/1", "pairing/1", "invitation", "call"} {
		expect(t, 401, "its own key")(g.Request("POST", "/console/api/"+path, "{}"))
	}

	const read = `{"tool": "read", "args": {"path": "keys.txt"}}`
	_, key, _ := strings.Cut(strings.TrimSpace(u.OK("gateway", "console")), "#key=")
	expect(t, 400)(g.Request("POST", "/console/api/changes/0/undo", "{}", "Authorization", "Bearer "+key))
	expect(t, 200, "[secret:SOME_API_KEY]", `-n = 1\n+n = 2`)(g.Request("GET", "/console/api/changes/1", "", "Authorization", "Bearer "+key))
	expect(t, 200, "n = 2")(g.Request("POST", "/console/api/call", read, "Authorization", "Bearer "+key))
	expect(t, 401)(g.Request("POST", "/tools/invoke", read, "Authorization", "Bearer "+key))
	Lacks(t, g.Log(), key)

	u.OK("config", "set", "gateway.controlUi.enabled", "false")
	for _, path := range []string{"/", "/console/main.js", "/console/api/activity"} {
		expect(t, http.StatusNotFound)(g.Request("GET", path, ""))
	}
}
