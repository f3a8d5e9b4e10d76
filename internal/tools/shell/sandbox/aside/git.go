package aside

import (
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/chela/chela/internal/gitconfig"
)

func (s *scan) repository(top string) {
	if s.tops[top] {
		return
	}
	s.tops[top] = true
	dir, ok := s.resolve(top, ".git")
	if !ok {
		return
	}
	if pointer, isFile := s.read(dir); isFile {
		dir, ok = s.resolve("/", gitconfig.Pointer(top, string(pointer.content)))
	}
	if ok {
		s.gitDir(dir, top)
	}
}

func (s *scan) gitDir(dir, top string) {
	// Whatever is called .git counts even without a HEAD, which a later command could add.
	if s.dirs[dir] || filepath.Base(dir) != ".git" && unix.Lstat(dir+"/HEAD", new(unix.Stat_t)) != nil {
		return
	}
	s.dirs[dir] = true
	s.list(dir)
	for _, name := range []string{"config", "config.worktree"} {
		if content := s.file(dir, name, true).content; s.against == nil {
			s.hooks = append(s.hooks, gitconfig.HookDirs(top, string(content))...)
		}
	}
	// This file sends git elsewhere for config and hooks. Only a worktree's usual one is harmless.
	if common := s.file(dir, "commondir", false); string(common.content) == "../..\n" && filepath.Base(filepath.Dir(dir)) == "worktrees" {
		delete(s.items, dir+"/commondir")
		s.gitDir(filepath.Dir(filepath.Dir(dir)), top)
	}
	s.hookDir(dir, "hooks", func(name string) bool { return !strings.HasSuffix(name, ".sample") })
	for _, name := range []string{"modules", "worktrees"} {
		if nested, ok := s.resolve(dir, name); ok {
			s.gitDirsUnder(nested, top)
		}
	}
}

func (s *scan) gitDirsUnder(dir, top string) {
	for _, entry := range s.list(dir) {
		if path := filepath.Join(dir, entry.Name()); entry.IsDir() {
			if s.gitDir(path, top); !s.dirs[path] { // a submodule's name may have slashes
				s.gitDirsUnder(path, top)
			}
		}
	}
}

func (s *scan) hookDir(from, name string, isHook func(string) bool) {
	if dir, ok := s.resolve(from, name); ok {
		for _, entry := range s.list(dir) {
			if isHook(entry.Name()) {
				s.tree(dir, entry.Name())
			}
		}
	}
}
