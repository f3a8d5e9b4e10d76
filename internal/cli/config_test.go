package cli_test

import (
	"os"
	"strings"
	"testing"

	. "github.com/chela/chela/internal/apptest"
	"github.com/chela/chela/internal/clitest"
)

func TestConfigCommands(t *testing.T) {
	u := clitest.New(t, "{\n  gateway: {port: 'broken'}, // mine\n}\n")
	file := u.Home + "/config.json"
	_, problem := u.Run(1, "config", "validate")
	Contains(t, problem, "config.json:2: gateway.port")
	u.OK("config", "set", "gateway.port", "1234")
	u.OK("config", "set", "tools.deny", "['exec']")
	u.OK("config", "set", "tools.deny[1]", "group:web")
	fromInput := u.Command("config", "set", "gateway.auth.token", "-")
	fromInput.Stdin = strings.NewReader("\ufeff12345\r\n")
	Check(t, fromInput.Run())
	const want = "{\n  gateway: {port: 1234, auth: {token: \"12345\"}}, // mine\n  tools: {\n    deny: [\"exec\", \"group:web\"]\n  },\n}\n"
	u.Holds(file, want)

	for _, bad := range [][]string{{"gateway.port", "high"}, {"tools.denny", "[]"}, {"tools.deny[5]", "a"}, {"tools.deny[0]", "exce"}, {"tools.exec.node", "${UNSET}"}} {
		u.Run(1, "config", "set", bad[0], bad[1])
	}
	u.OK("config", "set", "gateway.auth.token", strings.TrimSpace(u.OK("config", "get", "gateway.auth.token")))
	u.Holds(file, want)
	Lacks(t, u.OK("config", "get"), "12345")
	if got := u.OK("config", "get", "tools.deny[1]"); got != "group:web\n" {
		t.Errorf("got %q", got)
	}
	u.OK("config", "set", "agents.defaults.model", "a/b")
	u.OK("config", "set", "agents.defaults.model.fallbacks[0]", "c/d")
	Contains(t, u.OK("config", "get", "agents.defaults.model"), `"primary": "a/b"`, `"fallbacks": ["c/d"]`)
	u.Run(2, "config", "bogus")
	u.OK("config", "unset", "tools.deny")
	u.Run(1, "config", "get", "tools.deny")
	Contains(t, u.OK("config", "validate"), "is valid")
	Contains(t, u.OK("config", "schema"), `"customBindHost"`, `"loopback"`)
}

func TestDoctorOnConfigStoreAndGateway(t *testing.T) {
	u := clitest.New(t, `{gateway: {bind: "lan", auth: {token: "short"}}}`)
	Check(t, os.Chmod(u.Home, 0o755))
	u.Put(u.Home+"/state.db", strings.Repeat("not a database ", 100))
	stdout, _ := u.Run(1, "doctor")
	Contains(t, stdout, "other users can read", "state.db", "not a database", "without TLS", "under 16 characters", "not running")
}
