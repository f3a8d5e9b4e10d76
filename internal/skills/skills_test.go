package skills_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"golang.org/x/text/encoding/unicode"

	. "github.com/chela/chela/internal/apptest"
	"github.com/chela/chela/internal/clitest"
)

func TestMain(m *testing.M) { clitest.Main(m) }

func put(t *testing.T, path, content string) {
	Check(t, os.MkdirAll(filepath.Dir(path), 0o700))
	Check(t, os.WriteFile(path, []byte(content), 0o700))
}

func skill(front string) string { return "---\n" + front + "\n---\nThe body: {baseDir}/run.sh\n" }

func TestFrontMatterAsPeopleWriteIt(t *testing.T) {
	plain := skill("name: tea\ndescription: Brew 绿茶")
	wide, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(plain)
	Check(t, err)
	for content, want := range map[string]string{
		plain: "Brew 绿茶", wide: "Brew 绿茶", "\uFEFF" + strings.ReplaceAll(plain, "\n", "\r\n"): "Brew 绿茶",
		skill("description: Use when: it rains"):                "Use when: it rains",
		skill("description: >-\n  Two\n  lines\nlicense: MIT"):  "Two lines",
		skill(`description: "A \"b\" </skill>"`):                `A "b" &lt;/skill&gt;`,
		skill("description: x\nargument-hint: [a] [b]\n# note"): "x",
	} {
		r := New(t, "")
		r.Put("skills/tea/SKILL.md", content)
		index := r.App.SkillsPrompt(r.Caller)
		Contains(t, index, "<name>tea</name><description>"+want+"</description><location>"+r.Path("skills/tea/SKILL.md"))
		Lacks(t, index, "The body")
	}
}

func TestGatesSayWhyASkillIsOff(t *testing.T) {
	r := New(t, `{skills: {entries: {keyed: {apiKey: "key-0123456789"}, alias: {enabled: false}, set: {config: {on: true}}}}}`, "PRESENT=1")
	gates := map[string][2]string{
		"program": {`{openclaw: {requires: {bins: ["sh", "no-such"]}}, /* JSON5 */}`, "needs the program no-such"},
		"any":     {`{"clawdbot": {"requires": {"anyBins": ["no-such", "sh"]}}}`, ""},
		"yaml":    {"\n  openclaw:\n    requires:\n      env:\n      - PRESENT\n      - ABSENT", "needs the variable ABSENT"},
		"keyed":   {`{openclaw: {primaryEnv: "TEA_KEY", requires: {env: ["TEA_KEY"]}}}`, ""},
		"always":  {`{openclaw: {always: true, requires: {bins: ["no-such"]}}}`, ""},
		"system":  {`{openclaw: {always: true, os: ["win32"]}}`, "only for win32"},
		"renamed": {`{openclaw: {skillKey: "alias"}}`, "skills.entries.alias.enabled is false"},
		"set":     {`{openclaw: {requires: {config: ["skills.entries.set.config.on", "channels.slack"]}}}`, "needs the setting channels.slack"},
	}
	for name, gate := range gates {
		r.Put("skills/group/"+name+"/SKILL.md", skill("description: x\nmetadata: "+gate[0]))
	}
	found := r.App.Skills(r.Caller)
	for _, s := range found {
		if s.Off != gates[s.Name][1] {
			t.Errorf("%s: %q", s.Name, s.Off)
		}
	}
	if env := r.App.SkillEnv(r.Caller); len(found) != len(gates) || env["TEA_KEY"] != "key-0123456789" {
		t.Errorf("%d skills, with %v", len(found), env)
	}
}

func TestLoadOrderAndBrokenSkills(t *testing.T) {
	u := clitest.New(t, `{agents: {defaults: {skills: ["tea"]}}}`)
	u.Put("skills/tea/SKILL.md", skill("description: the workspace's"))
	u.Put("skills/other/SKILL.md", skill("description: x"))
	u.Put("skills/torn/SKILL.md", "---\nname: torn\n")
	u.Put("skills/huge/SKILL.md", skill("description: x")+strings.Repeat("x", 256_000))
	u.Put("skills/gated/SKILL.md", skill("description: x\nmetadata: {openclaw: ["))
	put(t, u.Home+"/skills/tea/SKILL.md", skill("description: the user's"))
	outside := t.TempDir()
	put(t, outside+"/SKILL.md", skill("description: secret"))
	Check(t, os.Symlink(outside, u.Path("skills/escape")))
	listed := u.OK("skills", "list")
	Contains(t, listed, "the workspace's", "replaced by "+u.Path("skills/tea"), "not among the skills of the agent main",
		"no closing ---", "maxSkillFileBytes", "metadata cannot be read", "a link leads out")
	Lacks(t, listed, "secret")
	u.Run(1, "call", "read", "path="+outside+"/SKILL.md")
}

func TestTheUsersSkillsCanBeReadAndRun(t *testing.T) {
	r := New(t, "")
	linked := t.TempDir()
	put(t, r.Home+"/skills/tea/SKILL.md", skill("description: x"))
	put(t, r.Home+"/skills/tea/run.sh", "#!/bin/sh\necho steeped")
	put(t, linked+"/SKILL.md", skill("name: linked\ndescription: x"))
	Check(t, os.Symlink(linked, r.Home+"/skills/linked"))
	r.OK("read", Args{"path": r.Home + "/skills/tea/SKILL.md"}, "The body")
	r.OK("read", Args{"path": linked + "/SKILL.md"}, "The body")
	r.OK("exec", Args{"command": r.Home + "/skills/tea/run.sh"}, "steeped")
	r.Fails("write", Args{"path": r.Home + "/skills/tea/run.sh", "content": ""})
}

func TestTheIndexKeepsToItsLimits(t *testing.T) {
	r := New(t, `{skills: {limits: {maxSkillsInPrompt: 4, maxSkillsPromptChars: 1500}}}`)
	for i := range 6 {
		r.Put(fmt.Sprintf("skills/s%d/SKILL.md", i), skill("description: "+strings.Repeat("long ", 100)))
	}
	r.Put("skills/a/SKILL.md", skill("description: x\ndisable-model-invocation: true"))
	index := r.App.SkillsPrompt(r.Caller)
	Contains(t, index, "<name>s3</name>", "2 more did not fit")
	Lacks(t, index, "long long", "<name>a<")
}

func TestSkillsAreMCPPrompts(t *testing.T) {
	u := clitest.New(t, "")
	u.Put("skills/tea/SKILL.md", skill("description: Brew"))
	u.Put("skills/quiet/SKILL.md", skill("description: x\nuser-invocable: false"))
	client := u.MCP(nil)
	listed, err := client.ListPrompts(t.Context(), nil)
	Check(t, err)
	if len(listed.Prompts) != 1 || client.InitializeResult().Capabilities.Prompts == nil {
		t.Fatalf("prompts: %v", listed.Prompts)
	}
	got, err := client.GetPrompt(t.Context(), &mcp.GetPromptParams{Name: "tea", Arguments: map[string]string{"request": "two cups"}})
	Check(t, err)
	Contains(t, got.Messages[0].Content.(*mcp.TextContent).Text, u.Path("skills/tea/run.sh"), "Request: two cups")
}
