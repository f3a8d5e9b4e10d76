package allowlist

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/sys/unix"
	"mvdan.cc/sh/v3/syntax"

	"github.com/chela/chela/internal/workspace"
)

const (
	// plainBuiltins are judged like the programs of the same names.
	plainBuiltins = "echo printf test [ true false : pwd kill exit"
	// shellWords run text as code, or change what later words mean.
	shellWords = ". alias bg bind break builtin caller chdir command compgen complete compopt continue coproc declare dirs disown enable" +
		" eval exec export fc fg function getopts hash help history jobs let local logout mapfile popd pushd read readarray readonly" +
		" return select set shift shopt source suspend time times trap type typeset ulimit umask unalias unset wait [["
)

// program is one start of a program.
type program struct {
	// name is as the line has it, and found is where the shell finds it. path is found with its directory's links resolved.
	name, found, path string
	args              []word
}

func (p program) base() string { return filepath.Base(p.name) }

func (j *judge) call(call *syntax.CallExpr) {
	env := j.env
	defer func() { j.env = env }()
	words := j.words(call.Args)
	for _, assign := range call.Assigns {
		switch {
		case assign.Index != nil || assign.Array != nil || assign.Append || len(words) == 0 && !isScratch(assign.Name.Value):
			j.unknown(assign)
		case len(words) == 0:
			j.word(assign.Value)
		default:
			j.setenv(assign.Name.Value, j.word(assign.Value))
		}
	}
	if len(words) == 0 {
		return
	}
	name, args := words[0], words[1:]
	switch {
	case !name.known:
		j.miss(nil, "which program `%s` names cannot be known beforehand", j.show(call.Args[0]))
	case name.is("cd") && len(call.Assigns) == 0:
		j.cd(args)
	case name.is("cd") || listed(shellWords, name.text) || reachesVariables(name.text, args):
		j.miss(nil, "what `%s` does cannot be known beforehand", j.show(call))
		j.record(words)
		j.uses(args...)
	default:
		j.run(words, listed(plainBuiltins, name.text))
	}
}

// reachesVariables finds the uses of plain builtins that assign a variable or evaluate a subscript.
func reachesVariables(name string, args []word) bool {
	switch {
	case name == "printf" && len(args) > 0:
		for _, directive := range strings.Split(args[0].text, "%")[1:] {
			if strings.HasPrefix(strings.TrimLeft(directive, "0123456789#'-+ .*$hjlLtz"), "n") {
				return true
			}
		}
		return !args[0].known || strings.HasPrefix(args[0].text, "-")
	case name == "test" || name == "[":
		return slices.ContainsFunc(args, func(w word) bool { return !w.known || w.text == "-v" || w.text == "-R" })
	}
	return false
}

func (j *judge) cd(args []word) {
	const mostDirs = 16
	if j.loops > 0 {
		j.miss(nil, "a cd in a loop leaves the directory unknown")
	}
	from := j.dir
	j.dir = ""
	j.moves++
	if len(args) != 1 || !args[0].known || strings.HasPrefix(args[0].text, "-") {
		return
	}
	to := j.resolve(from, args[0].text)
	if to != "" && len(j.dirs) < mostDirs {
		j.dirs = append(j.dirs, to)
	}
	if !strings.Contains(args[0].text, "..") { // the shell goes back the way it came, through links too
		j.dir = to
	}
}

// resolve returns the real path of a name in a directory, or "" where it cannot be known.
func (j *judge) resolve(dir, name string) string {
	if !filepath.IsAbs(name) {
		if dir == "" {
			return ""
		}
		name = dir + "/" + name
	}
	if j.Remote {
		if strings.Contains(name, "..") {
			return ""
		}
		return filepath.Clean(name)
	}
	path, _ := workspace.RealPath(name) // "" on a loop of links
	return path
}

// uses notes words that may name scripts.
func (j *judge) uses(words ...word) {
	for _, w := range words {
		for _, dir := range j.dirs {
			if path := j.resolve(dir, w.text); w.known && path != "" && !j.Remote {
				j.Files = append(j.Files, path)
			}
		}
	}
}

