package app

import (
	"context"
	"fmt"
	"maps"
	"path/filepath"
	"slices"

	"github.com/chela/chela/internal/config"
	"github.com/chela/chela/internal/secret"
	"github.com/chela/chela/internal/skills"
	"github.com/chela/chela/internal/text"
	"github.com/chela/chela/tool"
)

// wireSkills sets up skills.
func (a *App) wireSkills() feature {
	return feature{
		check: a.checkSkills,
		readable: func(cfg *config.Config, _ tool.Caller) (dirs []string) {
			for _, root := range sharedSkillRoots(cfg) {
				dirs = append(dirs, root.Folders()...)
			}
			return dirs
		},
	}
}

// SkillsPrompt returns the index of a caller's skills for its system prompt, or "" if it has none.
// It reads the disk, and gives the same bytes for as long as the skills stay the same.
func (a *App) SkillsPrompt(caller tool.Caller) string {
	return skills.Index(a.Skills(caller), a.Config().Skills.Limits)
}

// Skills lists every skill that was found for a caller. Those that are off say why.
func (a *App) Skills(caller tool.Caller) []skills.Skill {
	cfg := a.Config()
	var roots []skills.Root
	caller, err := a.Dispatcher().Complete(caller)
	if err != nil {
		return nil // every call of this caller's reports the same fault
	}
	for _, dir := range []string{"skills", ".agents/skills"} {
		roots = append(roots, skills.Root{Dir: filepath.Join(caller.Workspace, dir), Source: "workspace", Within: caller.Workspace})
	}
	roots = append(roots, sharedSkillRoots(cfg)...)
	for _, p := range a.activePlugins() {
		roots = append(roots, p.Skills...)
	}
	found := skills.Load(roots, cfg.Skills.Limits)

	agent, _ := cfg.Agent(caller.Agent)
	chosen := agent.Skills
	if chosen == nil {
		chosen = cfg.Agents.Defaults.Skills
	}
	machine := machineOf(cfg, cfg.ExecFor(caller.Agent))
	for i, skill := range found {
		switch {
		case skill.Off != "":
		case !config.Or(cfg.Skills.Entries[skill.Key()].Enabled, true):
			found[i].Off = "skills.entries." + skill.Key() + ".enabled is false"
		case chosen != nil && !slices.Contains(chosen, skill.Name):
			found[i].Off = "not among the skills of the agent " + agent.ID
		default:
			found[i].Off = machine.Lacks(skill)
		}
	}
	return found
}

// sharedSkillRoots lists the user's places outside the workspace, from the highest rank down.
func sharedSkillRoots(cfg *config.Config) (roots []skills.Root) {
	if cfg.UserHome != "" {
		roots = append(roots, skills.Root{Dir: filepath.Join(cfg.UserHome, ".agents", "skills"), Source: "personal"})
	}
	roots = append(roots, skills.Root{Dir: filepath.Join(cfg.Home, "skills"), Source: "chela"})
	for _, dir := range cfg.Skills.Load.ExtraDirs {
		roots = append(roots, skills.Root{Dir: cfg.Abs(dir), Source: "extra"})
	}
	return roots
}

func machineOf(cfg *config.Config, exec config.Exec) skills.Machine {
	path := filepath.SplitList(cfg.Getenv("PATH"))
	for _, dir := range exec.PathPrepend {
		path = append(path, cfg.Abs(dir))
	}
	return skills.Machine{Path: path, HasConfig: cfg.IsSet, HasEnv: func(skill skills.Skill, name string) bool {
		return cfg.Getenv(name) != "" || exec.Env[name] != "" || variablesOf(cfg, skill)[name] != ""
	}}
}

// variablesOf returns the variables that the config gives a skill.
func variablesOf(cfg *config.Config, skill skills.Skill) map[string]config.Secret {
	entry, vars := cfg.Skills.Entries[skill.Key()], map[string]config.Secret{}
	if entry.APIKey != "" && skill.Meta.PrimaryEnv != "" {
		vars[skill.Meta.PrimaryEnv] = entry.APIKey
	}
	maps.Copy(vars, entry.Env)
	return vars
}

// SkillEnv returns the variables that skills.entries gives to a caller's commands.
// It reads no skill unless some entry has variables.
func (a *App) SkillEnv(caller tool.Caller) map[string]config.Secret {
	cfg, vars := a.Config(), map[string]config.Secret{}
	for _, entry := range cfg.Skills.Entries {
		if entry.APIKey == "" && len(entry.Env) == 0 {
			continue
		}
		for _, skill := range a.Skills(caller) {
			if skill.Off == "" {
				maps.Copy(vars, variablesOf(cfg, skill))
			}
		}
		break
	}
	return vars
}

func (a *App) checkSkills(_ context.Context, cfg *config.Config) (findings []Finding) {
	caller := a.Caller(tool.DoorCLI)
	all, exec, on := a.Skills(caller), cfg.ExecFor(caller.Agent), 0
	for _, skill := range all {
		if skill.Broken {
			findings = append(findings, Finding{"skills", "warn", text.Visible(skill.Path + " is not loaded: " + skill.Off), "Correct or remove it."})
		}
		if skill.Off != "" {
			continue
		}
		on++
		for _, name := range skill.Meta.Requires.Env {
			if secret.IsName(name) && exec.Env[name] == "" && variablesOf(cfg, skill)[name] == "" && !slices.Contains(exec.PassEnv, name) {
				findings = append(findings, Finding{
					"skills", "warn", text.Visible(skill.Name + " needs " + name + ", which commands do not inherit"),
					text.Visible(fmt.Sprintf(`Set skills.entries.%s.env.%s to "${%[2]s}".`, skill.Key(), name)),
				})
			}
		}
	}
	return append(findings, Finding{Topic: "skills", Level: "ok", Text: fmt.Sprintf("%d on, %d off (chela skills list)", on, len(all)-on)})
}
