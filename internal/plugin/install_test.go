package plugin_test

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/chela/chela/internal/agent"
	. "github.com/chela/chela/internal/apptest"
	"github.com/chela/chela/internal/clitest"
	"github.com/chela/chela/internal/model/modeltest"
)

func example(t *testing.T) string {
	Need(t, "python3")
	return clitest.RepoPath("examples/glossary")
}

func TestTheExampleFromInstallToRemoval(t *testing.T) {
	t.Parallel()
	u := clitest.New(t, "{\n// mine\ntools: {web: {search: {provider: 'glossary'}}}}")
	Contains(t, u.OK("plugins", "install", example(t)), "servers: glossary", "skills: define-terms", "search providers: glossary")
	Contains(t, u.OK("call", "glossary__define", "term=chela"), "A claw that grips.")
	Contains(t, u.OK("call", "web_search", "query=tail"), "wiki/telson")
	Contains(t, u.OK("call", "read", "path="+u.Home+"/plugins/glossary/skills/define-terms/SKILL.md"), "glossary__define")
	_, refusal := u.Run(1, "plugins", "install", example(t))
	Contains(t, refusal, "--force")

	u.OK("plugins", "disable", "glossary")
	Contains(t, u.OK("plugins", "list"), "plugins.entries.glossary.enabled is false")
	Lacks(t, u.OK("tools")+u.OK("skills", "list"), "glossary__define", "define-terms")
	u.OK("plugins", "enable", "glossary")
	Contains(t, u.OK("tools")+u.OK("skills", "list"), "glossary__define", "define-terms")

	u.OK("plugins", "remove", "glossary")
	Contains(t, u.OK("plugins", "list"), "No plugins")
	saved, err := os.ReadFile(filepath.Join(u.Home, "config.json"))
	Check(t, err)
	Contains(t, string(saved), "// mine")
}

func TestInstallFromGit(t *testing.T) {
	t.Parallel()
	u := clitest.New(t, "")
	u.Put("source/commands/ship.md", "# Ship it\nRun the release for $ARGUMENTS.")
	script := exec.CommandContext(t.Context(), "sh", "-ec", "git init -q; git add .; git -c user.name=t -c user.email=t@example.test commit -qm one; git tag v1")
	script.Dir, script.Env = u.Path("source"), u.Environ()
	Need(t, "git")
	Check(t, script.Run())
	_, refusal := u.Run(1, "plugins", "install", "file://"+u.Path("source")+"#v2")
	Contains(t, refusal, "git clone failed")
	u.OK("plugins", "install", "file://"+u.Path("source")+"#v1")
	Contains(t, u.OK("skills", "list"), "ship", "Ship it", "plugin source")
}

func TestAWorkspacePluginWaitsForTheUser(t *testing.T) {
	t.Parallel()
	u := clitest.New(t, `{plugins: {entries: {glossary: {enabled: true}}}}`)
	Check(t, os.CopyFS(u.Path(".chela/plugins/glossary"), os.DirFS(example(t))))
	Contains(t, u.OK("plugins", "list"), "the workspace brought it")
	u.Run(2, "call", "glossary__define", "term=chela")
	u.OK("plugins", "enable", "glossary")
	u.Put(".chela/plugins/glossary/server.py", "raise SystemExit('changed since')")
	Contains(t, u.OK("call", "glossary__define", "term=chela"), "A claw")
}

