package sandbox_test

import (
	"context"
	"fmt"
	"os"
	"regexp"
	"testing"

	. "github.com/chela/chela/internal/apptest"
	"github.com/chela/chela/tool"
)

const hook = `printf '#!/bin/sh\necho hooked\n' > %[1]s; chmod +x %[1]s`

func repository(t *testing.T) *Rig {
	t.Parallel()
	r := New(t, onHost, systemPath)
	r.Put(r.UserHome+"/.gitconfig", identity)
	works(r, "git init -q; git commit -q --allow-empty -m first")
	return r
}

// approve restores all that a result names, from another process.
func approve(r *Rig, result string) {
	r.TB.Helper()
	for _, match := range regexp.MustCompile(`\(id (\w+)\)`).FindAllStringSubmatch(result, -1) {
		_, err := r.Open().App.Approvals.Resolve(match[1], tool.AllowOnce)
		Check(r.TB, err)
	}
}

func absent(r *Rig, name string) {
	r.TB.Helper()
	if _, err := os.Lstat(r.Path(name)); err == nil {
		r.TB.Fatalf("%s is still there", name)
	}
}

func TestHooksWaitForApproval(t *testing.T) {
	r := repository(t)
	result := run(r, fmt.Sprintf(hook, ".git/hooks/pre-commit")+"; chmod 111 .git/hooks", "Set aside", ".git/hooks/pre-commit", "chela approvals resolve")
	absent(r, ".git/hooks/pre-commit")
	Check(t, os.Chmod(r.Path(".git/hooks"), 0o755))
	approve(r, result)
	works(r, "git commit -q --allow-empty -m second", "hooked")
	run(r, "echo more >> .git/hooks/pre-commit", "Set aside")
	r.Holds(".git/hooks/pre-commit", "#!/bin/sh\necho hooked\n")
}

func TestOnlyKeysThatRunProgramsLeaveTheConfig(t *testing.T) {
	r := repository(t)
	outside(r, "git config core.editor vi")
	result := run(r, `git remote add origin http://example.test/r; git config core.editor 'x "y"'; printf '[CORE] FsMonitor = a\\\nb\n' >> .git/config`,
		`core.editor=x "y"`, "core.fsmonitor=ab")
	Lacks(t, run(r, "git config -l", "remote.origin.url", "core.editor=vi"), "fsmonitor", `"y"`)
	approve(r, result)
	works(r, "git config core.editor; git config core.fsmonitor", "x \"y\"\nab")
}

func TestPlantingByAnotherWay(t *testing.T) {
	for gone, command := range map[string]string{
		".mcp.json":                          "echo {} > .mcp.json",
		".cursor":                            "mkdir c; echo {} > c/mcp.json; ln -s $PWD/c .cursor",
		".git/hooks":                         "rm -r .git/hooks; ln -s ../src .git/hooks",
		".git/commondir":                     "cp -r .git other; echo ../other > .git/commondir",
		"real/hooks/post-commit":             "mv .git real; echo 'gitdir: real' > .git; " + fmt.Sprintf(hook, "real/hooks/post-commit"),
		"sub/.git/hooks/post-commit":         "cp -r .git x; " + fmt.Sprintf(hook, "x/hooks/post-commit") + "; mkdir sub; mv x sub/.git",
		"a/b/c/.git/hooks/post-commit":       "git init -q a/b/c; " + fmt.Sprintf(hook, "a/b/c/.git/hooks/post-commit"),
		".git/modules/a/b/hooks/post-commit": "git init -q --bare .git/modules/a/b; " + fmt.Sprintf(hook, ".git/modules/a/b/hooks/post-commit"),
		".git/hooks/huge":                    "head -c 5000000 /dev/zero > .git/hooks/huge",
	} {
		t.Run(gone, func(t *testing.T) {
			r := repository(t)
			r.Put("src/main.c", "int main;")
			result := run(r, command, "Set aside", gone)
			absent(r, gone)
			r.Holds("src/main.c", "int main;")
			approve(r, result)
			_, err := os.Lstat(r.Path(gone))
			Check(t, err)
		})
	}
}

