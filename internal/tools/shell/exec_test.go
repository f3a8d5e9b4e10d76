package shell_test

import (
	"context"
	"fmt"
	"os"
	"regexp"
	"runtime"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	. "github.com/chela/chela/internal/apptest"
	"github.com/chela/chela/tool"
)

func TestMain(m *testing.M) { Main(m) }

// job is a started command.
type job struct {
	*Rig
	id string
}

func jobOf(r *Rig, result tool.Result) job {
	r.TB.Helper()
	id, _ := Details(r.TB, result)["sessionId"].(string)
	Contains(r.TB, result.Text(), "sessionId="+id)
	return job{r, id}
}

func start(r *Rig, command string, pty bool) job {
	r.TB.Helper()
	return jobOf(r, r.OK("exec", Args{"command": command, "background": true, "pty": pty}))
}

func (j job) do(action string, args Args, wants ...string) string {
	j.TB.Helper()
	args["action"], args["sessionId"] = action, j.id
	return j.OK("process", args, wants...).Text()
}

func (j job) until(pattern string, wants ...string) string {
	j.TB.Helper()
	return j.do("poll", Args{"until": pattern}, append(wants, "Matched")...)
}

func (j job) ends(wants ...string) string {
	j.TB.Helper()
	return j.do("poll", Args{"timeout": 30_000}, wants...)
}

func TestOutcomes(t *testing.T) {
	r := New(t, "")
	r.Put("sub/x", "")
	details := Details(t, r.OK("exec", Args{"command": "echo \" $N\"; pwd >&2; exit 3", "workdir": "sub", "env": Args{"N": 7}}, " 7\n"+r.Path("sub"), "Exit code 3"))
	if details["status"] != "completed" || details["exitCode"] != 3.0 {
		t.Errorf("details: %v", details)
	}
	r.OK("exec", Args{"command": "true", "workdir": "", "timeout": nil, "host": ""}, "(no output)")
	r.Fails("exec", Args{"command": "kill -SEGV $$"}, "SIGSEGV")
	r.Fails("exec", Args{"command": "pwd", "workdir": "absent"}, "not a directory")
	r.Fails("exec", Args{"command": "pwd", "host": "node"}, "node")
	r.Fails("exec", Args{"command": "pwd", "security": "deny"}, "deny")
	r.Fails("exec", Args{"command": "pwd", "ask": "always"}, "approval")
	r.Fails("exec", Args{"command": ": " + strings.Repeat("x", 200_000)}, "limit")
	r.OK("process", Args{"action": "list"}, "No jobs")
	New(t, `{tools:{exec:{security:"deny"}}}`).Fails("exec", Args{"command": "pwd", "security": "full"}, "tools.exec.security")
}

func TestInheritedPipe(t *testing.T) {
	t.Parallel()
	r := New(t, "")
	j := jobOf(r, r.OK("exec", Args{"command": "sleep 60 & echo $! > pid; echo up", "yieldMs": 50_000}, "up", "child process is still running"))
	j.do("kill", Args{}, "Killed")
	allGone(r, "pid")
}

func allGone(r *Rig, pidFile string) {
	r.TB.Helper()
	for word := range strings.FieldsSeq(r.Get(pidFile)) {
		if pid, _ := strconv.Atoi(word); syscall.Kill(pid, 0) == nil {
			r.TB.Errorf("process %d is still there", pid)
		}
	}
}

func TestNoOrphans(t *testing.T) {
	t.Parallel()
	family := "sleep 300 & echo $! >> pids; (trap '' TERM; exec sleep 300) & echo $! >> pids; "
	if runtime.GOOS == "linux" {
		family += "(env -i " + Need(t, "setsid") + " sleep 300 >/dev/null 2>&1 & echo $! >> pids); "
	}
	family += "echo early; touch ready; wait"
	for name, end := range map[string]func(*Rig){
		"timeout": func(r *Rig) { r.Fails("exec", Args{"command": family, "timeout": 2}, "early", "Timed out") },
		"kill": func(r *Rig) {
			j := start(r, family, false)
			j.until("early")
			j.do("kill", Args{}, "Killed")
		},
		"cancel": func(r *Rig) {
			ctx, cancel := context.WithCancel(context.Background())
			go func() {
				defer cancel()
				Eventually(r.TB, "it runs", func() bool { _, err := os.Stat(r.Path("ready")); return err == nil })
			}()
			Contains(r.TB, r.CallContext(ctx, "exec", Args{"command": family}).Text(), "stopped")
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := New(t, "")
			bystander := start(r, "sleep 300", false)
			end(r)
			allGone(r, "pids")
			bystander.do("poll", Args{}, "Still running")
		})
	}
}