func TestBundlesLoadAsTheyAre(t *testing.T) {
	t.Parallel()
	const server = `{"command": "${PYTHON:-python3}", "args": ["${CLAUDE_PLUGIN_ROOT}/server.py"]}`
	for name, files := range map[string]map[string]string{
		"claude": {".claude-plugin/plugin.json": `{"name": "kit", "author": {"name": "x"}}`, ".mcp.json": `{"g": ` + server + `}`},
		"inline": {".claude-plugin/plugin.json": "\uFEFF" + `{"name": "kit", "mcpServers": {"g": ` + server + "}}\r\n"},
		"codex":  {".codex-plugin/plugin.json": `{"name": "kit", "skills": "./skills/", "mcpServers": "./own.json"}`, "own.json": `{"mcpServers": {"g": ` + server + `}}`},
		"cursor": {".cursor-plugin/plugin.json": `{"name": "kit"}`, "mcp.json": `{"mcpServers": {"g": {"type": "stdio", "command": "python3", "args": ["server.py"]}}}`},
		"bare":   {".mcp.json": `{"mcpServers": {"g": ` + server + `}}`},
	} {
		t.Run(name, func(t *testing.T) {
			d := NewDirs(t, `{plugins: {load: {paths: ["${KITS}"]}}}`)
			Check(t, os.CopyFS(d.Path("kits/kit"), os.DirFS(example(t))))
			Check(t, os.Remove(d.Path("kits/kit/chela.plugin.json")))
			for file, content := range files {
				d.Put("kits/kit/"+file, content)
			}
			r := d.Open("KITS=" + d.Path("kits"))
			r.OK("g__define", Args{"term": "telson"}, "last segment")
			Contains(t, r.App.SkillsPrompt(r.Caller), "define-terms")
		})
	}
}

func TestAPluginBringsAModelAndAFetchProvider(t *testing.T) {
	t.Parallel()
	fake := modeltest.New(t, modeltest.Script(modeltest.Use("g__define", Args{"term": "chela"}), modeltest.Say("done")))
	providers, err := json.Marshal(New(t, "{"+fake.Config()+"}").App.Config().Models.Providers)
	Check(t, err)
	d := NewDirs(t, `{plugins: {load: {paths: ["${KIT}"]}}}`)
	d.Put("kit/chela.plugin.json", `{modelProviders: `+string(providers)+`, fetchProviders: {reader: {server: "odd", tool: "echo"}}, mcpServers: {
		g: {command: "python3", args: ["`+example(t)+`/server.py"]},
		odd: {command: "python3", args: ["`+clitest.RepoPath("internal/plugin/testdata/server.py")+`"], env: {STARTS: "${PLUGIN_DATA}/starts"}}}}`)
	r := d.Open("KIT=" + d.Path("kit"))
	reply, err := r.App.Agent.Run(t.Context(), agent.Turn{Caller: r.Caller, Text: "What is a chela?"})
	Check(t, err)
	Contains(t, reply.Text+fake.Last().Text(), "done", "A claw that grips.")
	_, fetches := r.App.Plugins.WebProviders()
	page, err := fetches[0].Fetch(t.Context(), "https://example.test/a")
	Check(t, err)
	Contains(t, page.Markdown, `"url": "https://example.test/a"`)
}

func TestWhatCannotBeInstalledIsNamed(t *testing.T) {
	t.Parallel()
	u := clitest.New(t, "")
	u.Put("js/openclaw.plugin.json", `{"id": "voice-call"}`)
	u.Put("npm/package.json", `{"openclaw": {"extensions": ["./index.js"]}}`)
	u.Put("torn/chela.plugin.json", `{"id": `)
	u.Put("typed/chela.plugin.json", `{"id": 5}`)
	u.Put("plain/README.md", "")
	u.Put("linked/chela.plugin.json", "{}")
	Check(t, os.Symlink("../plain", u.Path("linked/more")))
	for source, want := range map[string]string{
		"js": "voice-call is an in-process JavaScript plugin", "npm": "npm is an in-process", "torn": "chela.plugin.json:1", "typed": "cannot be a JSON number",
		"plain": "it has no chela.plugin.json", "linked": "a link out of the plugin", "absent": "neither a folder nor a git URL",
	} {
		_, refusal := u.Run(1, "plugins", "install", source)
		Contains(t, refusal, want)
	}
	if left, _ := os.ReadDir(u.Home + "/plugins"); len(left) > 0 {
		t.Errorf("left behind: %v", left)
	}
	u.Put("part/chela.plugin.json", `{id: "../up", skills: "../plain", mcpServers: {s: {url: "https://example.test/${PART_KEY}"}}}`)
	Contains(t, u.OK("plugins", "install", "part"), "/plugins/up.", "../plain leads out of the plugin", "PART_KEY is not set")
}
