package allowlist

import (
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// unwrap judges what a wrapper or a shell would start in its place, and reports whether p is one.
func (j *judge) unwrap(p program) bool {
	args := p.args
	switch p.base() {
	case "sh", "bash", "dash", "ash":
		if len(args) < 2 || !args[0].known || !listed("-c -ec -ce -euc", args[0].text) {
			return false
		}
		j.deeper(p, args[1], func() { j.script(args[1].text, p.base() == "bash") })
		return true
	case "busybox", "toybox":
		return len(args) > 0 && args[0].known && listed("sh ash", args[0].text) && j.unwrap(program{name: "sh", args: args[1:]})
	case "env":
		for ; len(args) > 0 && strings.Contains(args[0].text, "="); args = args[1:] {
			name, value, _ := strings.Cut(args[0].text, "=")
			if !syntax.ValidName(name) {
				break
			}
			j.setenv(name, word{value, true})
		}
	case "nohup":
	case "nice":
		args = Profile{Values: "-n --adjustment", Count: true}.afterFlags(args)
	case "stdbuf":
		args = Profile{Values: "-i -o -e --input --output --error"}.afterFlags(args)
	case "timeout":
		args = Profile{Switches: "-v --verbose --foreground --preserve-status", Values: "-k -s --kill-after --signal"}.afterFlags(args)
		if len(args) > 0 && args[0].known && isNumber(strings.ReplaceAll(strings.TrimRight(args[0].text, "smhd"), ".", "")) {
			args = args[1:]
		} else {
			args = []word{{}}
		}
	default:
		return false
	}
	if len(args) == 0 {
		return false
	}
	first := args[0]
	first.known = first.known && !strings.Contains(first.text, "=")
	j.deeper(p, first, func() { j.run(args, false) })
	return true
}

// deeper judges the inside of a wrapper, which begins with the word first.
func (j *judge) deeper(wrapper program, first word, inside func()) {
	if !first.known || strings.IndexAny(first.text, "-+") == 0 || j.depth >= maxDepth {
		j.miss(nil, "what %s would start cannot be known beforehand", wrapper.name)
		j.uses(wrapper.args...)
		return
	}
	j.depth++
	inside()
	j.depth--
}
