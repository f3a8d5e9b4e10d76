package allowlist

import (
	"path/filepath"
	"slices"
	"strings"
)

// These lists only decide how narrow an offered rule is, and which files an approval is tied to.
const (
	// reporters tell something, and neither start a program nor change a file.
	reporters = "date echo printf true false : test [ exit pwd ls uname whoami id uptime df du free ps sleep seq which basename dirname"
	// suites do very different things by their first argument.
	suites = "git go cargo npm pnpm yarn pip uv gh docker podman kubectl systemctl brew dotnet"
	// openEnded are those first arguments after which the rest can name any program.
	openEnded = "run exec x dlx tool compose container config submodule bisect rebase alias extension"
	// interpreters run the code that their arguments or their input hold.
	interpreters = "sh bash dash ash zsh ksh fish csh tcsh pwsh python pypy node nodejs deno bun tsx ts-node perl ruby php lua luajit Rscript osascript tclsh awk gawk mawk"
	// runners start the program that their arguments name.
	runners = "sudo doas su xargs parallel watch setsid flock chroot nsenter unshare strace time env nice timeout nohup stdbuf busybox toybox npx uvx"
)

func (p program) interprets() bool {
	return listed(interpreters, strings.TrimRight(p.base(), "0123456789."))
}

// entry returns the leading arguments that name an interpreter's script or module, or nil.
func (p program) entry() []string {
	args, _ := texts(p.args)
	switch {
	case len(args) > 1 && strings.HasPrefix(p.base(), "python") && args[0] == "-m" && args[1] != "":
		return args[:2]
	case len(args) == 0 || strings.HasSuffix(p.base(), "awk") || strings.IndexAny(args[0], "-+") == 0 || len(filepath.Ext(args[0])) < 2:
		return nil
	}
	return args[:1]
}

// scripts returns the words that may name files whose content the program runs.
func (p program) scripts() []word {
	named := func(names ...string) []word {
		words := slices.Clone(p.args)
		for _, name := range names {
			words = append(words, word{name, true})
		}
		return words
	}
	switch entry := p.entry(); {
	case p.interprets() && len(entry) == 1:
		return p.args[:1]
	case p.interprets() && len(entry) == 2:
		module := strings.ReplaceAll(entry[1], ".", "/")
		return named(module+".py", module+"/__main__.py")
	case p.interprets() || listed(runners, p.base()) || listed("go uv", p.base()):
		return p.args
	case p.base() == "make":
		return named("GNUmakefile", "makefile", "Makefile")
	case listed("npm pnpm yarn", p.base()):
		return named("package.json")
	}
	return nil
}

// suggest returns the rule that allow-always would store, or nil if none is narrow enough.
func (j *judge) suggest(p program) *Rule {
	rule := &Rule{Pattern: p.path, Literal: true, Env: j.env}
	if listed(reporters, p.base()) {
		return rule
	}
	args, known := texts(p.args)
	switch rule.Dir = j.dir; {
	case j.dir == "":
		return nil
	case p.interprets():
		if rule.Args = p.entry(); rule.Args == nil {
			return nil
		}
	case listed(suites, p.base()) && len(args) > 0 && args[0] != "" && args[0][0] != '-' && !listed(openEnded, args[0]):
		rule.Args = args[:1]
	case known && !listed(runners, p.base()):
		rule.Args, rule.Exact = args, true
	default:
		return nil
	}
	return rule
}

// StartsPrograms reports whether a program or builtin is known to start the one that its arguments name.
func StartsPrograms(name string) bool {
	return listed(runners+" exec command eval", filepath.Base(name))
}

// Boundless reports whether a rule plainly lets any code run.
func (r Rule) Boundless() bool {
	return len(r.Args) == 0 && r.ArgPattern == "" && (r.Pattern == "*" || StartsPrograms(r.Pattern) || program{name: r.Pattern}.interprets())
}
