package sandbox

import (
	"errors"
	"fmt"
	"os"
	"runtime"
	"sync"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/chela/chela/internal/launch"
)

// maxWaiting bounds the calls that block a thread of chela's at one time.
const maxWaiting = 512

// errProceed lets the kernel make the call. That is safe only for a decision that rests
// on registers alone: the command can change its memory and descriptors in the meantime.
var errProceed = errors.New("proceed")

// supervisor answers the system calls that a cell's filter hands over.
type supervisor struct {
	sandbox    *Sandbox
	cell       *cell
	writable   []string
	ownSockets bool
}

// serve returns once the cell is closed and its last process has ended.
func (s *supervisor) serve() {
	listener := s.cell.jail.Listener
	defer unix.Close(listener)
	var answering sync.WaitGroup
	defer answering.Wait()
	files, signals, waiting := fileCalls(), signalCalls(), make(chan struct{}, maxWaiting)
	for {
		state := []unix.PollFd{{Fd: int32(listener), Events: unix.POLLIN}}
		if _, err := unix.Poll(state, -1); errors.Is(err, unix.EINTR) {
			continue
		} else if err != nil || state[0].Revents&unix.POLLIN == 0 && state[0].Revents&unix.POLLERR == 0 {
			return
		}
		c := &call{supervisor: s}
		if _, err := ioctl(listener, unix.SECCOMP_IOCTL_NOTIF_RECV, unsafe.Pointer(&c.notification)); err != nil {
			continue // the caller was killed or interrupted
		}
		if file, ok := files[int(c.number)]; ok {
			c.answer(func() (int, error) { return 0, c.changeFile(file) })
		} else if target, ok := signals[int(c.number)]; ok {
			c.answer(func() (int, error) { return 0, c.reach(c.int(target)) })
		} else {
			waiting <- struct{}{}
			answering.Go(func() {
				c.answer(c.other)
				<-waiting
			})
		}
	}
}

func (c *call) other() (int, error) {
	switch c.number {
	case unix.SYS_CONNECT:
		return 0, c.connect()
	case unix.SYS_LISTEN:
		return 0, c.listen()
	case unix.SYS_SENDTO, unix.SYS_SENDMSG, unix.SYS_SENDMMSG:
		return c.send()
	case unix.SYS_PRLIMIT64:
		return 0, c.limit()
	case unix.SYS_IOCTL:
		return c.openTerminal()
	}
	return 0, unix.ENOSYS
}

// answer replies with what handle returns. handle has no more capabilities than the command.
func (c *call) answer(handle func() (int, error)) {
	var value int
	err := withoutCapabilities(func() (err error) {
		value, err = handle()
		return err
	})
	for _, descriptor := range c.opened {
		unix.Close(descriptor)
	}
	response := struct { // struct seccomp_notif_resp
		id    uint64
		value int64
		errno int32
		flags uint32
	}{id: c.id, value: int64(value)}
	if errors.Is(err, errProceed) {
		response.flags = unix.SECCOMP_USER_NOTIF_FLAG_CONTINUE
	} else if err != nil {
		errno := unix.EPERM
		errors.As(err, &errno)
		response.value, response.errno = 0, -int32(errno)
	}
	_, _ = ioctl(c.cell.jail.Listener, unix.SECCOMP_IOCTL_NOTIF_SEND, unsafe.Pointer(&response)) // the caller may be gone
}

func withoutCapabilities(work func() error) error {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	header := unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}
	var held [2]unix.CapUserData
	if err := unix.Capget(&header, &held[0]); err != nil {
		return err
	}
	if lowered := held; held[0].Effective|held[1].Effective != 0 {
		lowered[0].Effective, lowered[1].Effective = 0, 0
		if err := unix.Capset(&header, &lowered[0]); err != nil {
			return err
		}
		defer func() { _ = unix.Capset(&header, &held[0]) }() // what is still permitted can always be raised
	}
	return work()
}

// refuse notes a denial for the command's result.
func (c *call) refuse(errno unix.Errno, format string, args ...any) error {
	c.sandbox.deny(launch.FamilyOf(int(c.thread)), fmt.Sprintf(format, args...))
	return errno
}

// signalCalls says which argument names the receiver, for each call that can lead to a signal.
func signalCalls() map[int]int {
	return map[int]int{unix.SYS_KILL: 0, unix.SYS_TKILL: 0, unix.SYS_TGKILL: 1, unix.SYS_RT_SIGQUEUEINFO: 0, unix.SYS_RT_TGSIGQUEUEINFO: 1, unix.SYS_FCNTL: 2}
}

// reach lets a call go on if it is aimed at a process, or a negated group, inside the sandbox.
func (c *call) reach(target int) error {
	absent := func() bool { return errors.Is(unix.Kill(target, 0), unix.ESRCH) }
	// A target may appear or end while it is being placed, and neither makes it an outsider.
	if target != 0 && absent() {
		return unix.ESRCH
	}
	switch jail := c.cell.jail; {
	case target == 0 || target > 0 && jail.Holds(target) || target < -1 && jail.HoldsGroup(-target):
		return errProceed
	case absent():
		return unix.ESRCH
	}
	return c.refuse(unix.EPERM, "reaching process %d outside it", target)
}

func (c *call) limit() error {
	switch changes := c.args[2] != 0; {
	case !changes:
		return errProceed
	case c.int(1) == unix.RLIMIT_LOCKS:
		return unix.EPERM
	}
	return c.reach(c.int(0))
}

// openTerminal opens the other end of a terminal that the command has made. /dev/pts itself is closed to it.
func (c *call) openTerminal() (int, error) {
	master, err := c.descriptor(c.int(0))
	if err != nil {
		return 0, err
	}
	peer, _, errno := unix.Syscall(unix.SYS_IOCTL, uintptr(master), unix.TIOCGPTPEER, uintptr(c.int(2)|unix.O_NOCTTY|unix.O_CLOEXEC))
	if errno != 0 {
		return 0, os.NewSyscallError("ioctl", errno)
	}
	return c.install(c.keep(int(peer)), none, c.int(2))
}
