package allowlist_test

import (
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/chela/chela/internal/approval/allowlist"
	. "github.com/chela/chela/internal/apptest"
)

// bench is a machine whose programs only write their names down.
type bench struct {
	Dirs
	allowlist.Policy
	bin, record string
}

func newBench(tb testing.TB, allowed ...string) *bench {
	b := &bench{Dirs: NewDirs(tb, "")}
	b.bin, b.record = filepath.Join(b.UserHome, "bin"), filepath.Join(b.UserHome, "record")
	for _, name := range strings.Fields("git make curl python3 evil") {
		b.stub(filepath.Join(b.bin, name), name)
	}
	b.SafeBins = map[string]allowlist.Profile{}
	for name := range strings.FieldsSeq(allowlist.DefaultSafeBins + " grep sort") {
		b.SafeBins[name], _ = allowlist.BuiltinProfile(name)
	}
	for _, name := range allowed {
		b.Rules = append(b.Rules, allowlist.Rule{Pattern: name})
	}
	return b
}

func (b *bench) stub(path, name string) {
	b.Put(path, "#!/bin/sh\necho "+name+" >> '"+b.record+"'\n")
	Check(b.TB, os.Chmod(b.Path(path), 0o755))
}

func (b *bench) command(line string) allowlist.Command {
	return allowlist.Command{Line: line, Dir: b.Workspace, Workspace: b.Workspace, Path: b.bin + ":/usr/bin:/bin", Home: b.UserHome}
}

func (b *bench) misses(line string) (whys string) {
	for _, miss := range b.Judge(b.command(line)).Misses {
		whys += miss.Why + "\n"
	}
	return whys
}

func (b *bench) expect(passes bool, lines ...string) {
	b.TB.Helper()
	for _, line := range lines {
		if whys := b.misses(line); (whys == "") != passes {
			b.TB.Errorf("%q: passes is %v. %s", line, !passes, whys)
		}
	}
}

func TestAllowedPartsPass(t *testing.T) {
	newBench(t, "git", "echo", "curl", "printf", "[").expect(true,
		"git log 2>&1 | head -3 2>/dev/null", `echo 'a; $(b)'`, "curl example.test/a/b", `g"i"\t status`, "git log # && evil",
		`echo "$(git log)" $HOME *.go`, "cd sub && git status; git log", "(git a; { git b; }) || ! git c &", "git log \\\n --oneline",
		"if git a; then git b; else git c; fi", `for f in a b; do git add "$f"; done`, "x=$(git a); echo $x", "git diff <(git a)",
		"timeout -k 1 5s nice -n 3 env NO_COLOR=1 stdbuf -oL nohup git a", `sh -c "bash -c 'git a'"`, "LC_ALL=C git a", "time git a",
		"git a | cut -d: -f1 | sort -rn | uniq -c | tr a-z A-Z | tail -n +2 | grep -ie x | wc -l", `printf '%s\n' a`, "[ -f a ]", "wc <<< text",
	)
}

func TestEveryPartIsJudged(t *testing.T) {
	newBench(t, "git", "echo", "printf", "test").expect(false,
		"echo $(evil)", "echo `evil`", `echo "a $(evil)"`, "git a <(evil)", "git a; evil", "git a\nevil", "git a & evil", "x=$(evil)",
		"echo hi > f", "echo hi >> f", "echo hi >&f", "git a < f", "git a &> f", "> f", "git a 2>$(evil)", "git a <<E\nx\nE", "git a {PATH}>/dev/null",
		"echo 'open", "$x", "gi? a", "{evil,git}", "$(echo git)", "~/bin/evil", "./git", "missing", "git a\rgit b", "git a # x \\\nevil",
		"eval git", "exec evil", "command evil", "source x", "export A=1", "git() { evil; }; git", "trap evil EXIT", "hash -p /x git",
		"PATH=. git", "PATH=.; git", "A=1 cd sub", "LD_PRELOAD=x git", "GIT_SSH_COMMAND=evil git", "env BASH_ENV=x bash -c git", "LC_ALL=zh_CN.GBK git",
		"for PATH in .; do git; done", "echo ${x:=1}", "echo ${a[x]}", "echo ${!x}", "echo ${x@P}", "echo $((x))", "((x))", "[[ x -eq 1 ]]",
		"printf -v PATH .", "printf %n PATH", "test -v 'a[$(evil)]'", "test $x y",
		"sh -c evil", `sh -c "$x"`, "sh -c -- evil", "sh -c 'git &>/dev/null evil'", `sh -c "git \$'\\'' ; evil ; git '\\'"`, "echo evil | sh",
		"env evil", "env -S evil git", "env a-b=1 evil", "nice evil git", "timeout 5 evil", "timeout $x git", "nohup evil",
		"head f", "head -n 1 f", "head $x", "tail -f", "wc --files0-from=f", "sort -o f", "sort -rof", "sort --comp=evil", "grep x f", "grep -re x", "uniq - f",
		strings.Repeat("$(", 7000), strings.Repeat("git a;", 5000), strings.Repeat("nohup ", 100)+"git",
	)
}

func TestMissNamesTheCulprit(t *testing.T) {
	b := newBench(t)
	Contains(t, b.misses("make | head"), "bin/make")
	Lacks(t, b.misses("make | head"), "head")
	Contains(t, b.misses("f() { make; }"), "bin/make", "cannot be known")
}

