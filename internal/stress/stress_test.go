// Package stress_test runs many chela processes on one state directory, and treats them badly.
package stress_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	. "github.com/chela/chela/internal/apptest"
	"github.com/chela/chela/internal/clitest"
	"github.com/chela/chela/internal/store"
)

const (
	workers = 8
	lives   = 4
	// smallDisk is set in the copy of the test that has a mount namespace of its own.
	smallDisk = "CHELA_TEST_SMALL_DISK"
)

func TestMain(m *testing.M) { clitest.Main(m) }

// worker counts in a pair of files that each patch changes together, and appends to a log that all share.
type worker struct {
	*clitest.User
	n            int
	acknowledged []string
	failures     []string
}

func (w *worker) pair() (string, string) { return fmt.Sprint("a", w.n), fmt.Sprint("b", w.n) }

// work makes calls until its process is killed, at a random moment.
func (w *worker) work(life int, random *rand.Rand) {
	client := w.MCP(nil)
	call := func(name string, args Args) (content string, ok, alive bool) {
		result, err := client.CallTool(context.Background(), &mcp.CallToolParams{Name: name, Arguments: args})
		if err != nil {
			return "", false, false
		}
		if content = result.Content[0].(*mcp.TextContent).Text; result.IsError {
			w.failures = append(w.failures, content)
		}
		return content, !result.IsError, true
	}
	call("exec", Args{"command": "(setsid sleep 600 & echo $! >> pids) 2>/dev/null; sleep 600", "yieldMs": 100})
	time.AfterFunc(time.Duration(50+random.IntN(300))*time.Millisecond, func() { _ = client.Process.Kill() })
	a, b := w.pair()
	for i, alive := 0, true; alive; i++ {
		now, _, _ := call("read", Args{"path": a})
		count, _ := strconv.Atoi(strings.TrimSpace(now))
		call("apply_patch", Args{"input": fmt.Sprintf("*** Begin Patch\n*** Update File: %s\n-%[3]d\n+%[4]d\n*** Update File: %[2]s\n-%[3]d\n+%[4]d\n*** End Patch", a, b, count, count+1)})
		line, ok := fmt.Sprintf("worker %d life %d line %d\n", w.n, life, i), false
		if _, ok, alive = call("write", Args{"path": "log", "content": line, "append": true}); ok {
			w.acknowledged = append(w.acknowledged, line)
		}
	}
}

func run(t *testing.T, u *clitest.User, meanwhile func(), afterwards func()) (failures []string) {
	u.Put("log", "")
	u.Put("pids", "")
	all := make([]*worker, workers)
	for n := range all {
		all[n] = &worker{User: u, n: n}
		a, b := all[n].pair()
		u.Put(a, "0\n")
		u.Put(b, "0\n")
	}
	gateway := u.Gateway("--workspace", u.Workspace)
	var working sync.WaitGroup
	for n, w := range all {
		working.Go(func() {
			random := rand.New(rand.NewPCG(1, uint64(n)))
			for life := range lives {
				w.work(life, random)
			}
		})
	}
	Eventually(t, "the work has begun", func() bool { return u.Get("log") != "" })
	for range 20 {
		gateway.Invoke("memory_search", Args{"query": "anything"})
	}
	meanwhile()
	gateway.Kill()
	working.Wait()
	afterwards()

	log := u.OK("call", "exec", "command=true") + u.Get("log") // any call rolls back what was cut off
	for _, w := range all {
		if a, b := w.pair(); u.Get(a) != u.Get(b) {
			t.Errorf("a patch was left half applied: %q and %q", u.Get(a), u.Get(b))
		}
		for _, line := range w.acknowledged {
			if strings.Count(log, line) != 1 {
				t.Errorf("%q was acknowledged, and is in the log %d times", line, strings.Count(log, line))
			}
		}
		failures = append(failures, w.failures...)
	}
	if tree := u.Tree(); len(tree) != 2+2*workers {
		t.Errorf("%d files are in the workspace: a temporary one was left", len(tree))
	}
	for word := range strings.FieldsSeq(u.Get("pids")) {
		pid, _ := strconv.Atoi(word)
		Eventually(t, "no orphan is left", func() bool { return syscall.Kill(pid, 0) != nil })
	}
	db, verdict := store.New(u.Home, nil), ""
	defer db.Close()
	if _, err := db.Get([]any{&verdict}, "PRAGMA integrity_check"); verdict != "ok" {
		t.Errorf("the database is damaged: %s %v", verdict, err)
	}
	return failures
}

func TestKilledAtRandom(t *testing.T) {
	Need(t, "setsid")
	if failures := run(t, clitest.New(t, ""), func() {}, func() {}); len(failures) > 0 {
		t.Errorf("%d calls failed, the first with: %s", len(failures), failures[0])
	}
}

func TestKilledAtRandomOnAFullDisk(t *testing.T) {
	if os.Getenv(smallDisk) == "" {
		enter := []string{"-rm", "sh", "-c", `mount -t tmpfs -o size=24m tmpfs "$TMPDIR" && exec "$@"`, "sh"}
		command := func(args ...string) *exec.Cmd {
			inner := exec.CommandContext(t.Context(), Need(t, "unshare"), append(enter, args...)...)
			inner.Env = append(os.Environ(), smallDisk+"=1", "TMPDIR="+t.TempDir())
			return inner
		}
		if err := command("true").Run(); err != nil {
			Missing(t, "no mount namespace can be made here: "+err.Error())
		}
		if output, err := command(os.Args[0], "-test.run", "^"+t.Name()+"$").CombinedOutput(); err != nil {
			t.Fatalf("%v\n%s", err, output)
		}
		return
	}
	u := clitest.New(t, "")
	filler := u.UserHome + "/filler"
	failures := run(t, u, func() {
		if os.WriteFile(filler, make([]byte, 32<<20), 0o600) == nil {
			t.Error("the disk did not fill up")
		}
	}, func() { Check(t, os.Remove(filler)) })
	for _, failure := range failures {
		if !strings.Contains(failure, "no space left") && !strings.Contains(failure, "disk is full") {
			t.Fatalf("an error does not name the cause: %s", failure)
		}
	}
	if len(failures) == 0 {
		t.Error("no call met the full disk")
	}
}
