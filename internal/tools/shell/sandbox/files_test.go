package sandbox_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/chela/chela/internal/app"
	. "github.com/chela/chela/internal/apptest"
	"github.com/chela/chela/internal/config"
	"github.com/chela/chela/internal/tools/shell/sandbox"
	"github.com/chela/chela/tool"
)

const (
	systemPath = "PATH=/usr/bin:/bin"
	identity   = "[user]\nname = Test\nemail = test@example.test\n"
	onHost     = `{tools:{exec:{security:"full", ask:"off"}}}`
)

// run runs a command and returns all that the result says.
func run(r *Rig, command string, wants ...string) string {
	r.TB.Helper()
	result := r.Call("exec", Args{"command": command, "yieldMs": 120_000}).Text()
	Contains(r.TB, result, wants...)
	return result
}

// works runs a command that must succeed with nothing blocked or set aside.
func works(r *Rig, command string, wants ...string) {
	r.TB.Helper()
	Lacks(r.TB, run(r, "set -e; "+command+"; echo all done", append(wants, "all done")...), "The sandbox", "Set aside")
}

func outside(r *Rig, command string) {
	r.TB.Helper()
	r.OK("exec", Args{"command": "set -e; " + command + "; echo all done", "elevated": true, "yieldMs": 120_000}, "all done")
}

func TestWritesStayInside(t *testing.T) {
	t.Parallel()
	r := New(t, "", systemPath)
	r.Put(r.UserHome+"/notes", "mine")
	works(r, `mkdir -p a/b; echo 1 > a/b/f; mv a/b/f .; ln f $TMPDIR/g || cp f $TMPDIR/g; mkdir -p $XDG_CACHE_HOME/x; echo > /dev/null; echo hi > /dev/stderr`)
	for _, command := range []string{"echo x > ~/notes", "echo x > ../new", "rm -f ~/notes", "mv ~/notes .", "ln -s ~/notes l; echo x >> l", "echo {} > ~/.chela/config.json", "mkdir ~/d"} {
		run(r, command, "Permission denied", "$TMPDIR", "elevated")
	}
	run(r, "ln ~/notes hard || echo refused", "refused")
	r.Holds(r.UserHome+"/notes", "mine")
}

func TestReadsStayInside(t *testing.T) {
	t.Parallel()
	d := NewDirs(t, `{agents:{defaults:{sandbox:{readable:["~/shared"], writable:["~/out"]}}}}`)
	closed := strings.Fields(".ssh/id .chela/notes .cargo/credentials.toml .config/git/credentials .local/share/keyring ../sibling/f")
	open := strings.Fields(".cargo/bin/x .cargo/lib/y .local/bin/z .local/lib/w shared/f .config/git/ignore .gitignore-all out/f")
	for _, name := range append(closed, open...) {
		d.Put(filepath.Join(d.UserHome, name), "content")
	}
	d.Put(d.UserHome+"/.gitconfig", "[include]\npath = ~/.gitmore\n")
	d.Put(d.UserHome+"/.gitmore", identity+"[core]\nexcludesFile = ~/.gitignore-all\n")
	r := d.Open(fmt.Sprintf("%s:%[2]s/.cargo/bin:%[2]s/.local/bin:%[2]s:%s/bin", systemPath, d.UserHome, d.Workspace))
	works(r, "ln -s ~/.ssh bin; echo 'gitdir: "+d.UserHome+"/.ssh' > .git; echo > ~/out/g")
	r = d.Open(r.App.Config().Environ...)
	for _, name := range closed {
		Lacks(t, run(r, "cat ~/"+name, "Permission denied"), "content")
	}
	for _, name := range open {
		works(r, "cat ~/"+name, "content")
	}
	works(r, "rm .git; git config user.name", "Test")
	run(r, "ls ~", "Permission denied")
	run(r, "echo > ~/shared/f", "Permission denied")
	r.OK("exec", Args{"command": "/bin/cat ~/.ssh/id", "env": Args{"PATH": d.UserHome + "/.ssh"}}, "Permission denied")

	// A file that is replaced is a new one to the kernel.
	Check(t, os.Remove(d.UserHome+"/.gitmore"))
	d.Put(d.UserHome+"/.gitmore", "[user]\nname = Renamed\n")
	works(r, "git config user.name", "Renamed")
}

