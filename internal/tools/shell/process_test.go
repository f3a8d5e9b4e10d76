package shell_test

import (
	"os/exec"
	"strings"
	"testing"

	. "github.com/chela/chela/internal/apptest"
)

func TestEscapeSoupIsRendered(t *testing.T) {
	r := New(t, "")
	for _, pty := range []bool{false, true} {
		got := r.OK("exec", Args{"command": `for i in $(seq 5000); do printf '\r\033[32mprogress %d of 5000\033[0m' $i; done`, "pty": pty}).Text()
		if got != "progress 5000 of 5000" {
			t.Errorf("pty %v: %.200q", pty, got)
		}
	}
	menu := start(r, `printf '\033[?1049h\033[2;1Habcd\033[2;7H|\033[1;1H汉字\033[1;7H|'; read`, true)
	menu.until("汉字 +\\|", "汉字  |\nabcd  |")
	scrolled := jobOf(r, r.OK("exec", Args{"command": "seq 100; printf '\\033[3J'; read", "pty": true, "yieldMs": 1}))
	scrolled.until("100")
	scrolled.do("log", Args{"offset": 0}, "1\n2\n3\n", "70\n71\n72\n73\n", "\n100")
}

func TestPollWaitsInOneCall(t *testing.T) {
	t.Parallel()
	r := New(t, "")
	j := start(r, "echo early; sleep 1; echo ready; read; echo bye; exit 4", false)
	j.until("rea.y", "early\nready")
	j.until("early")
	j.do("poll", Args{"quietMs": 50}, "(no new output)", "Still running")
	j.do("poll", Args{"until": "never", "timeout": 50}, "No match")
	j.do("submit", Args{"timeout": 30_000}, "bye", "Exit code 4")
	j.do("poll", Args{}, "bye", "Exit code 4")
	r.Fails("process", Args{"action": "write", "sessionId": j.id, "data": "x"}, "has ended")
}

func TestExitIsAnnouncedOnce(t *testing.T) {
	r := New(t, "")
	seen, unseen := start(r, "read", false), start(r, "sleep 0.2; echo last words", false)
	seen.do("submit", Args{"timeout": 30_000}, "Exit code 0")
	var news []string
	Eventually(t, "there is news", func() bool { news = r.App.Jobs.TakeExits("test"); return news != nil })
	Contains(t, news[0], unseen.id, "last words")
	if again := r.App.Jobs.TakeExits("test"); len(news) != 1 || again != nil {
		t.Errorf("the news were %q, then %q", news, again)
	}
}

func TestInputReachesTheProgram(t *testing.T) {
	t.Parallel()
	r := New(t, "")
	for _, pty := range []bool{false, true} {
		j := start(r, "cat > got", pty)
		j.do("send-keys", Args{"keys": []string{"3", "enter"}, "hex": []string{"e6", "0xb1", "89"}, "literal": "1", "timeout": 1})
		j.do("paste", Args{"text": "p\n", "timeout": 1})
		r.Fails("process", Args{"action": "send-keys", "sessionId": j.id, "literal": "no", "hex": "zz"}, "nothing was sent")
		j.do("write", Args{"data": "end", "eof": true, "timeout": 30_000}, "Exit code 0")
		r.Holds("got", "1汉3\np\nend")
	}
	yielded := jobOf(r, r.OK("exec", Args{"command": "sleep 30", "yieldMs": 1}))
	r.Fails("process", Args{"action": "submit", "sessionId": yielded.id}, "background")
}

func TestTerminalAnswersAndFollowsModes(t *testing.T) {
	t.Parallel()
	r := New(t, "")
	const reads = `dd bs=64 count=1 2>/dev/null | cat -v; printf '|'; `
	j := start(r, `stty raw -echo; printf 'ab\033[6n'; `+reads+`printf '\033[?1h\033[?2004hgo'; `+strings.Repeat(reads, 4), true)
	j.until("go", "^[[1;3R|")
	j.do("send-keys", Args{"keys": "up", "until": "|"})
	j.until(`OA\|`)
	j.do("paste", Args{"text": "a\x1b[201~b", "until": `~\|`}, "^[[200~ab^[[201~|")
	j.do("send-keys", Args{"keys": []string{"escape", "x"}, "timeout": 30_000}, "^[|x|")
}

func TestJobsBelongToTheirAgent(t *testing.T) {
	r := New(t, `{agents:{list:[{id:"a"},{id:"b"}]}}`)
	j := start(r, "seq 20000; sleep 30", false)
	j.until("20000")
	r.Caller.Session = "another"
	r.OK("process", Args{"action": "list"}, j.id+" running")
	r.Caller.Agent = "b"
	r.OK("process", Args{"action": "list"}, "No jobs")
	for _, action := range []string{"poll", "log", "kill"} {
		r.Fails("process", Args{"action": action, "sessionId": j.id}, "no job")
	}
	r.Caller.Agent = "a"
	r.Fails("process", Args{"action": "clear", "sessionId": j.id}, "still running")
	j.do("kill", Args{}, "Killed")
	r.OK("process", Args{"action": "list"}, j.id+" killed")
	j.do("clear", Args{})
	start(r, "sleep 30", true).do("remove", Args{})
	r.OK("process", Args{"action": "list"}, "No jobs")
}

func TestPythonREPL(t *testing.T) {
	t.Parallel()
	python, err := exec.CommandContext(t.Context(), Need(t, "python3"), "-c", "import sys; print(sys.executable, end='')").Output()
	Check(t, err)
	r := New(t, "")
	j := jobOf(r, r.OK("exec", Args{"command": string(python) + " -q", "pty": true}))
	j.until(">>> ")
	j.do("submit", Args{"data": "import time; time.sleep(0.7); 6*7", "until": ">>> "}, "42")
	j.do("submit", Args{"data": "print('zz' * 2); time.sleep(60)", "until": "zzzz"})
	j.do("send-keys", Args{"keys": "C-c", "until": ">>> "}, "KeyboardInterrupt")
	j.do("submit", Args{"data": "'a' * 3", "until": "aaa'\n>>> "}, "Matched")
	j.do("send-keys", Args{"keys": "^d", "timeout": 30_000}, "Exit code 0")
}

func TestLess(t *testing.T) {
	t.Parallel()
	Need(t, "less")
	r := New(t, "")
	j := start(r, "seq -f 'row %g.' 500 | less", true)
	Lacks(t, j.until("row 29\\."), "row 30.")
	Lacks(t, j.do("send-keys", Args{"keys": "down", "until": "row 30\\."}, "Matched"), "row 1.")
	j.do("submit", Args{"data": "/row 400", "until": "row 420"}, "row 400.")
	j.do("send-keys", Args{"literal": "q", "timeout": 30_000}, "Exit code 0")
}

func TestVi(t *testing.T) {
	t.Parallel()
	Need(t, "vi")
	r := New(t, "")
	r.Put("notes", "first\n")
	j := start(r, "vi notes", true)
	j.until("first")
	j.do("send-keys", Args{"literal": "osecond", "until": "second"}, "first\nsecond")
	j.do("send-keys", Args{"keys": []string{"escape", ":wq", "enter"}, "timeout": 30_000}, "Exit code 0")
	r.Holds("notes", "first\nsecond\n")
}