func (j *judge) record(words []word) {
	all, _ := texts(words)
	j.Calls = append(j.Calls, all)
}

// run judges the start of a program whose name is known.
func (j *judge) run(words []word, builtin bool) {
	j.record(words)
	p := program{name: words[0].text, args: words[1:]}
	if strings.Contains(p.name, "/") {
		j.uses(words[0])
	}
	if j.locate(&p); p.path == "" && builtin {
		p.path = p.name
	} else if p.path == "" {
		j.miss(nil, "the program %s cannot be found beforehand (PATH is %s)", Quote(p.name), j.Path)
		return
	} else if !j.Remote {
		j.Files = append(j.Files, p.path)
	}
	j.uses(p.scripts()...)
	trusted := j.trusted(p)
	if trusted && j.unwrap(p) {
		return
	}
	if profile, safe := j.SafeBins[p.base()]; safe && trusted && len(j.env) == 0 && profile.permits(p.args) {
		return
	}
	switch {
	case j.StrictInlineEval && p.interprets() && p.entry() == nil:
		j.miss(nil, "%s is given code to run, and tools.exec.strictInlineEval is set", p.name)
	case !slices.ContainsFunc(j.Rules, func(r Rule) bool { return j.allows(r, p) }):
		j.miss(j.suggest(p), "no rule allows this use of %s", Quote(p.path))
	}
}

// locate finds a program as the shell does. The last part of its path stays as it is: busybox and its like go by it.
func (j *judge) locate(p *program) {
	places := filepath.SplitList(j.Path)
	dir, base := filepath.Split(p.name)
	switch {
	case dir != "":
		places = []string{dir}
	case j.Remote:
		p.path = p.name
		return
	}
	for _, place := range places {
		resolved := j.resolve(j.dir, place)
		if resolved == "" || dir == "" && strings.HasPrefix(place, "~") { // bash expands that, and nothing else does
			return
		}
		if path := filepath.Join(resolved, base); dir != "" || isExecutable(path) {
			if p.path = path; filepath.IsAbs(place) && !strings.Contains(place, "..") {
				p.found = filepath.Join(place, base)
			}
			return
		}
	}
}

func isExecutable(path string) bool {
	info, err := os.Stat(path)
	return err == nil && !info.IsDir() && unix.Access(path, unix.X_OK) == nil
}

// trusted reports whether a program's name can be taken to say what it is.
func (j *judge) trusted(p program) bool {
	return j.Remote && !strings.Contains(p.name, "/") || slices.ContainsFunc(append([]string{"/bin", "/usr/bin"}, j.TrustedDirs...), func(dir string) bool {
		return j.resolve("/", dir) == filepath.Dir(p.path)
	})
}

func (j *judge) allows(r Rule, p program) bool {
	name := p.name
	if j.Workspace != "" && workspace.Contains(j.Workspace, p.path) {
		name = p.path // anything can be planted there under an allowed name
	}
	if rest, ok := strings.CutPrefix(r.Pattern, "~/"); ok && !j.Remote {
		r.Pattern = j.Home + "/" + rest
	}
	if !r.names(name, p.path) && (p.found == "" || !r.names(name, p.found)) || r.Dir != "" && r.Dir != j.dir {
		return false
	}
	for name, value := range j.env {
		if allowed, ok := r.Env[name]; !ok || allowed != value {
			return false
		}
	}
	if len(p.args) < len(r.Args) || r.Exact && len(p.args) != len(r.Args) || !slices.EqualFunc(p.args[:len(r.Args)], r.Args, word.is) {
		return false
	}
	if r.ArgPattern == "" {
		return true
	}
	args, known := texts(p.args)
	separator := " "
	if strings.Contains(r.ArgPattern, "\x00") {
		separator = "\x00"
	}
	matched, _ := regexp.MatchString(r.ArgPattern, strings.Join(args, separator)) // a malformed pattern matches nothing
	return known && matched
}
