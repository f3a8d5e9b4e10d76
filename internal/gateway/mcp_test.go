package gateway_test

import (
	"context"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	. "github.com/chela/chela/internal/apptest"
	"github.com/chela/chela/internal/clitest"
)

// withToken returns the address of /mcp behind a proxy that adds the token and leaves Host and Origin as they are.
func withToken(t *testing.T, g *clitest.Gateway) string {
	target, err := url.Parse(g.URL)
	Check(t, err)
	forward := &httputil.ReverseProxy{ErrorLog: log.New(io.Discard, "", 0), Rewrite: func(r *httputil.ProxyRequest) {
		r.SetURL(target)
		r.Out.Host = r.In.Host
		r.Out.Header.Set("Authorization", "Bearer "+g.Token)
	}}
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		// Otherwise a quick reply closes the request's body under the proxy, which then drops the stream.
		if http.NewResponseController(w).EnableFullDuplex() == nil {
			forward.ServeHTTP(w, r)
		}
	}))
	t.Cleanup(func() {
		proxy.CloseClientConnections()
		proxy.Close()
	})
	return proxy.URL + "/mcp"
}

func TestMCPInEveryRevision(t *testing.T) {
	for _, revision := range []string{"2025-03-26", "2025-06-18", "2025-11-25", "2026-07-28"} {
		u := clitest.New(t, `{gateway: {tools: {allow: ["read"]}}}`)
		u.Put("a.txt", "hello")
		u.Put("../outside.txt", "approved")
		g := u.Gateway()
		client := mcp.NewClient(&mcp.Implementation{Name: "test"}, &mcp.ClientOptions{
			ElicitationHandler: func(context.Context, *mcp.ElicitRequest) (*mcp.ElicitResult, error) {
				return &mcp.ElicitResult{Action: "accept", Content: Args{"decision": "allow-once"}}, nil
			},
		})
		session, err := client.Connect(t.Context(), &mcp.StreamableClientTransport{Endpoint: withToken(t, g)}, &mcp.ClientSessionOptions{ProtocolVersion: revision})
		Check(t, err)
		call := func(name string, args Args) string {
			result, err := session.CallTool(t.Context(), &mcp.CallToolParams{Name: name, Arguments: args})
			Check(t, err)
			return result.Content[0].(*mcp.TextContent).Text
		}
		Contains(t, session.InitializeResult().ProtocolVersion, revision)
		listed, err := session.ListTools(t.Context(), nil)
		Check(t, err)
		has := func(name string) bool {
			return slices.ContainsFunc(listed.Tools, func(t *mcp.Tool) bool { return t.Name == name })
		}
		if !has("read") || has("exec") || has("gateway") {
			t.Errorf("%s lists the wrong tools", revision)
		}
		Contains(t, call("read", Args{"path": "a.txt"}), "hello")
		Contains(t, call("read", Args{"path": "../outside.txt"}), "approved")
		Contains(t, call("exec", Args{"command": "true"}), "gateway.tools.allow")
		u.OK("config", "unset", "gateway.tools")
		Contains(t, call("read", Args{"path": "a.txt"}), "not available")
		session.Close()
		expect(t, http.StatusRequestEntityTooLarge)(g.Request("POST", "/mcp", string(make([]byte, 2<<20+1)),
			"Accept", "application/json, text/event-stream", "Mcp-Protocol-Version", revision))
	}
}

func TestMCPConformance(t *testing.T) {
	suite := filepath.Join(clitest.NodePackage(t, "@modelcontextprotocol/conformance"), "dist/index.js")
	endpoint := withToken(t, clitest.New(t, "").Gateway())
	for _, scenario := range []string{"server-initialize", "ping", "tools-list", "dns-rebinding-protection"} {
		run := exec.CommandContext(t.Context(), "node", "--import", clitest.RepoPath("test/web/glob-for-node20.js"), suite, "server", "--url", endpoint, "--scenario", scenario)
		run.Dir = t.TempDir()
		output, err := run.CombinedOutput()
		if err != nil {
			t.Fatalf("%s: %v\n%.3000s", scenario, err, output)
		}
		Contains(t, string(output), " 0 failed")
	}
}
