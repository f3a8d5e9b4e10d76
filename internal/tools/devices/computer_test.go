package devices_test

import (
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"testing"

	. "github.com/chela/chela/internal/apptest"
	"github.com/chela/chela/internal/clitest"
)

// startNode runs chela node as another user, and returns what stops it.
func startNode(computer *clitest.User, args ...string) (stop func()) {
	command := computer.Command(append([]string{"node"}, args...)...)
	Check(computer.TB, command.Start())
	stop = func() {
		_ = command.Process.Signal(syscall.SIGTERM) // it may have been stopped
		_ = command.Wait()
	}
	computer.TB.Cleanup(stop)
	return stop
}

func pairedComputer(o *owner, configText string, env ...string) (computer *clitest.User, stop func()) {
	computer = clitest.New(o.TB, configText, env...)
	stop = startNode(computer, o.invitation().URL, "--display-name", "desk")
	o.approveNext()
	o.await("online")
	return computer, stop
}

func onNode(command string) Args { return Args{"command": command, "host": "node", "yieldMs": 60000} }

func TestChelaNodeRunsCommandsInItsOwnSandbox(t *testing.T) {
	o := newOwner(t, runsAnything)
	computer, _ := pairedComputer(o, "")
	if got := o.OK("exec", onNode("echo made > here.txt; pwd; exit 3")).Text(); got != computer.Workspace+"\n[Exit code 3.]" {
		t.Fatalf("got %q", got)
	}
	computer.Holds("here.txt", "made\n")
	o.Call("exec", onNode("echo x > ~/outside.txt"))
	if _, err := os.Stat(filepath.Join(computer.UserHome, "outside.txt")); err == nil {
		t.Fatal("the command left the node's sandbox")
	}
	Lacks(t, o.Call("exec", onNode("cat ~/.chela/node.json")).Text(), "seed")

	long := Details(t, o.OK("exec", onNode("seq 50000"), "left out"))
	o.OK("process", Args{"action": "log", "sessionId": long["sessionId"], "pattern": "^25000$"}, "25000")
	o.Fails("exec", Args{"command": "echo early; sleep 60", "host": "node", "timeout": 2}, "early", "Timed out")

	o.OK("nodes", Args{"action": "device_status"}, "freeBytes")
	o.OK("nodes", Args{"action": "device_info"}, "cpus")
	Lacks(t, o.OK("nodes", Args{"action": "which", "bins": []string{"sh", "no-such"}}, "/sh").Text(), "no-such")
}

func TestChelaNodeHasItsOwnApprovals(t *testing.T) {
	o := newOwner(t, runsAnything)
	computer, _ := pairedComputer(o, `{tools: {exec: {ask: "always"}}}`)
	refusal := o.Fails("exec", onNode("echo $((6*7))"), "needs approval", "node's own machine").Text()
	computer.OK("approvals", "resolve", regexp.MustCompile(`resolve (\w+)`).FindStringSubmatch(refusal)[1], "allow-once")
	o.OK("exec", onNode("echo $((6*7))"), "42")
}

func TestAJobOnANodeFromMCP(t *testing.T) {
	o := newOwner(t, runsAnything)
	computer, _ := pairedComputer(o, "")
	client := o.user.MCP(nil)
	client.OK("exec", Args{"command": "pwd", "node": "desk", "yieldMs": 30000}, computer.Workspace)
	running := client.OK("exec", Args{"command": "echo $$ > pid.new; mv pid.new pid; sleep 300", "host": "node", "background": true})
	Eventually(t, "it has started", func() bool { return computer.Tree()["pid"] != "" })
	client.OK("process", Args{"action": "kill", "sessionId": regexp.MustCompile(`sessionId=(\w+)`).FindStringSubmatch(running)[1]})
	pid, err := strconv.Atoi(strings.TrimSpace(computer.Get("pid")))
	Check(t, err)
	Eventually(t, "it has ended on the node", func() bool { return syscall.Kill(pid, 0) != nil })
}

func TestChelaNodeNotifies(t *testing.T) {
	o, bin := newOwner(t, ""), t.TempDir()
	Check(t, os.WriteFile(filepath.Join(bin, "notify-send"), []byte("#!/bin/sh\nprintf '%s|' \"$@\" > \"$HOME/shown\"\n"), 0o755))
	computer, _ := pairedComputer(o, "", "PATH="+bin)
	o.OK("nodes", Args{"action": "notify", "title": "-h", "body": "<b>$(id)"}, "Notified desk@")
	computer.Holds(filepath.Join(computer.UserHome, "shown"), "--app-name=chela|--urgency=normal|--|-h|&lt;b&gt;$(id)|")
	Check(t, os.Remove(filepath.Join(bin, "notify-send")))
	o.OK("nodes", Args{"action": "notify", "body": "hi"}, "only in the terminal")
}

func TestChelaNodeComesBack(t *testing.T) {
	o := newOwner(t, "")
	computer, stop := pairedComputer(o, "")
	o.gateway.Kill()
	o.gateway = o.user.Gateway("--port", strconv.Itoa(o.gateway.Port))
	o.await("online")

	stop()
	o.await("offline")
	stop = startNode(computer)
	o.await("online")

	stop()
	o.user.OK("pairing", "revoke", Details(t, o.OK("nodes", Args{"action": "describe"}))["nodeId"].(string))
	_, complaint := computer.Run(1, "node")
	Contains(t, complaint, "not paired any more")
}
