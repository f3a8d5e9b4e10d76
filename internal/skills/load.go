package skills

import (
	"cmp"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/chela/chela/internal/workspace"
)

const fileName = "SKILL.md"

// Root is a directory that holds skills, or groups of them, or is a skill itself.
type Root struct {
	Dir string
	// Source says whose it is, for people.
	Source string
	// Within is the workspace or plugin that no link may lead out of. It is "" for the
	// user's own directories, whose entries may be links to anywhere.
	Within string
	// Commands says that every Markdown file is a skill, as in Claude's and Cursor's bundles.
	Commands bool
}

// Limits bound what is read. Zero means the default.
type Limits struct {
	MaxSkillsInPrompt        int `json:"maxSkillsInPrompt" doc:"How many skills the prompt lists. Default 150."`
	MaxSkillsPromptChars     int `json:"maxSkillsPromptChars" doc:"The size of that list. Default 18000."`
	MaxSkillFileBytes        int `json:"maxSkillFileBytes" doc:"The largest SKILL.md. Default 256000."`
	MaxCandidatesPerRoot     int `json:"maxCandidatesPerRoot" doc:"How many entries of one directory are looked at. Default 300."`
	MaxSkillsLoadedPerSource int `json:"maxSkillsLoadedPerSource" doc:"How many skills one directory may bring. Default 200."`
}

// Load reads the skills under roots and sorts them by name. Of two with one name, the
// earlier root's is used. Those that cannot be used are returned too, with the reason.
func Load(roots []Root, limits Limits) []Skill {
	var all []Skill
	winners := map[string]string{}
	for _, root := range roots {
		for _, skill := range root.load(limits) {
			switch winner, taken := winners[skill.Name]; {
			case skill.Broken:
			case winner == skill.Path: // two roots lead to it
				continue
			case taken:
				skill.Off = "replaced by " + winner
			default:
				winners[skill.Name] = skill.Path
			}
			all = append(all, skill)
		}
	}
	slices.SortStableFunc(all, func(a, b Skill) int { return cmp.Compare(a.Name, b.Name) })
	return all
}

func (r Root) load(limits Limits) (found []Skill) {
	most := cmp.Or(limits.MaxCandidatesPerRoot, 300)
	files, cut := r.candidates(r.Dir, 2, most)
	if len(files) == 0 && !cut {
		return nil
	}
	readable := r.Folders()
	for i, path := range files {
		skill := Skill{Name: r.nameOf(path), Path: path, Source: r.Source, pluginDir: r.Within, maxBytes: cmp.Or(limits.MaxSkillFileBytes, 256_000)}
		target, err := filepath.EvalSymlinks(path)
		switch {
		case err != nil:
		case i >= cmp.Or(limits.MaxSkillsLoadedPerSource, 200):
			err = fmt.Errorf("%s has more than skills.limits.maxSkillsLoadedPerSource allows", r.Dir)
		case !r.holds(target, readable):
			err = fmt.Errorf("a link leads out of %s", cmp.Or(r.Within, r.Dir))
		default:
			skill.Path = target
			err = skill.parse(r.Commands)
		}
		if err != nil {
			skill.Off, skill.Broken = err.Error(), true
		}
		found = append(found, skill)
	}
	if cut {
		found = append(found, Skill{
			Name: filepath.Base(r.Dir), Path: r.Dir, Source: r.Source, Broken: true,
			Off: fmt.Sprintf("only the first %d entries were looked at (skills.limits.maxCandidatesPerRoot)", most),
		})
	}
	return found
}

func (r Root) nameOf(path string) string {
	if filepath.Base(path) == fileName {
		return filepath.Base(filepath.Dir(path))
	}
	return strings.TrimSuffix(filepath.Base(path), ".md")
}

// candidates lists the skill files at most depth directories below dir.
func (r Root) candidates(dir string, depth, most int) (files []string, cut bool) {
	if r.Commands && strings.HasSuffix(dir, ".md") {
		return []string{dir}, false
	}
	if _, err := os.Lstat(filepath.Join(dir, fileName)); err == nil {
		return []string{filepath.Join(dir, fileName)}, false
	}
	if depth == 0 {
		return nil, false
	}
	entries, _ := os.ReadDir(dir) // most roots do not exist
	cut = len(entries) > most
	for _, entry := range entries[:min(len(entries), most)] {
		if name := entry.Name(); name[0] != '.' && name != "node_modules" {
			below, cutBelow := r.candidates(filepath.Join(dir, name), depth-1, most)
			files, cut = append(files, below...), cut || cutBelow
		}
	}
	return files, cut
}

func (r Root) holds(path string, folders []string) bool {
	if r.Within != "" {
		within, err := filepath.EvalSymlinks(r.Within)
		return err == nil && workspace.Contains(within, path)
	}
	return slices.ContainsFunc(folders, func(dir string) bool { return workspace.Contains(dir, path) })
}

// Folders lists the real directories that the root's files lie in, without reading any skill.
func (r Root) Folders() []string {
	if _, err := os.Stat(r.Dir); err != nil {
		return nil
	}
	dir, err := filepath.EvalSymlinks(r.Dir)
	if err != nil || r.Within != "" && !r.holds(dir, nil) {
		return nil
	}
	folders := []string{dir}
	if r.Within != "" {
		return folders
	}
	entries, _ := os.ReadDir(dir) // what cannot be listed has no links to follow
	for _, entry := range entries {
		if entry.Type()&fs.ModeSymlink == 0 {
			continue
		}
		// Only a link to a skill counts, so a stray one opens nothing up.
		target, err := filepath.EvalSymlinks(filepath.Join(dir, entry.Name()))
		if _, missing := os.Lstat(filepath.Join(target, fileName)); err == nil && missing == nil {
			folders = append(folders, target)
		}
	}
	return folders
}
