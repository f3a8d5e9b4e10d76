package gateway_test

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"

	. "github.com/chela/chela/internal/apptest"
	"github.com/chela/chela/internal/clitest"
)

func TestMain(m *testing.M) { clitest.Main(m) }

// expect returns a check of a reply's status and body.
func expect(t *testing.T, wantStatus int, wants ...string) func(int, string) {
	return func(status int, body string) {
		t.Helper()
		if status != wantStatus {
			t.Fatalf("status %d, want %d: %.500s", status, wantStatus, body)
		}
		Contains(t, body, wants...)
	}
}

func TestInvokeAnswersAsOpenClawDoes(t *testing.T) {
	u := clitest.New(t, `{gateway: {tools: {allow: ["read", "apply_patch", "process", "edit"], deny: ["edit"]}}}`)
	u.Put("a.txt", "hello")
	g := u.Gateway()
	const patch = `"args": {"input": "*** Begin Patch\n*** Add File: new.txt\n+x\n*** End Patch"}`
	for body, want := range map[string][]any{
		`{"tool": "read", "args": {"path": "a.txt"}}`:                 {200, `{"ok":true,"result":{"content":[{"type":"text","text":"hello`},
		`{"tool": "exec", "name": "read", "args": {"path": "a.txt"}}`: {200, "hello"},
		`{"tool": "read", "action": "x", "args": {"path": "a.txt"}}`:  {200, "hello"},
		`{"tool": "process", "action": "list", "args": 5}`:            {200, `"ok":true`},
		`{"tool": "apply_patch", "dryRun": true, ` + patch + `}`:      {200, `"kind":"write"`},
		`{"tool": "read"}`: {400, `"type":"tool_error"`},
		`{"args": {}}`:     {400, `"type":"invalid_request"`},
		`{"tool": `:        {400, `"type":"invalid_request"`},
		`{"tool": "read", "agentId": "main", "sessionKey": "agent:b:main"}`: {400, "belongs to"},
		`{"tool": "read", "args": {"path": "../outside"}}`:                  {403, `"requiresApproval":true`},
		`{"tool": "exec", "args": {"command": "true"}}`:                     {404, "gateway.tools.allow"},
		`{"tool": "exec", "dryRun": true, "args": {"command": "true"}}`:     {404, `"type":"not_found"`},
		`{"tool": "write", "args": {"path": "b", "content": ""}}`:           {404, `"type":"not_found"`},
		`{"tool": "edit"}`:           {404, "gateway.tools.deny"},
		`{"tool": "nope"}`:           {404, `"type":"not_found"`},
		strings.Repeat(" ", 2<<20+1): {413, `"type":"invalid_request_error"`},
	} {
		expect(t, want[0].(int), want[1].(string))(g.Request("POST", "/tools/invoke", body))
	}
	if tree := u.Tree(); len(tree) != 1 {
		t.Errorf("the workspace holds %v", tree)
	}
	expect(t, 405)(g.Request("GET", "/tools/invoke", ""))
}

func TestBeingLocalIsNoLogin(t *testing.T) {
	u := clitest.New(t, `{gateway: {auth: {mode: "none"}, publicUrl: "https://box.example"}}`)
	g := u.Gateway()
	if info, err := os.Stat(u.Home + "/gateway.token"); err != nil || info.Mode() != 0o600 || len(g.Token) < 26 {
		t.Fatalf("the token is %q in %v: %v", g.Token, info, err)
	}
	Lacks(t, g.Log(), g.Token)
	expect(t, 200, `"ok":true`)(g.Request("GET", "/healthz", "", "Authorization", ""))
	for _, path := range []string{"/tools/invoke", "/mcp"} {
		expect(t, 401, `{"error":{"type":"unauthorized"`)(g.Request("POST", path, "{}", "Authorization", ""))
		expect(t, 401)(g.Request("POST", path, "{}", "Authorization", "Bearer wrong"))
		for _, origin := range []string{"https://evil.example", "null", "http://127.0.0.1:1", "http://box.example"} {
			expect(t, 403)(g.Request("POST", path, "{}", "Origin", origin))
		}
		for _, host := range []string{"evil.example", "localhost.evil.example", "192.0.2.1"} {
			expect(t, 403)(g.Request("POST", path, "{}", "Host", host, "Origin", "http://"+host))
		}
	}
	expect(t, 403)(g.Request("GET", "/", "", "Upgrade", "websocket", "Origin", "https://evil.example"))
	expect(t, 200)(g.Request("GET", "/healthz", "", "Origin", g.URL))
	expect(t, 200)(g.Request("GET", "/healthz", "", "Origin", "https://box.example", "Host", "box.example"))
}

func TestFailedLoginsAreLimited(t *testing.T) {
	// A lockout protects what can be guessed. The gateway's own token cannot, so its owner stays in.
	for auth, afterwards := range map[string]int{`password: "guessable",`: 429, "": 400} {
		g := clitest.New(t, `{gateway: {auth: {`+auth+`rateLimit: {maxAttempts: 3}}}}`).Gateway()
		for _, status := range []int{401, 401, 401, 429} {
			expect(t, status)(g.Request("POST", "/tools/invoke", "{}", "Authorization", "Bearer guess"))
		}
		expect(t, afterwards)(g.Request("POST", "/tools/invoke", "{}"))
	}
}

func TestTLSFromFiles(t *testing.T) {
	donor := httptest.NewTLSServer(nil)
	defer donor.Close()
	key, err := x509.MarshalPKCS8PrivateKey(donor.TLS.Certificates[0].PrivateKey)
	Check(t, err)
	u := clitest.New(t, `{gateway: {tls: {certPath: "cert.pem", keyPath: "key.pem"}}}`)
	_, problem := u.Run(1, "gateway", "--port", "0")
	Contains(t, problem, "gateway.tls", "cert.pem")
	u.Put(u.Home+"/cert.pem", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: donor.Certificate().Raw})))
	u.Put(u.Home+"/key.pem", string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})))
	g := u.Gateway()

	request, _ := http.NewRequest(http.MethodGet, g.URL+"/healthz", nil)
	request.Host = "example.com" // a name in the certificate
	response, err := donor.Client().Do(request)
	Check(t, err)
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK || response.TLS.Version < tls.VersionTLS12 {
		t.Error(fmt.Sprint(response))
	}
}
