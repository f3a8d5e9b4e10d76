package protect

import (
	"path/filepath"
	"strings"

	"github.com/chela/chela/internal/gitconfig"
	"github.com/chela/chela/internal/workspace"
)

// IsHookName tells git's hooks from the other files that may share a directory which core.hooksPath names.
func IsHookName(name string) bool {
	return !strings.Contains(name, ".") && (strings.Contains(name, "-") || name == "update")
}

// IsHook reports whether a real path is a hook by the core.hooksPath of a repository above it.
func IsHook(path string) bool {
	if !IsHookName(filepath.Base(path)) {
		return false
	}
	dir := filepath.Dir(path)
	for top := dir; top != "/"; top = filepath.Dir(top) {
		for _, hooks := range gitconfig.HookDirs(top, workspace.ReadSmall(configOf(top))) {
			// Husky's hooks, in .husky/_, run the scripts of the same name beside that directory.
			if real, err := workspace.RealPath(hooks); err == nil && (real == dir || real == dir+"/_") {
				return true
			}
		}
	}
	return false
}

// configOf returns where the config of a repository, a worktree or a submodule at top would be.
func configOf(top string) string {
	dir := top + "/.git"
	if pointer := workspace.ReadSmall(dir); pointer != "" {
		dir = gitconfig.Pointer(top, pointer)
		if common := workspace.ReadSmall(dir + "/commondir"); common != "" {
			dir = gitconfig.Pointer(dir, common)
		}
	}
	return dir + "/config"
}
