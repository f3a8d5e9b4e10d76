//go:build peers

package devices_test

import (
	"net"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	. "github.com/chela/chela/internal/apptest"
)

// TestOpenClawNode needs openclaw on PATH, and a network namespace with only loopback: see docs/devices.md.
func TestOpenClawNode(t *testing.T) {
	program := Need(t, "openclaw")
	interfaces, err := net.Interfaces()
	Check(t, err)
	for _, each := range interfaces {
		if each.Flags&net.FlagUp != 0 && each.Flags&net.FlagLoopback == 0 {
			Missing(t, "this test runs only where loopback is the only network")
		}
	}
	for _, credential := range []string{"token", "invitation"} {
		t.Run(credential, func(t *testing.T) {
			o, home := newOwner(t, runsAnything), t.TempDir()
			node := exec.Command(program, "node", "run", "--display-name", "claw")
			node.Env = []string{"HOME=" + home, "PATH=" + os.Getenv("PATH"), "OPENCLAW_STATE_DIR=" + home + "/state", "OPENCLAW_NO_AUTO_UPDATE=1"}
			if credential == "token" {
				node.Args = append(node.Args, "--host", "127.0.0.1", "--port", strconv.Itoa(o.gateway.Port), "--no-tls")
				node.Env = append(node.Env, "OPENCLAW_GATEWAY_TOKEN="+o.gateway.Token)
			} else {
				node.Args = append(node.Args, "--pair", o.invitation().SetupCode)
			}
			node.Dir, node.Stdout, node.Stderr, node.SysProcAttr = home, t.Output(), t.Output(), &syscall.SysProcAttr{Setpgid: true}
			node.WaitDelay = time.Second
			Check(t, node.Start())
			defer func() {
				_ = syscall.Kill(-node.Process.Pid, syscall.SIGKILL) // it may have ended
				_ = node.Wait()
			}()
			for limit := time.Now().Add(2 * time.Minute); time.Now().Before(limit) && !strings.Contains(o.gateway.Log(), "asks to be paired"); {
				time.Sleep(100 * time.Millisecond) // it takes longer to start than Eventually waits
			}
			o.approveNext()
			o.await("online")
			o.OK("exec", onNode("echo $((6*7)) $HOME; echo oops >&2; exit 3"), "42 "+home, "oops", "Exit code 3")
			o.OK("nodes", Args{"action": "which", "bins": []string{"sh"}}, "/sh")

			o.gateway.Stop()
			o.gateway = o.user.Gateway("--port", strconv.Itoa(o.gateway.Port))
			o.await("online")
			o.OK("exec", onNode("echo again"), "again")
		})
	}
}
