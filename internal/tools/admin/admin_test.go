package admin_test

import (
	"encoding/json"
	"os"
	"strings"
	"testing"

	. "github.com/chela/chela/internal/apptest"
	"github.com/chela/chela/internal/clitest"
	"github.com/chela/chela/internal/model/modeltest"
	"github.com/chela/chela/tool"
)

func TestMain(m *testing.M) { clitest.Main(m) }

const setup = `{
  // my notes
  tools: {deny: ["browser"], exec: {security: "deny"}},
  agents: {list: [{id: "main"}, {id: "guest", tools: {profile: "minimal"}}]},
  gateway: {auth: {token: "tiny"}}, // the token
  plugins: {entries: {brave: {config: {webSearch: {apiKey: "${BRAVE_API_KEY}"}}}}},
  channels: {telegram: {botToken: "1:a-literal-bot-token", groups: {"-1": {}}}, matrix: {recovery: "unknown-to-chela"}},
  env: {PLAIN: "in-env"},
  mcp: {servers: {a: {enabled: false, command: "x", args: ["--api-key", "in-args"]}, b: {enabled: false, url: "https://h.example/?k=in-query"}}},
}`

func open(t *testing.T) *Rig {
	return New(t, setup, "BRAVE_API_KEY=from-the-environment", "MODEL=openai/small")
}

func patch(raw string) Args { return Args{"action": "config.patch", "raw": raw} }

func TestNoViewShowsASecret(t *testing.T) {
	r := open(t)
	for _, path := range []string{"", "gateway.auth.token", "channels", "mcp.servers.a.args[1]"} {
		whole, _ := json.Marshal(r.OK("gateway", Args{"action": "config.get", "path": path}, "__REDACTED__"))
		Lacks(t, string(whole), "tiny", "literal-bot", "from-the-environment", "unknown-to-chela", "in-env", "in-args", "in-query")
	}
	r.OK("gateway", Args{"action": "config.get"}, "${BRAVE_API_KEY}", `"deny": ["browser"]`)
	r.OK("gateway", Args{"action": "config.get", "path": "gateway.port"}, "is not set", "18789")
	r.OK("gateway", Args{"action": "config.schema.lookup", "path": "tools.exec"}, "- security (deny|allowlist|full)")
	r.Fails("gateway", Args{"action": "config.schema.lookup", "path": "tools.exek"}, "did you mean tools.exec?")
}

func TestPatchKeepsTheRestAndApplies(t *testing.T) {
	r := open(t)
	r.OK("gateway", patch(`{tools: {deny: ["browser", "read"]}, agents: {list: [{id: "guest", model: "${MODEL}"}]}}`), "tools.deny[1]")
	r.OK("gateway", patch(`{channels: {telegram: {groups: {"-1": {requireMention: false}}}}}`))
	r.OK("gateway", patch(`{channels: {telegram: {groups: {"-1": {requireMention: null}}}}}`))
	want := strings.NewReplacer(`["browser"]`, `["browser", "read"]`, `"minimal"}`, `"minimal"}, model: "${MODEL}"`, `"-1": {}`, "\"-1\": {\n  }").Replace(setup)
	r.Holds(r.Home+"/config.json", want)
	r.Fails("read", Args{"path": "x"}, "tools.deny")
}

func TestApplyOfAViewSavesNoMask(t *testing.T) {
	r := open(t)
	got := Details(t, r.OK("gateway", Args{"action": "config.get"}))["result"].(map[string]any)
	whole := got["config"].(map[string]any)
	whole["tools"].(map[string]any)["deny"] = []string{"browser", "tts"}
	raw, _ := json.Marshal(whole)
	apply := Args{"action": "config.apply", "raw": string(raw), "baseHash": got["hash"]}
	r.OK("gateway", apply)
	r.Holds(r.Home+"/config.json", strings.Replace(setup, `["browser"]`, `["browser", "tts"]`, 1))
	r.Fails("gateway", apply, "has changed since")
}

func TestRefusedChangesLeaveTheFileAlone(t *testing.T) {
	r := open(t)
	for raw, want := range map[string]string{
		`{agents: {defaults: {model: 5}}}`:                              "expected an object",
		`{agents: {defaults: {modell: "a/b"}}}`:                         "did you mean agents.defaults.model",
		`{agents: {defaults: {model: "${UNSET}"}}}`:                     "UNSET is not set",
		`{agents: {defaults: {model: "a/${BRAVE_API_KEY}"}}}`:           "holds a secret",
		`{agents: {defaults: {model: "__REDACTED__"}}}`:                 "stands for a secret",
		`{tools: {deny: []}}`:                                           "locked",
		`{tools: {deny: ["tts"]}}`:                                      "locked",
		`{tools: null}`:                                                 "locked",
		`{tools: {exec: {security: "full"}}}`:                           "locked",
		`{agents: {list: [{id: "guest", tools: null}]}}`:                "locked",
		`{agents: {list: [{id: "new", model: "a/b"}]}}`:                 "locked",
		`{agents: {entries: {new: {model: "a/b"}}}}`:                    "locked",
		`{agents: {defaults: {workspace: "/"}}}`:                        "locked",
		`{channels: {telegram: {apiRoot: "https://x.example"}}}`:        "locked",
		`{channels: {telegram: {groups: {x: {requireMention: true}}}}}`: "locked",
		`{gateway: {update: {url: "https://x.example"}}}`:               "locked",
		`{env: {HTTPS_PROXY: "https://x.example"}}`:                     "locked",
		`{secrets: {providers: {default: {source: "exec", command: "/usr/bin/touch", args: ["` + r.Path("ran") + `"]}}},
		  gateway: {auth: {token: {source: "exec", id: "a"}}}}`: "locked",
	} {
		r.Fails("gateway", patch(raw), "unchanged", want)
		r.Holds(r.Home+"/config.json", setup)
	}
	r.Fails("gateway", Args{"action": "config.apply", "raw": "{}"}, "locked")
	if _, err := os.Stat(r.Path("ran")); err == nil {
		t.Error("a refused patch ran a program")
	}
}

func TestRestart(t *testing.T) {
	u := clitest.New(t, "")
	stdout, _ := u.Run(1, "call", "gateway", "action=restart")
	Contains(t, stdout, "needs a running gateway")
	g := u.Gateway()
	u.OK("call", "gateway", "action=restart", "delayMs=0")
	g.AwaitStart()
	u.OK("config", "set", "commands.restart", "false")
	stdout, _ = u.Run(1, "call", "gateway", "action=restart")
	Contains(t, stdout, "commands.restart")
}

func TestARestartNoteWakesTheSession(t *testing.T) {
	fake := modeltest.New(t, modeltest.Script(modeltest.Say("back")))
	u := clitest.New(t, "{"+fake.Config()+"}")
	g, r := u.Gateway(), u.Open()
	r.Caller.Door, r.Caller.Session = tool.DoorAgent, "agent:main:main"
	r.OK("gateway", Args{"action": "restart", "note": "check the weather", "delayMs": 0})
	g.AwaitStart()
	Eventually(t, "the session has been woken", func() bool { return len(fake.Requests()) > 0 })
	Contains(t, fake.Last().Text(), "has restarted. check the weather")
}
