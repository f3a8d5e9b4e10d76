package sandbox_test

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"testing"
	"unsafe"

	"golang.org/x/sys/unix"

	. "github.com/chela/chela/internal/apptest"
	"github.com/chela/chela/internal/clitest"
	"github.com/chela/chela/internal/launch"
)

// machineVariable tells a copy of the test binary what to play.
const machineVariable = "CHELA_TEST_MACHINE"

func playing(trait string) bool { return strings.Contains(os.Getenv(machineVariable), trait) }

func TestMain(m *testing.M) {
	launch.Init()
	if playing("container") {
		forbid(unix.SYS_UNSHARE, unix.SYS_PIDFD_GETFD) // as Docker does
	} else if playing("no-namespaces") {
		forbid(unix.SYS_UNSHARE)
	}
	clitest.Main(m)
}

func forbid(calls ...uint32) {
	filter := []unix.SockFilter{{Code: unix.BPF_LD | unix.BPF_W | unix.BPF_ABS}}
	for _, call := range calls {
		filter = append(filter, unix.SockFilter{Code: unix.BPF_JMP | unix.BPF_JEQ, K: call, Jf: 1}, unix.SockFilter{Code: unix.BPF_RET, K: unix.SECCOMP_RET_ERRNO | uint32(unix.EPERM)})
	}
	filter = append(filter, unix.SockFilter{Code: unix.BPF_RET, K: unix.SECCOMP_RET_ALLOW})
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	_ = unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) // the next call tells
	program := unix.SockFprog{Len: uint16(len(filter)), Filter: &filter[0]}
	if _, _, errno := unix.Syscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, unix.SECCOMP_FILTER_FLAG_TSYNC, uintptr(unsafe.Pointer(&program))); errno != 0 {
		panic(errno)
	}
}

// rerun runs tests again in a process of their own.
func rerun(t *testing.T, tests, machine string, attributes *syscall.SysProcAttr, env ...string) {
	t.Helper()
	command := exec.CommandContext(t.Context(), "/proc/self/exe", "-test.run", tests, "-test.v", "-test.timeout", "10m")
	command.Dir, command.SysProcAttr = "/", attributes
	command.Env = []string{machineVariable + "=" + machine, "CI=" + os.Getenv("CI"), "PATH=/usr/bin:/bin:/usr/sbin"}
	for _, program := range []string{"go", "npm"} {
		command.Env[2] += ":" + filepath.Dir(Need(t, program))
	}
	command.Env = append(command.Env, env...)
	output, err := command.CombinedOutput()
	if command.Process == nil && os.Geteuid() != 0 {
		t.Skipf("this user may not make namespaces: %v", err)
	}
	if err != nil || !strings.Contains(string(output), "--- PASS") {
		t.Fatalf("%v\n%s", err, output)
	}
}

// goCache is a build cache that this user can write. Building the standard library anew for each test would take minutes.
func goCache(t *testing.T) string {
	dir, err := exec.CommandContext(t.Context(), Need(t, "go"), "env", "GOCACHE").Output()
	Check(t, err)
	return strings.TrimSpace(string(dir))
}

func TestOnOtherMachines(t *testing.T) {
	t.Parallel()
	for _, who := range []string{"root", "user"} {
		t.Run(who, func(t *testing.T) {
			t.Parallel()
			attributes, cache := &syscall.SysProcAttr{}, goCache(t)
			if os.Geteuid() != 0 && who == "root" {
				t.Skip("needs root")
			} else if os.Geteuid() == 0 && who == "user" {
				const nobody = 65534
				attributes.Credential, cache = &syscall.Credential{Uid: nobody, Gid: nobody}, t.TempDir()
				Check(t, errors.Join(os.Chmod(filepath.Dir(cache), 0o755), os.Chown(cache, nobody, nobody)))
			}
			for _, machine := range []string{"usual", "no-namespaces", "container"} {
				if machine != "usual" || attributes.Credential != nil { // this process is the usual one of its own user
					t.Run(machine, func(t *testing.T) {
						rerun(t, "^Test(Everyday|Writes|Modes|Processes|UnixSockets|Hooks)", machine, attributes, "GOCACHE="+cache)
					})
				}
			}
		})
	}
}
