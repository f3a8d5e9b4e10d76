package skills

import (
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
)

// Machine is what a skill's requirements are checked against.
type Machine struct {
	// Path lists the directories in which commands find programs.
	Path []string
	// HasEnv reports whether a variable has a value for the skill.
	HasEnv func(skill Skill, name string) bool
	// HasConfig reports whether a dotted key of the config is set and not false.
	HasConfig func(key string) bool
}

// Lacks says what keeps a skill from working here. It is "" if nothing does.
func (m Machine) Lacks(skill Skill) string {
	if systems := skill.Meta.OS; len(systems) > 0 && !slices.Contains(systems, runtime.GOOS) {
		return "only for " + strings.Join(systems, ", ")
	}
	if skill.Meta.Always {
		return ""
	}
	var lacking []string
	needs := skill.Meta.Requires
	need := func(kind string, names []string, has func(string) bool) {
		for _, name := range names {
			if !has(name) {
				lacking = append(lacking, kind+" "+name)
			}
		}
	}
	need("the program", needs.Bins, m.hasProgram)
	if len(needs.AnyBins) > 0 && !slices.ContainsFunc(needs.AnyBins, m.hasProgram) {
		lacking = append(lacking, "one of the programs "+strings.Join(needs.AnyBins, ", "))
	}
	need("the variable", needs.Env, func(name string) bool { return m.HasEnv(skill, name) })
	need("the setting", needs.Config, m.HasConfig)
	if len(lacking) == 0 {
		return ""
	}
	return "needs " + strings.Join(lacking, " and ")
}

func (m Machine) hasProgram(name string) bool {
	return slices.ContainsFunc(m.Path, func(dir string) bool {
		_, err := exec.LookPath(filepath.Join(dir, name))
		return err == nil && filepath.IsAbs(dir)
	})
}
