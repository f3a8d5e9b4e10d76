package sandbox

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"

	"github.com/chela/chela/internal/config"
	"github.com/chela/chela/internal/gitconfig"
	"github.com/chela/chela/internal/workspace"
)

const maxIncludeDepth = 10 // as in git

// allowRepository opens the git directory of a workspace that is a subfolder, a linked worktree or a submodule.
func (g *grants) allowRepository(start string) {
	for dir := start; dir != "/" && !g.holdsClosed(dir); dir = filepath.Dir(dir) {
		dotGit := filepath.Join(dir, ".git")
		info, err := os.Lstat(dotGit)
		if err != nil {
			continue
		}
		if info.IsDir() && dir != start {
			g.allowWrite(dotGit)
		} else if info.Mode().IsRegular() {
			g.allowLinked(dotGit)
		}
		if dir != start { // git looks through the whole tree for changes, and at what it should ignore
			g.list = append(g.list, dir)
		}
		for above := start; above != dir; {
			above = filepath.Dir(above)
			for _, name := range []string{".git", ".gitignore", ".gitattributes", ".gitmodules"} {
				if info, err := os.Lstat(filepath.Join(above, name)); err == nil && info.Mode().IsRegular() {
					g.allowRead(filepath.Join(above, name))
				}
			}
		}
		return
	}
}

// allowLinked follows a .git file. A command could have written that, so the directory must point back.
func (g *grants) allowLinked(dotGit string) {
	tree := filepath.Dir(dotGit)
	gitDir, ok := g.resolve(gitconfig.Pointer(tree, workspace.ReadSmall(dotGit)))
	if !ok {
		return
	}
	leadsTo := func(path, want string) bool {
		real, err := workspace.RealPath(gitconfig.Pointer(gitDir, path))
		return err == nil && real == want
	}
	if parent := filepath.Dir(gitDir); filepath.Base(parent) == "worktrees" && leadsTo(workspace.ReadSmall(filepath.Join(gitDir, "gitdir")), dotGit) {
		g.allowWrite(filepath.Dir(parent))
		return
	}
	entries, _ := gitconfig.Parse(workspace.ReadSmall(filepath.Join(gitDir, "config"))) // a broken one points nowhere
	if slices.ContainsFunc(entries, func(e gitconfig.Entry) bool { return e.Key() == "core.worktree" && leadsTo(e.Value, tree) }) {
		g.allowWrite(gitDir)
	}
}

// allowGitConfig opens git's user config and the files that it names, but not the credentials beside them.
func (g *grants) allowGitConfig(policy Policy) {
	dir := filepath.Join(cmp.Or(policy.Environ["XDG_CONFIG_HOME"], filepath.Join(policy.UserHome, ".config")), "git")
	for _, path := range []string{filepath.Join(policy.UserHome, ".gitconfig"), filepath.Join(dir, "config"), policy.Environ["GIT_CONFIG_GLOBAL"]} {
		g.allowConfigFile(path, policy.UserHome, 0)
	}
	for _, name := range []string{"ignore", "attributes"} {
		g.allowRead(filepath.Join(dir, name))
		g.watch(filepath.Join(dir, name), false)
	}
}

func (g *grants) allowConfigFile(path, home string, depth int) {
	if !filepath.IsAbs(path) {
		return
	}
	g.watch(path, true)
	if _, ok := g.resolve(path); !ok || depth > maxIncludeDepth {
		return
	}
	g.allowRead(path)
	entries, _ := gitconfig.Parse(workspace.ReadSmall(path)) // git will report a broken one
	for _, entry := range entries {
		named := gitconfig.Pointer(filepath.Dir(path), config.ExpandHome(entry.Value, home))
		switch entry.Section + "." + entry.Name {
		case "include.path", "includeif.path":
			g.allowConfigFile(named, home, depth+1)
		case "core.excludesfile", "core.attributesfile", "core.hookspath", "commit.template", "init.templatedir":
			g.allowRead(named)
			g.watch(named, false)
		}
	}
}