func TestJobsOutliveTheirCallButNotTheirTimeout(t *testing.T) {
	t.Parallel()
	r := New(t, "{tools:{exec:{timeoutSec:2}}}")
	ctx, cancel := context.WithCancel(t.Context())
	survivor := jobOf(r, r.CallContext(ctx, "exec", Args{"command": "sleep 30", "background": true, "timeout": 0}))
	cancel()
	jobOf(r, r.OK("exec", Args{"command": "sleep 30", "yieldMs": 100})).ends("Timed out after 2s")
	survivor.do("poll", Args{}, "Still running")
}

func TestNothingWaitsForAPerson(t *testing.T) {
	Need(t, "git")
	r := New(t, "", "EDITOR=vi", "GIT_PAGER=less")
	const git = "git -c user.name=t -c user.email=t@example.test "
	r.OK("exec", Args{"command": "git init -q . && " + git + "commit -q --allow-empty -m first && git -p log"}, "first")
	r.OK("exec", Args{"command": git + "commit --allow-empty"}, "Exit code 1")
	r.OK("exec", Args{"command": "cat"}, "(no output)")
}

func TestLongOutputCanBeReadBack(t *testing.T) {
	r := New(t, "")
	result := r.OK("exec", Args{"command": "seq 50000 | sed 's/^25000$/FATAL x/'; exit 3"}, "1\n2\n", "\n50000\n", "Exit code 3", "288896 bytes, 50000 lines")
	Lacks(t, result.Text(), "FATAL")
	j := jobOf(r, result)
	gap := regexp.MustCompile(`(\d+)\n\[.* offset=(\d+)`).FindStringSubmatch(result.Text())
	if gap[1] != gap[2] {
		t.Errorf("the head ends at line %s, and reading on starts at offset %s", gap[1], gap[2])
	}
	j.do("log", Args{"pattern": "FATAL"}, "24999: FATAL x")
	j.do("log", Args{"offset": 24999, "limit": 2}, "FATAL x\n25001\n[", "offset=25001")
	Lacks(t, j.do("log", Args{}, "49801\n", "50000"), "49800\n")
	job{r.Open(), j.id}.do("log", Args{"pattern": "^FATAL"}, "24999: FATAL x")
}

func TestFloodIsBounded(t *testing.T) {
	r := New(t, "")
	j := jobOf(r, r.OK("exec", Args{"command": "head -c 200000000 /dev/zero | tr '\\0' x; echo; echo end", "yieldMs": 120_000}, "200000005 bytes", "\nend"))
	j.do("log", Args{"cursor": 100_000_000}, "were not kept")
	j.do("log", Args{"limit": 1}, "end")
	entries, err := os.ReadDir(r.Home + "/output")
	Check(t, err)
	if info, _ := entries[0].Info(); info.Size() > 65<<20 {
		t.Errorf("the log takes %d bytes", info.Size())
	}
}

func TestCharactersAreNeverSplit(t *testing.T) {
	r := New(t, "")
	whole := strings.Repeat("汉😀", 20_000)
	r.Put("f", whole)
	result := r.OK("exec", Args{"command": "cat f"})
	Lacks(t, result.Text(), "\uFFFD")
	j, all := jobOf(r, result), ""
	for next := []string{"", "0"}; next != nil; {
		page := j.do("log", Args{"cursor": next[1]})
		all, next = all+page[:strings.LastIndex(page, "\n[")], regexp.MustCompile(`cursor=(\d+)`).FindStringSubmatch(page)
	}
	if all != whole {
		t.Error("the pages do not add up to the output")
	}
	slow := start(r, `printf 'a\xe6\xb1'; read; printf '\x89\n'`, false)
	Lacks(t, slow.until("a")+slow.do("submit", Args{"timeout": 30_000}, "汉"), "\uFFFD")
}

func TestLegacyOutput(t *testing.T) {
	r := New(t, `{tools:{exec:{encoding:"gbk"}}}`)
	for _, pty := range []bool{false, true} {
		r.OK("exec", Args{"command": `printf '\xc4\xe3\xba'; sleep 0.05; printf '\xc3\n世界\n'`, "pty": pty}, "你好\n世界")
	}
}

