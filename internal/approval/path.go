package approval

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/chela/chela/internal/config"
	"github.com/chela/chela/internal/protect"
	"github.com/chela/chela/internal/store"
	"github.com/chela/chela/internal/workspace"
	"github.com/chela/chela/tool"
)

// places holds real paths. One that cannot be resolved is "".
type places struct {
	state, home string
	// settings are the files that policy is read from, and the links that lead to them.
	settings []string
}

func placesOf(cfg *config.Config) places {
	found := places{state: realPath(cfg.Home), home: realPath(cfg.UserHome)}
	for _, path := range append([]string{cfg.Path, filepath.Join(cfg.Home, "config.json"), filepath.Join(cfg.Home, ".env")}, cfg.Includes...) {
		found.settings = append(found.settings, realPath(path), filepath.Join(realPath(filepath.Dir(path)), filepath.Base(path)))
	}
	return found
}

func realPath(path string) string {
	resolved, _ := workspace.RealPath(path)
	return resolved
}

// under is workspace.Contains for refusals: it ignores case, as some file systems do.
func under(dir, path string) bool {
	return dir != "" && workspace.Contains(strings.ToLower(dir), strings.ToLower(path))
}

func (g *Gate) judgePath(caller tool.Caller, spec tool.Spec, act tool.Act) (*doubt, error) {
	at, path, writes := g.places(), act.Target, act.Kind == tool.WriteFile
	base, err := workspace.RealPath(caller.Workspace)
	if err != nil {
		return nil, err
	}
	// Closing a second descriptor of the database would also drop SQLite's locks on it.
	if strings.HasPrefix(strings.ToLower(path), strings.ToLower(filepath.Join(at.state, store.FileName))) {
		return nil, tool.Errorf(tool.Denied, "%s is chela's own database, which no tool may open", path)
	}
	if writes && slices.ContainsFunc(at.settings, func(file string) bool { return under(path, file) }) {
		return nil, tool.Errorf(tool.Denied, "%s holds chela's own settings, which no file tool may change. Ask the user to edit it.", path)
	}
	inside := workspace.Contains(base, path)
	wide := under(base, at.state) || under(base, at.home)
	if !writes && (inside && !wide || g.isReadable(caller, path)) {
		return nil, nil
	}
	why, top := "the workspace contains the home directory or chela's state", base
	if !inside {
		if err := g.refuseOutside(caller, spec, path); err != nil {
			return nil, err
		}
		if !writes && slices.ContainsFunc(g.scratch(base), func(dir string) bool { return workspace.Contains(dir, path) }) {
			return nil, nil
		}
		why, top = "outside the workspace", "/"
	}
	switch {
	case writes && (isOfKind(protect.Runs, top, path) || protect.IsHook(path)):
		return doubtf(act, "write %s (git or an editor runs what it says, outside the sandbox)", path), nil
	case writes && g.marked(caller) && isOfKind(protect.Instructs, top, path):
		return doubtf(act, "write %s (it instructs later sessions, and %s)", path, afterOutsideContent), nil
	case inside && !wide:
		return nil, nil
	case under(at.state, path):
		return doubtf(act, "%s %s (%s, in chela's own state)", act.Kind, path, why), nil
	}
	rules, err := g.rulesFor(caller, act.Kind)
	if err != nil || slices.ContainsFunc(rules, func(r Rule) bool { return r.Path == path || r.Tree && workspace.Contains(r.Path, path) }) {
		return nil, err
	}
	found := doubtf(act, "%s %s (%s)", act.Kind, path, why)
	found.rules = []Rule{{Agent: caller.Agent, Kind: act.Kind, Path: path}}
	return found, nil
}

func (g *Gate) isReadable(caller tool.Caller, path string) bool {
	return slices.ContainsFunc(g.readable(g.cfg, caller), func(dir string) bool {
		dir = realPath(dir)
		return dir != "" && workspace.Contains(dir, path)
	})
}

func (g *Gate) refuseOutside(caller tool.Caller, spec tool.Spec, path string) error {
	agent, _ := g.cfg.Agent(caller.Agent)
	if config.Or(agent.Tools.FS.WorkspaceOnly, config.Or(g.cfg.Tools.FS.WorkspaceOnly, false)) {
		return tool.Errorf(tool.Denied, "%s is outside the workspace, and tools.fs.workspaceOnly is set", path)
	}
	if spec.Name == "apply_patch" && g.cfg.ExecFor(caller.Agent).ApplyPatch.WorkspaceOnly {
		return tool.Errorf(tool.Denied, "%s is outside the workspace, and tools.exec.applyPatch.workspaceOnly is set", path)
	}
	return nil
}

// isOfKind reports whether a path is protected, by its own name or as the end of a link with such a name.
func isOfKind(kind protect.Kind, top, path string) bool {
	names := protect.Paths(kind)
	if kind == protect.Runs {
		names = append(names, ".git/hooks")
	}
	return protect.Of(top, path) == kind || slices.ContainsFunc(names, func(name string) bool {
		link := filepath.Join(top, name)
		_, notLink := os.Readlink(link)
		return notLink == nil && under(realPath(link), path)
	})
}
