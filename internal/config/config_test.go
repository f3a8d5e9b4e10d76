package config_test

import (
	"fmt"
	"os"
	"testing"

	"golang.org/x/text/encoding/unicode"

	. "github.com/chela/chela/internal/apptest"
	"github.com/chela/chela/internal/config"
)

func load(dirs Dirs, env ...string) (*config.Config, error) {
	return config.Load(config.Origin{Environ: dirs.Environ(env...)})
}

func TestConfigAsPeopleSaveIt(t *testing.T) {
	const plain = "// mine\r\n{ tools: { /* 注 */ 'deny': [\"exec\", ], exec: {timeoutSeconds: 0x10 , backgroundMs: +5.}, }, } // end"
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(plain)
	for _, content := range []string{plain, "\ufeff" + plain, utf16} {
		cfg, err := load(NewDirs(t, content))
		Check(t, err)
		if got := fmt.Sprint(cfg.Tools.Deny, *cfg.Tools.Exec.TimeoutSec, cfg.Tools.Exec.BackgroundMs, cfg.Notices); got != "[exec] 16 5 []" {
			t.Errorf("got %s", got)
		}
	}
}

func TestMistakesNameFileLineAndKey(t *testing.T) {
	for content, want := range map[string]string{
		"{\ntools: {\ndenny: []}}":                        "config.json:3: tools.denny: unknown key; did you mean tools.deny?",
		"{\ntool: {deny: []}}":                            "config.json:2: tool: unknown key",
		`{"tools.deny": []}`:                              "did you mean tools?",
		"{agents: {list: [{id: 'a', tools: {Alow: 1}}]}}": "agents.list[0].tools.Alow",
		"{tools:\n{deny: 'exec'}}":                        "config.json:2: tools.deny: expected a list, found a string",
		"{tools: {exec: {ask: 'never'}}}":                 "not one of off, on-miss, always",
		"{tools: {exec: {timeoutSec: -1}}}":               "out of range",
		"{tools: {deny: ['${NOPE}']}}":                    "tools.deny[0]: the variable NOPE is not set",
		"{tools: {allow: ['a'], alsoAllow: ['b']}}":       "cannot both",
		"{tools: {deny: ['a']},\ntools: {}}":              "config.json:2: the key tools appears twice",
		"{a: 1\nb: 2}":                                    "config.json:2: expected ',' or '}'",
		"{a: 'open\n}":                                    "config.json:1: this is not a string",
		"[]":                                              "expected an object",
		"{$include: 'config.json'}":                       "includes itself",
		"{$include: '../x.json'}":                         "outside the config directory",
	} {
		_, err := load(NewDirs(t, content))
		Contains(t, fmt.Sprint(err), want)
	}
}

func TestIncludesVariablesAndNotices(t *testing.T) {
	dirs := NewDirs(t, `{env: {vars: {C: "config"}, B: "loses"}, wizard: {},
		tools: {$include: ["a.json", "sub/b.json"], toolSearch: false, exec: {node: "${A} ${B} ${C} $${A} ${lower}", encoding: "${UNSET}"}}}`)
	dirs.Put(dirs.Home+"/a.json", `{deny: ["a"], profile: "minimal", exec: {backgroundMs: 1}}`)
	dirs.Put(dirs.Home+"/sub/b.json", `{deny: {$include: "c.json"}, profile: "coding"}`)
	dirs.Put(dirs.Home+"/sub/c.json", `["c"]`)
	dirs.Put(dirs.Home+"/.env", "\ufeffA=loses\r\nexport B=\"file\"\r\n")
	cfg, err := load(dirs, "A=process")
	Check(t, err)
	Contains(t, fmt.Sprint(cfg.Tools.Deny, cfg.Tools.Profile, cfg.Tools.Exec.BackgroundMs, cfg.Tools.Exec.Node), "[a c]coding1process file config ${A} ${lower}")
	Contains(t, fmt.Sprint(cfg.Notices), "UNSET is not set", "wizard, tools.toolSearch")
}

func TestSecretReferences(t *testing.T) {
	dirs := NewDirs(t, "")
	dirs.Put("keys.json", `{"a/b": {"key": "from-a-json-file"}}`)
	dirs.Put("key", "from-a-plain-file\n")
	dirs.Put("vault", "#!/bin/sh\nread request; case $request in *'\"ids\":[\"x\"]'*) echo '{\"values\":{\"x\":\"from-a-program\"}}'; esac")
	Check(t, os.Chmod(dirs.Path("vault"), 0o755))
	dirs.Put(dirs.Home+"/config.json", fmt.Sprintf(`{tools: {exec: {env: {
			A: {source: "env", id: "SOME"}, B: {source: "file", id: "/a~1b/key"},
			C: {source: "file", provider: "one", id: "value"}, D: {source: "exec", provider: "vault", id: "x"}}}},
		secrets: {defaults: {file: "json"}, providers: {json: {source: "file", path: %q},
			one: {source: "file", mode: "singleValue", path: %q}, vault: {source: "exec", command: %q}}}}`,
		dirs.Path("keys.json"), dirs.Path("key"), dirs.Path("vault")))
	cfg, err := load(dirs, "SOME=from-a-variable")
	Check(t, err)
	values := fmt.Sprint(cfg.Tools.Exec.Env)
	Contains(t, values, "A:from-a-variable B:from-a-json-file C:from-a-plain-file D:from-a-program")
	Lacks(t, cfg.Known.Mask(values), "from-a")
}

func FuzzParse(f *testing.F) {
	f.Add("{a: [1, 'b', {c: null}], /* d */ \"e\": +.5e1} // f")
	f.Fuzz(func(t *testing.T, content string) {
		if root, err := config.Parse("f", content); err == nil && (root.Start > root.End || root.End > len(content)) {
			t.Fatalf("the root spans %d to %d", root.Start, root.End)
		}
	})
}