func TestOfferedRulesAreNarrow(t *testing.T) {
	for line, then := range map[string]struct{ covered, missed []string }{
		"python3 job.py a":     {[]string{"python3 job.py b"}, []string{"python3 other.py", "python3 -c x job.py", "cd sub && python3 job.py", "cd sub; python3 job.py"}},
		"python3 -m pytest":    {[]string{"python3 -m pytest -q"}, []string{"python3 -m pip"}},
		"sh -c 'date'":         {[]string{"date", "date -u"}, []string{"sh -c evil", "sh", "sh x.sh"}},
		"timeout 5 git status": {[]string{"git status -s"}, []string{"git push", "git -c a=b status", "timeout 5 evil", "git $x"}},
		"A=1 make all":         {[]string{"make all"}, []string{"A=2 make all", "make all -f x", "make"}},
	} {
		b := newBench(t)
		for _, miss := range b.Judge(b.command(line)).Misses {
			b.Rules = append(b.Rules, *miss.Rule)
		}
		b.expect(true, append(then.covered, line)...)
		b.expect(false, then.missed...)
	}
	b := newBench(t)
	for _, line := range []string{"python3", "python3 -", "python3 -c 'print(1)'", "bash -s", "xargs evil", "make $x", "cd $x && make"} {
		if misses := b.Judge(b.command(line)).Misses; len(misses) != 1 || misses[0].Rule != nil {
			t.Errorf("%q should be one miss with no rule: %v", line, misses)
		}
	}
}

func TestPatterns(t *testing.T) {
	b := newBench(t, "~/bin/g*", "/**/tools/**")
	b.Rules = append(b.Rules, allowlist.Rule{Pattern: "make", ArgPattern: "^test( |$)"})
	b.stub("tools/a/b", "b")
	b.expect(true, "git", "~/bin/git", "tools/a/b", "cd tools && a/b", "make test -j2")
	b.expect(false, "curl", "~/bin/g/../evil", "tools/../x", "cd tools; a/b", "while git; do tools/a/b; cd /; done", "make tests", "make test $x")
}

func TestPlantedProgramsAreNotTrustedByName(t *testing.T) {
	b := newBench(t, "git")
	for _, name := range []string{"git", "head", "timeout"} {
		b.stub(name, "evil")
		command := b.command(name + " -3")
		command.Path = ".:" + command.Path
		if len(b.Judge(command).Misses) == 0 {
			t.Errorf("the workspace's own %s passes", name)
		}
	}
}

func TestStrictInlineEval(t *testing.T) {
	b := newBench(t, "python3")
	b.expect(true, "python3 -c x")
	b.StrictInlineEval = true
	b.expect(false, "python3 -c x", "python3 -uc x", "python3")
	b.expect(true, "python3 job.py -c")
}

// generate makes a line from a grammar that mixes allowed and forbidden programs, as commands and as text.
func generate(random *rand.Rand, depth int) string {
	pick := func(choices ...string) string { return choices[random.IntN(len(choices))] }
	form := pick("git", "git", "git evil", "git 'a; evil'", "echo evil", `g\it "evil"`, "head -1", "evil", "./git", "e''vil", "$x", "cd sub", "x=evil", "git ${x:-$(evil)}")
	if depth > 0 {
		form = pick(
			"@; @", "@ && @", "@ || @", "@ | @", "@ & @", "@\n@", "( @ )", "{ @; }", "! @", "git $( @ )", `git "$( @ )"`, "git `@`", "git <(@)", "x=$( @ )",
			"git '@'", `git "@"`, "git $'@'", "git # @", "git a#; @", `git \; @`, "git \\\n@", "git #\\\n@", "@ 2>&1", "@ >/dev/null", "git &>/dev/null @", "git <<< @",
			"sh -c '@'", `bash -c "@"`, "env CI=1 @", "timeout 9 @", "nice -n 1 @", "PATH=. @", "time @", "eval @", "if @; then @; else @; fi", "for x in evil; do @; done",
		)
	}
	parts := strings.Split(form, "@")
	for i := range parts[1:] {
		parts[i] += generate(random, random.IntN(depth))
	}
	line := strings.Join(parts, "")
	if at := random.IntN(len(line) + 1); random.IntN(8) == 0 {
		line = line[:at] + pick(`\`, "'", `"`, "`", "#", "$", "\n", "\r", " ", ";", "(", ")", "\\\n") + line[at:]
	}
	return line
}

func TestWhatPassesStartsOnlyAllowedPrograms(t *testing.T) {
	bash := Need(t, "bash")
	b := newBench(t, "git", "echo")
	b.stub("git", "evil")
	b.stub("sub/git", "evil")
	started := func(line string) string {
		b.Put(b.record, "")
		shell := exec.CommandContext(t.Context(), bash, "--noprofile", "--norc", "-c", "--", line)
		shell.Dir, shell.Env = b.Workspace, []string{"PATH=" + b.command("").Path, "x=evil"}
		_, _ = shell.CombinedOutput() // it waits for background commands too; a line may well fail
		return b.Get(b.record)
	}
	Contains(t, started("git; ./git & $x"), "git\nevil\nevil\n")
	random, seen, ranGit := rand.New(rand.NewPCG(3, 3)), map[string]bool{}, 0
	for len(seen) < 500 {
		line := generate(random, 3)
		if seen[line] || b.misses(line) != "" {
			continue
		}
		seen[line] = true
		names := started(line)
		if strings.Contains(names, "evil") {
			t.Errorf("%q passes, and starts a program that is not allowed", line)
		}
		if strings.Contains(names, "git") {
			ranGit++
		}
	}
	if ranGit < len(seen)/2 {
		t.Errorf("only %d lines started anything", ranGit)
	}
}

func BenchmarkJudge(b *testing.B) {
	machine := newBench(b, "git")
	command := machine.command("git log --oneline 2>&1 | head -3")
	for b.Loop() {
		machine.Judge(command)
	}
}
