package skills

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

const guidance = "When a skill's description fits the task, read its file first and follow it. " +
	"In that file, {baseDir} and relative paths mean the file's own directory.\n"

// Index lists the usable skills for a system prompt, within the limits. It is "" if there are none.
func Index(all []Skill, limits Limits) string {
	usable := slices.DeleteFunc(slices.Clone(all), func(s Skill) bool { return s.Off != "" || !s.ForModel })
	if len(usable) == 0 {
		return ""
	}
	listed := usable[:min(len(usable), cmp.Or(limits.MaxSkillsInPrompt, 150))]
	budget := cmp.Or(limits.MaxSkillsPromptChars, 18_000)
	entries := entriesOf(listed, true, budget)
	if len(entries) < len(listed) { // every name is worth more than some descriptions
		entries = entriesOf(listed, false, budget)
	}
	index := guidance + "<available_skills>\n" + strings.Join(entries, "") + "</available_skills>"
	if left := len(usable) - len(entries); left > 0 {
		index += fmt.Sprintf("\n%d more did not fit in skills.limits.", left)
	}
	return index
}

// entriesOf returns as many entries as fit the budget.
func entriesOf(listed []Skill, described bool, budget int) (entries []string) {
	escape := strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;").Replace
	for _, skill := range listed {
		entry := "<skill><name>" + escape(skill.Name) + "</name>"
		if described {
			entry += "<description>" + escape(skill.Description) + "</description>"
		}
		entry += "<location>" + escape(skill.Path) + "</location></skill>\n"
		if budget -= len(entry); budget < 0 {
			break
		}
		entries = append(entries, entry)
	}
	return entries
}
