package sandbox

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/chela/chela/internal/workspace"
)

// programFolders are the names beside a bin or shims folder that toolchains and their version managers run from.
const programFolders = "bin sbin lib lib64 libexec include share pyvenv.cfg conda-meta ssl jmods release" +
	" shims versions version plugins pyenv.d rbenv.d completions installs tools config.toml"

// allowToolchains opens the program folders behind PATH, but not what else lies beside them.
func (g *grants) allowToolchains(policy Policy) {
	home, _ := workspace.RealPath(policy.UserHome) // an unknown home matches no folder
	seen := map[string]bool{}
	for _, entry := range filepath.SplitList(policy.Path) {
		dir, ok := g.resolve(entry)
		if !ok || under(g.read, dir) || seen[entry] || g.holdsClosed(dir) {
			continue
		}
		seen[entry] = true
		g.watch(dir, true)
		g.allowToolchain(dir, home)
		// Installers such as pipx and npm link their programs in from elsewhere.
		programs, _ := os.ReadDir(dir) // what cannot be listed adds nothing
		for _, program := range programs {
			if program.Type()&os.ModeSymlink != 0 {
				g.allowProgram(filepath.Join(dir, program.Name()), home)
			}
		}
		if _, err := os.Stat(filepath.Join(dir, "rustup")); err == nil {
			g.allowRead(cmp.Or(policy.Environ["RUSTUP_HOME"], filepath.Join(home, ".rustup")))
		}
	}
	for _, versions := range []string{".tool-versions", ".python-version", ".ruby-version", ".node-version", ".nvmrc"} {
		g.allowRead(filepath.Join(home, versions))
	}
}

func (g *grants) allowProgram(link, home string) {
	program, ok := g.resolve(link)
	if info, err := os.Stat(program); !ok || err != nil || info.IsDir() || info.Mode()&0o111 == 0 || under(g.read, program) {
		return
	}
	if before, _, found := strings.Cut(program, "/node_modules/"); found {
		g.allowRead(before + "/node_modules")
	} else if dir := filepath.Dir(program); filepath.Base(dir) == "bin" {
		g.allowToolchain(dir, home)
	} else {
		g.allowRead(program)
	}
}

func (g *grants) allowToolchain(dir, home string) {
	g.allowRead(dir)
	prefix, folders := filepath.Dir(dir), strings.Fields(programFolders)
	entries, _ := os.ReadDir(prefix) // what cannot be listed adds nothing
	has := func(name string) bool {
		return slices.ContainsFunc(entries, func(entry os.DirEntry) bool { return entry.Name() == name })
	}
	switch {
	case !slices.Contains([]string{"bin", "sbin", "shims", "condabin"}, filepath.Base(dir)) || prefix == home:
		return
	case prefix == filepath.Join(home, ".local"): // its share holds the data of every application
		folders = []string{"lib"}
	case has("go.env"):
		folders = append(folders, "go.env", "VERSION", "api", "misc", "pkg", "src")
	case has("release"): // a JDK; in other toolchains conf may hold passwords
		folders = append(folders, "conf")
	}
	for _, name := range folders {
		if has(name) {
			g.allowRead(filepath.Join(prefix, name))
		}
	}
}
