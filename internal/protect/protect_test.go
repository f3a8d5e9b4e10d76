package protect

import (
	"path/filepath"
	"strings"
	"testing"
)

func TestOf(t *testing.T) {
	for want, names := range map[Kind]string{
		Runs:      ".git .git/config .GIT/Hooks/pre-commit sub/.git/hooks/x .git/modules/m/config .git/commondir .mcp.json a/.mcp.json .claude/settings.json",
		Instructs: "AGENTS.md sub/agents.md skills/x/SKILL.md .agents/skills/x/run.sh .claude-plugin/plugin.json",
		Ordinary:  ". main.go .gitignore .git/info/exclude src/hooks/use.js config src/skills/a.go my.mcp.json ../other/.mcp.json MEMORY.md",
	} {
		for name := range strings.FieldsSeq(names) {
			if got := Of("/work", filepath.Join("/work", name)); got != want {
				t.Errorf("%s is of kind %d, want %d", name, got, want)
			}
		}
	}
}