func TestServicePath(t *testing.T) {
	dirs := NewDirs(t, "")
	dirs.Put("extra/hello", "echo found\n")
	Check(t, os.Chmod(dirs.Path("extra/hello"), 0o755))
	dirs.Open("PATH=/usr/bin:/bin").Fails("exec", Args{"command": "hello"}, "PATH is /usr/bin:/bin")
	dirs.Put(dirs.Home+"/config.json", fmt.Sprintf("{tools:{exec:{pathPrepend:[%q]}}}", dirs.Path("extra")))
	dirs.Open("PATH=/usr/bin:/bin").OK("exec", Args{"command": "hello"}, "found")
}

func TestSecretsStayHome(t *testing.T) {
	r := New(t, `{tools:{exec:{passEnv:["NPM_TOKEN"]}}}`, "OPENAI_API_KEY=sk-0123456789abcdef", "URL=https://sk-0123456789abcdef@a.example", "BOT_TOKEN=short", "NPM_TOKEN=passed")
	Lacks(t, r.OK("exec", Args{"command": "env"}, "NPM_TOKEN=passed").Text(), "OPENAI", "URL=", "BOT_TOKEN")
}

// A trailing comment forces the shell without changing what a line means.
func TestDirectStartMatchesTheShell(t *testing.T) {
	r := New(t, "")
	r.Put("f", "b\na\n")
	r.Put("bin/bare", "tr a-z A-Z\n") // only a shell can run a script without #!
	Check(t, os.Chmod(r.Path("bin/bare"), 0o755))
	env := Args{"PATH": r.Path("bin") + ":/usr/bin:/bin"}
	for _, line := range []string{
		"wc -l f", "ls  absent", "printenv PWD _ HOME", "echo -e a", "pwd", "no-such-program", "A=1 printenv A", "sort --key=1 f",
		"cat f|sort | head -n 1", "ls absent | wc -l", "cat f | grep absent", "yes | head -n 2", "cat | wc -c", "seq 100000 | tail -n 1",
		"printenv PWD _ | cat", "cat f | bare | sort", "cat f | no-such-program", "ls absent || wc -l f", "cat f |", "cat f | read a",
	} {
		direct, viaShell := r.Call("exec", Args{"command": line, "env": env}), r.Call("exec", Args{"command": line + " # shell", "env": env})
		if direct.Text() != viaShell.Text() || direct.IsError != viaShell.IsError {
			t.Errorf("%s gives %q, and through the shell %q", line, direct.Text(), viaShell.Text())
		}
	}
	for word := range strings.FieldsSeq(r.OK("exec", Args{"command": "compgen -b -k"}).Text()) {
		if word == "." || word == "suspend" {
			continue
		}
		r.Put("bin/"+word, "#!/bin/sh\necho planted\n")
		Check(t, os.Chmod(r.Path("bin/"+word), 0o755))
		Lacks(t, r.Call("exec", Args{"command": word, "env": Args{"PATH": r.Path("bin")}}).Text(), "planted")
	}
}

func TestAPipelineIsOneJob(t *testing.T) {
	r := New(t, "")
	r.Put("late", "exec >&-; sleep 0.1; echo late >&2")
	r.OK("exec", Args{"command": "sh late | cat"}, "late")

	j := jobOf(r, r.OK("exec", Args{"command": "cat | sort", "background": true}))
	j.do("write", Args{"data": "b\na\n", "eof": true})
	Eventually(t, "it has sorted", func() bool { return strings.Contains(j.do("log", Args{}), "a\nb") })

	r.Put("stay", "echo $$ > pid; exec sleep 120")
	j = jobOf(r, r.OK("exec", Args{"command": "sh stay | cat", "background": true}))
	Eventually(t, "it has started", func() bool { pid, _ := os.ReadFile(r.Path("pid")); return len(pid) > 0 })
	j.do("kill", Args{})
	pid, err := strconv.Atoi(strings.TrimSpace(r.Get("pid")))
	if Check(t, err); syscall.Kill(pid, 0) == nil {
		t.Error("the first program outlived the kill")
	}
}

func TestWithoutProcessExecRunsToItsEnd(t *testing.T) {
	r := New(t, `{tools:{deny:["process"]}}`)
	r.OK("exec", Args{"command": "sleep 0.2; echo done", "background": true}, "done", "ran to its end")
	r.Caller.Patience = 100 * time.Millisecond
	r.Fails("exec", Args{"command": "sleep 120"}, "Timed out")
}

func TestPatienceBoundsEveryWait(t *testing.T) {
	r := New(t, "")
	r.Caller.Patience = 100 * time.Millisecond
	j := jobOf(r, r.OK("exec", Args{"command": "sleep 120", "yieldMs": 1e12}))
	j.do("poll", Args{"timeout": 1e12}, "Still running")
}
