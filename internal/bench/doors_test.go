// Package bench_test times each tool that needs no outside service, through each door.
package bench_test

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"

	. "github.com/chela/chela/internal/apptest"
	"github.com/chela/chela/internal/clitest"
)

func TestMain(m *testing.M) { clitest.Main(m) }

// The session tools need a model, though it is never asked.
const config = `{
	agents: {defaults: {model: "ollama/unused"}},
	gateway: {tools: {allow: ["read", "write", "edit", "apply_patch", "exec", "process", "cron", "gateway", "nodes", "browser"]}},
	tools: {web: {fetch: {cacheTtlMinutes: 0, ssrfPolicy: {allowedHostnames: ["127.0.0.1"]}}}},
	browser: {ssrfPolicy: {allowedHostnames: ["127.0.0.1"]}},
}`

func lines(count int, format string) string {
	var out strings.Builder
	for i := range count {
		fmt.Fprintf(&out, format, i)
	}
	return out.String()
}

// job is a tool and the arguments of its nth call. The input's size is in lines, paragraphs or notes.
type job struct {
	tool string
	args func(n int) Args
	// sized says that the call's work grows with the input.
	sized bool
}

func jobs(size int, site string) []job {
	source := lines(size, "\tcount += step(%d) // a line of a source file\n")
	flip := func(n int) (string, string) { return fmt.Sprint("state ", n%2), fmt.Sprint("state ", 1-n%2) }
	fixed := func(args Args) func(int) Args { return func(int) Args { return args } }
	return []job{
		{"read", fixed(Args{"path": "source"}), true},
		{"write", func(n int) Args { return Args{"path": "written", "content": fmt.Sprint(n, source)} }, true},
		{"edit", func(n int) Args {
			from, to := flip(n)
			return Args{"path": "source", "oldText": from, "newText": to}
		}, true},
		{"apply_patch", func(n int) Args {
			from, to := flip(n)
			return Args{"input": "*** Begin Patch\n*** Update File: source\n-" + from + "\n+" + to + "\n*** End Patch"}
		}, true},
		{"exec", fixed(Args{"command": "cat source"}), true},
		{"web_fetch", fixed(Args{"url": site}), true},
		{"browser", fixed(Args{"action": "navigate", "targetUrl": site}), true},
		{"memory_search", fixed(Args{"query": "meeting about topic 7"}), true},
		{"memory_get", fixed(Args{"path": "MEMORY.md"}), true},
		{"tts", fixed(Args{"text": lines(size/100, "This is sentence %d. ")}), true},
		{"process", fixed(Args{"action": "list"}), false},
		{"cron", fixed(Args{"action": "list"}), false},
		{"sessions_list", fixed(Args{}), false},
		{"agents_list", fixed(Args{}), false},
		{"gateway", fixed(Args{"action": "config.get"}), false},
	}
}

// open returns a function that calls a tool through a door. CHELA names a built binary to time in place of the test's own.
func open(b *testing.B, u *clitest.User, door string) func(string, Args) {
	if built := os.Getenv("CHELA"); built != "" {
		u.Binary = built
	}
	switch door {
	case "mcp":
		client := u.MCP(nil)
		return func(name string, args Args) { client.OK(name, args) }
	case "http":
		gateway := u.Gateway("--workspace", u.Workspace)
		return func(name string, args Args) {
			if status, body := gateway.Invoke(name, args); status != http.StatusOK {
				b.Fatal(body)
			}
		}
	case "cli":
		return func(name string, args Args) {
			encoded, _ := json.Marshal(args)
			u.OK("call", name, string(encoded))
		}
	}
	rig := u.Open()
	return func(name string, args Args) { rig.OK(name, args) }
}

func BenchmarkDoors(b *testing.B) {
	for _, size := range []int{200, 2000} {
		page := "<title>Page</title><nav>" + lines(size/2, "<a href=/%[1]d>Section %[1]d</a>") + "</nav><main>" +
			lines(size/10, "<p>Paragraph %d says a few things, at some length, about the subject of this page.</p>")
		site := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "<!doctype html>"+page) }))
		defer site.Close()
		for _, each := range jobs(size, site.URL) {
			for _, door := range []string{"api", "mcp", "http", "cli"} {
				if !each.sized && size > 200 {
					continue
				}
				b.Run(fmt.Sprintf("%s/%d/%s", each.tool, size, door), func(b *testing.B) {
					u := clitest.New(b, config)
					u.Put("source", lines(size, "\tcount += step(%d) // a line of a source file\n")+"state 0\n")
					u.Put("MEMORY.md", lines(size, "- fact %d\n"))
					for n := 0; n < size/2 && each.tool == "memory_search"; n++ {
						u.Put(fmt.Sprintf("memory/%d.md", n), fmt.Sprintf("A meeting about topic %d was held.\n", n))
					}
					call := open(b, u, door)
					call(each.tool, each.args(0)) // what starts on first use is not timed, except where each call starts it
					for n := 1; b.Loop(); n++ {
						call(each.tool, each.args(n))
					}
				})
			}
		}
	}
}

// BenchmarkMCPStart times from starting the process to the list of tools.
func BenchmarkMCPStart(b *testing.B) {
	u := clitest.New(b, "")
	open(b, u, "cli")
	for b.Loop() {
		client := u.MCP(nil)
		_, err := client.ListTools(b.Context(), nil)
		Check(b, err)
		b.StopTimer()
		client.Close()
		b.StartTimer()
	}
}