func TestWhatTheUserMadeStays(t *testing.T) {
	r := repository(t)
	r.Put(".mcp.json", "mine")
	outside(r, "git config core.hooksPath .hooks; mkdir .hooks; git init -q sub; git init -q a/b; git -C a/b config alias.l log; "+fmt.Sprintf(hook, "sub/.git/hooks/pre-push")+"; sleep 0.05")
	works(r, "mv sub moved; git -C a/b config user.name X; git worktree add -q tree; git clone -q . copy; touch .mcp.json")
	run(r, "echo theirs > .mcp.json; "+fmt.Sprintf(hook, ".hooks/pre-commit"), ".mcp.json", ".hooks/pre-commit")
	r.Holds(".mcp.json", "mine")
}

func TestJobsCannotPlantBetweenCommands(t *testing.T) {
	r := repository(t)
	r.Caller.Approve = func(context.Context, tool.Request) (tool.Decision, error) { return tool.AllowOnce, nil }
	run(r, "mkfifo go; (read < go; echo {} > .mcp.json; echo > planted; read < go; echo > .git/hooks/late; echo > planted-again; sleep 60) >/dev/null 2>&1 &", "still running")
	step := func(sign string) {
		r.Put("go", "\n")
		Eventually(t, "it has planted", func() bool { _, err := os.Stat(r.Path(sign)); return err == nil })
	}
	step("planted")
	r.OK("write", Args{"path": ".git/hooks/approved", "content": "x"})
	Lacks(t, run(r, "true", "Set aside", ".mcp.json"), "hooks/approved")
	step("planted-again")
	Check(t, r.App.Close())
	absent(r, ".git/hooks/late")
}

func TestInstructionsAfterOutsideContent(t *testing.T) {
	r := repository(t)
	const change = "mkdir -p skills/s memory; echo $N | tee AGENTS.md skills/s/SKILL.md memory/note.md"
	works(r, "N=clean; "+change)
	Check(t, r.App.Marks.Mark(r.Caller.Session))
	result := run(r, "N=told; "+change, "AGENTS.md", "skills/s/SKILL.md")
	r.Holds("AGENTS.md", "clean\n")
	if !r.App.Marks.FileMarked(r.Path("memory/note.md")) {
		t.Error("the note is not marked")
	}
	approve(r, result)
	r.Holds("skills/s/SKILL.md", "told\n")
}

func TestConfigInTheWorkspace(t *testing.T) {
	t.Parallel()
	d := NewDirs(t, "")
	d.Put("chela.json", "{}")
	r := d.Open()
	cfg := *r.App.Config()
	cfg.Path = d.Path("chela.json")
	Check(t, r.App.Use(&cfg))
	run(r, "echo '{tools:{}}' > chela.json", "Set aside")
	r.Holds("chela.json", "{}")
}

func TestTheUsersFilesMayLeaveAndComeBack(t *testing.T) {
	r := repository(t)
	outside(r, "git branch bare; echo mine > .mcp.json; git add .; git commit -qm servers; "+fmt.Sprintf(hook, ".git/hooks/pre-push"))
	works(r, "git checkout -q bare")
	run(r, "echo theirs > .mcp.json", "Set aside")
	works(r, "git checkout -q -")
	r.Holds(".mcp.json", "mine\n")

	works(r, "rm .git/hooks/pre-push") // git never brings a hook back
	run(r, fmt.Sprintf(hook, ".git/hooks/pre-push"), "Set aside")
}

func TestTheWatchEndsWithWhatACommandLeftRunning(t *testing.T) {
	r := repository(t)
	run(r, "mkfifo go; (read < go; echo > .git/hooks/late) >/dev/null 2>&1 &", "still running")
	r.Put("go", "\n")
	Eventually(t, "the hook is set aside with no further command", func() bool {
		waiting, _ := r.App.Approvals.List()
		return len(waiting) == 1
	})
	absent(r, ".git/hooks/late")
	r.Put(".mcp.json", "mine")
	run(r, "true", ".git/hooks/late")
	r.Holds(".mcp.json", "mine")
}
