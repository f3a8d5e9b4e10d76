// Package protect names the places in a workspace whose content acts later, outside the sandbox.
package protect

import (
	"path/filepath"
	"slices"
	"strings"
)

// Kind says how a file acts later.
type Kind int

const (
	// Ordinary files do nothing until someone chooses to run them.
	Ordinary Kind = iota
	// Runs is for what git, an editor or an MCP client runs by itself. A change always needs approval.
	Runs
	// Instructs is for instruction files, skills and plugins. A change needs approval after outside content.
	Instructs
)

// Paths lists the files and directories of a kind, relative to a project's top. Git's own are not among them.
func Paths(kind Kind) []string {
	switch kind {
	case Runs:
		return []string{
			".mcp.json", ".cursor/mcp.json", ".cursor/hooks.json", ".vscode/mcp.json", ".vscode/tasks.json",
			".claude/settings.json", ".claude/settings.local.json", ".codex/config.toml", ".gemini/settings.json",
		}
	case Instructs:
		return []string{
			"AGENTS.md", "SOUL.md", "TOOLS.md", "IDENTITY.md", "USER.md", "HEARTBEAT.md", "BOOT.md", "BOOTSTRAP.md",
			"CLAUDE.md", "CLAUDE.local.md", "GEMINI.md", ".cursorrules", ".github/copilot-instructions.md",
			"skills", ".agents", ".chela", ".claude/skills", ".claude/commands", ".claude/agents", ".cursor/rules", ".cursor/commands",
			".claude-plugin", ".codex-plugin", ".cursor-plugin",
		}
	}
	return nil
}

// Of says what a path is. Both it and the workspace are absolute and pass through no link.
// Case is ignored, as some file systems ignore it.
func Of(workspace, path string) Kind {
	name, err := filepath.Rel(workspace, path)
	if err != nil || !filepath.IsLocal(name) {
		return Ordinary
	}
	name = "/" + strings.ToLower(name) + "/"
	within := func(listed string) bool {
		if listed == "skills" { // too common a name to mean skills anywhere but at the top
			return strings.HasPrefix(name, "/skills/")
		}
		return strings.Contains(name, "/"+strings.ToLower(listed)+"/")
	}
	switch {
	case steersGit(name) || slices.ContainsFunc(Paths(Runs), within):
		return Runs
	case slices.ContainsFunc(Paths(Instructs), within):
		return Instructs
	}
	return Ordinary
}

// steersGit holds for hooks, config, and the files that send git to another directory for them.
func steersGit(name string) bool {
	_, inner, found := strings.Cut(name, "/.git/")
	return found && (inner == "" || slices.ContainsFunc(strings.Split(inner, "/"), func(part string) bool {
		return slices.Contains([]string{"hooks", "config", "config.worktree", "commondir", "git-rebase-todo"}, part)
	}))
}
