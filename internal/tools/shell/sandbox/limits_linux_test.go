package sandbox_test

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"strconv"
	"syscall"
	"testing"

	"github.com/creack/pty"

	. "github.com/chela/chela/internal/apptest"
	"github.com/chela/chela/internal/tools/shell/sandbox"
)

// python runs statements, and returns "passed" or the name of the error that stopped them.
func python(r *Rig, statements string, wants ...string) string {
	r.TB.Helper()
	r.Put("try.py", "import ctypes, errno, fcntl, os, resource, signal, threading\nfrom socket import *\n"+
		"def call(*args):\n  if ctypes.CDLL(None, use_errno=True).syscall(*args) < 0: raise OSError(ctypes.get_errno(), '')\n"+
		"try:\n  "+statements+"\n  print('passed')\nexcept OSError as e: print(errno.errorcode[e.errno])")
	return run(r, "python3 -IS try.py", wants...)
}

// onEachKernel runs a test as the kernel is, and as if it had only the oldest Landlock that serves.
func onEachKernel(t *testing.T, test func(*testing.T, *Rig)) {
	for _, version := range []int{sandbox.Probe().Landlock, 2} {
		t.Run(fmt.Sprint("Landlock", version), func(t *testing.T) {
			r, support := New(t, "", systemPath), sandbox.Probe()
			support.Landlock = version
			r.App.Sandbox.Support = func() sandbox.Support { return support }
			test(t, r)
		})
	}
}

func TestModesAndTimesOutsideStay(t *testing.T) {
	onEachKernel(t, func(t *testing.T, r *Rig) {
		path := r.UserHome + "/.gitconfig"
		r.Put(path, identity)
		before, err := os.Stat(path)
		Check(t, err)
		works(r, "echo 123 > f; chmod 750 f; touch -d @86400 f; ln -s f l; touch -h l; ln -s ~/.gitconfig out; cp -a f g; tar c g | tar x; stat -c '%a %Y' g", "750 86400")
		python(r, "os.truncate('f', 1); os.chmod('g', 0o600, follow_symlinks=False)", "passed")
		run(r, "chmod 777 out", "blocked changing "+path)
		for _, statement := range []string{
			"os.fchmod(os.open('out', os.O_RDONLY), 0)", "os.utime('out', (1, 1))", "os.chown('out', -1, os.getgid())", "os.truncate('out', 0)",
			"os.open('out', os.O_RDONLY | os.O_TRUNC)", "os.setxattr('out', 'user.a', b'1')", "os.chmod('/proc/self/fd/%d' % os.open('out', os.O_PATH), 0)",
		} {
			Lacks(t, python(r, statement, "E"), "passed", "Traceback")
		}
		if after, _ := os.Stat(path); after.Mode() != before.Mode() || after.Size() != before.Size() || !after.ModTime().Equal(before.ModTime()) {
			t.Errorf("the file changed: %v", after)
		}
	})
}

func TestProcessesOutsideAreOutOfReach(t *testing.T) {
	bystander := exec.CommandContext(t.Context(), "sleep", "600")
	bystander.Env, bystander.SysProcAttr = []string{"HIDDEN=1"}, &syscall.SysProcAttr{Setpgid: true}
	Check(t, bystander.Start())
	t.Cleanup(func() { _ = bystander.Wait() }) // killed with the context
	pid := strconv.Itoa(bystander.Process.Pid)
	master, terminal, err := pty.Open()
	Check(t, err)
	defer master.Close()
	defer terminal.Close()
	onEachKernel(t, func(t *testing.T, r *Rig) {
		for _, statement := range []string{
			"os.kill(" + pid + ", 0)", "os.killpg(" + pid + ", 0)", "signal.pidfd_send_signal(os.pidfd_open(" + pid + "), 0)",
			"resource.prlimit(" + pid + ", resource.RLIMIT_CORE, (0, 0))", "resource.prlimit(0, 10, (1, -1))",
			"open('/proc/" + pid + "/environ').read()", "open('/proc/" + pid + "/mem')", "open('" + terminal.Name() + "', 'w')",
			fmt.Sprintf("call(%d, 0x4206, %s, 0, 0)", syscall.SYS_PTRACE, pid), fmt.Sprintf("call(%d, 0x10000000)", syscall.SYS_UNSHARE),
			"call(425, 1, ctypes.create_string_buffer(120))", // io_uring_setup
		} {
			Lacks(t, python(r, statement, "E"), "passed", "Traceback")
		}
		// One thread of the helper is inside the sandbox.
		Lacks(t, run(r, `for t in $(grep -l 'CapEff:.0*$' /proc/$PPID/task/*/status | cut -d/ -f5); do kill -0 $t && echo reached; : < /proc/$t/mem && echo reached; done`, "not permitted"), "reached")
		works(r, "sleep 60 & kill $!; setsid sleep 60 & until kill -- -$! 2>/dev/null; do :; done; ulimit -c 0")
		works(r, "grep -E 'Cap(Prm|Eff)|NoNewPrivs' /proc/self/status", "CapPrm:\t0000000000000000", "CapEff:\t0000000000000000", "NoNewPrivs:\t1")
		run(r, ": < /etc/shadow", "Permission denied")
	})
}

func TestUnixSocketsOutsideAreRefused(t *testing.T) {
	r := New(t, "", systemPath)
	dir, err := os.MkdirTemp("", "s") // a short path
	Check(t, err)
	defer os.RemoveAll(dir)
	for _, name := range []string{dir + "/stream", "@" + dir} {
		listener, err := net.Listen("unix", name)
		Check(t, err)
		defer listener.Close()
	}
	datagrams, err := net.ListenPacket("unixgram", dir+"/datagram")
	Check(t, err)
	defer datagrams.Close()
	python(r, "socket(AF_UNIX).connect('"+dir+"/stream')", "EACCES", "blocked the socket "+dir+"/stream")
	python(r, "os.symlink('"+dir+"/stream', 'l'); socket(AF_UNIX).connect('l')", "EACCES")
	python(r, `socket(AF_UNIX).connect('\0`+dir+`')`, "ECONNREFUSED")
	Lacks(t, python(r, "socketpair(AF_UNIX, SOCK_DGRAM)[0].sendmsg([b'x'], [], 0, '"+dir+"/datagram')", "E"), "passed")
	for _, own := range []string{"'own'", "os.environ['TMPDIR'] + '/own'", `'\0own` + dir + `'`} {
		python(r, "s = socket(AF_UNIX); s.bind("+own+"); s.listen(); c = socket(AF_UNIX); c.connect("+own+"); "+
			"send_fds(c, [b'a', b'b'], [1]); data, fds, _, _ = recv_fds(s.accept()[0], 9, 1); os.write(fds[0], data)", "abpassed")
	}
	python(r, "a, b = socketpair(); t = threading.Thread(target=lambda: a.sendmsg([b'x' * 900000, b'y'])); t.start(); print(b.recv(900001, MSG_WAITALL)[-2:])", "b'xy'")
}

func TestNamespacesWhereAllowed(t *testing.T) {
	if !sandbox.Namespaces() {
		t.Skip("no namespaces may be made here")
	}
	shared, err := os.CreateTemp("/dev/shm", "chela-test")
	Check(t, err)
	defer os.Remove(shared.Name())
	defer shared.Close()
	ours, err := os.Readlink("/proc/self/ns/ipc")
	Check(t, err)
	Lacks(t, run(New(t, ""), "readlink /proc/self/ns/ipc; touch /dev/shm/f; chmod 600 /dev/shm/f; ls /dev/shm/*", "/dev/shm/f"), ours, shared.Name(), "sandbox")
}