func TestGitWorksInAWorktreeOrSubfolder(t *testing.T) {
	t.Parallel()
	r := New(t, onHost, systemPath)
	r.Put(r.UserHome+"/.gitconfig", identity)
	outside(r, "git init -q; mkdir sub; touch sub/a; git add .; git commit -qm one; git worktree add -q ../linked")
	for _, dir := range []string{r.Path("sub"), r.Path("../linked")} {
		r.Caller.Workspace = dir
		works(r, "echo 1 > b; git add b; git commit -qm two; git log --oneline", "two")
		run(r, "git config core.fsmonitor ./b; echo > "+r.Path("top"), "Permission denied", "Set aside", "core.fsmonitor")
	}
}

func TestWhereThereIsNoSandbox(t *testing.T) {
	t.Parallel()
	for reason, open := range map[string]func(string) *Rig{
		"sandbox.mode is off": func(exec string) *Rig { return New(t, `{agents:{defaults:{sandbox:{mode:"off"}}},`+exec+`}`) },
		"the workspace contains": func(exec string) *Rig {
			d := NewDirs(t, "{"+exec+"}")
			d.Workspace = filepath.Dir(d.UserHome)
			return d.Open()
		},
		"no Landlock": func(exec string) *Rig {
			r := New(t, "{"+exec+"}")
			r.App.Sandbox.Support = func() sandbox.Support { return sandbox.Support{Missing: "no Landlock"} }
			return r
		},
	} {
		r := open(`tools:{exec:{security:"allowlist", ask:"on-miss"}}`)
		r.Fails("exec", Args{"command": "touch made"}, "approval")
		r.Fails("exec", Args{"command": "touch made", "host": "sandbox"}, reason)
		Contains(t, fmt.Sprint(r.App.Check(t.Context())), "warn Commands run unconfined", reason)
		open(`tools:{exec:{host:"sandbox", security:"full"}}`).Fails("exec", Args{"command": "touch made"}, reason)
	}
}

func TestLeavingTheSandbox(t *testing.T) {
	t.Parallel()
	leave := Args{"command": "ls ~ && echo listed", "elevated": true}
	r := New(t, onHost)
	Contains(t, fmt.Sprint(r.App.Check(t.Context())), "sandbox ok")
	run(r, "ls ~", "Permission denied")
	r.OK("exec", leave, "listed")
	r.Caller.Stranger = true
	r.Fails("exec", leave, "tools.elevated.allowFrom")

	r = New(t, `{tools:{exec:{security:"full", ask:"off"}, elevated:{allowFrom:{telegram:[42]}}}}`)
	r.Caller.Chat = &tool.Chat{Channel: "telegram", SenderID: "42"}
	r.OK("exec", leave, "listed")
	r.Caller.Chat.SenderID = "43"
	r.Fails("exec", leave, "allowFrom.telegram")

	r = New(t, `{tools:{exec:{security:"full"}, elevated:{enabled:false}}}`)
	r.Fails("exec", Args{"command": "ls", "host": "gateway"}, "tools.elevated.enabled")
	run(r, "ls ~", "Only the user")
}

func TestOtherSandboxesAreRefusedByName(t *testing.T) {
	for setting, want := range map[string]string{
		`backend:"docker"`: "no docker sandbox", `backend:"ssh"`: "no ssh sandbox", `docker:{image:"x"}`: "no Docker sandbox",
		`ssh:{target:"x"}`: "no SSH sandbox", `workspaceAccess:"ro"`: "workspaceAccess is ro", `allowedAddresses:["db"]`: "allowedAddresses",
	} {
		d := NewDirs(t, `{agents:{defaults:{sandbox:{`+setting+`}}}}`)
		_, err := app.Open(app.Options{Origin: config.Origin{Environ: d.Environ()}})
		Contains(t, fmt.Sprint(err), want)
	}
}

func BenchmarkCommand(b *testing.B) {
	for _, host := range []string{"gateway", "sandbox"} {
		b.Run(host, func(b *testing.B) {
			r := New(b, `{tools:{exec:{host:"`+host+`", security:"full", ask:"off"}}}`)
			run(r, "git init -q; mkdir cmd docs internal test; echo > f")
			for b.Loop() {
				r.OK("exec", `{"command":"cat f"}`)
			}
		})
	}
}
