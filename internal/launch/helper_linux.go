package launch

import (
	"encoding/binary"
	"errors"
	"io"
	"os"
	"os/signal"
	"sync"
	"sync/atomic"
	"syscall"

	"github.com/segmentio/encoding/json"
	"golang.org/x/sys/unix"
)

const (
	helperName = "chela-helper"
	maxFiles   = 16
)

// initialized guards against starting a program that would run its own main instead of the helper.
var initialized atomic.Bool

// request asks the helper to start a program, or to open or close a jail.
type request struct {
	Spec Spec
	Tag  uint64
	// Jail numbers the jail that the request concerns. 0 is none.
	Jail  uint64
	Open  *Walls
	Close bool
}

// event answers a request or reports the end of a program. It travels as raw fields.
type event struct {
	PID, Errno, Status uint32
	Ended              bool
	// Alone says that the helper has no other child, so the program left nothing behind.
	Alone bool
}

// Init must come first in main. In the helper process it never returns.
func Init() {
	if os.Args[0] == helperName {
		(&helper{link: os.Stdin, programs: map[int]bool{}, jails: map[uint64]jailer{}, spawned: make(chan struct{}, 1)}).run()
	}
	initialized.Store(true)
}

type helper struct {
	link    *os.File
	spawned chan struct{}
	jails   map[uint64]jailer

	mu       sync.Mutex // orders a start before its exit, and shutdown after both
	programs map[int]bool
}

func (h *helper) run() {
	_ = os.WriteFile("/proc/self/comm", []byte(helperName), 0) // only for people who list processes
	// Jailed programs share a Landlock domain with one of these threads. Only not being dumpable keeps them from tracing it.
	if unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0) != nil || unix.Prctl(unix.PR_SET_DUMPABLE, 0, 0, 0, 0) != nil {
		os.Exit(1)
	}
	// Handling these also gives programs their defaults, even if chela was started with them ignored.
	stop := make(chan os.Signal, 1)
	signal.Notify(stop, syscall.SIGTERM, syscall.SIGINT, syscall.SIGHUP, syscall.SIGQUIT)
	go func() {
		<-stop
		h.shutDown()
	}()
	go h.reap()
	for {
		r, files, err := h.receive()
		if err != nil {
			h.shutDown()
		}
		switch {
		case r.Open != nil:
			h.openJail(r.Jail, *r.Open, files[0])
		case r.Close:
			close(h.jails[r.Jail])
			delete(h.jails, r.Jail)
		default:
			h.start(r, files)
		}
	}
}

func (h *helper) receive() (r request, files []int, err error) {
	var length [4]byte
	control := make([]byte, unix.CmsgSpace(4*maxFiles))
	var size, controlSize int
	for err = unix.EINTR; errors.Is(err, unix.EINTR); {
		size, controlSize, _, _, err = unix.Recvmsg(int(h.link.Fd()), length[:], control, unix.MSG_CMSG_CLOEXEC|unix.MSG_WAITALL)
	}
	if err != nil || size < len(length) {
		return r, nil, io.EOF
	}
	files = rightsIn(control[:controlSize])
	body := make([]byte, binary.LittleEndian.Uint32(length[:]))
	if _, err := io.ReadFull(h.link, body); err != nil {
		return r, nil, err
	}
	return r, files, json.Unmarshal(body, &r)
}

func (h *helper) start(r request, files []int) {
	h.mu.Lock()
	defer h.mu.Unlock()
	attributes := &syscall.ProcAttr{Dir: r.Spec.Dir, Env: r.Spec.Env, Sys: r.Spec.attributes()}
	for _, file := range files {
		attributes.Files = append(attributes.Files, uintptr(file))
	}
	wearTag(r.Tag)
	pid, err := 0, error(syscall.EBADF) // for a jail that is closed
	start := func() { pid, err = syscall.ForkExec(r.Spec.Path, r.Spec.Args, attributes) }
	if r.Jail == 0 {
		start()
	} else if jail, open := h.jails[r.Jail]; open {
		jail.do(start)
	}
	wearTag(unix.RLIM_INFINITY)
	for _, file := range files {
		unix.Close(file)
	}
	if err != nil {
		h.fail(err)
		return
	}
	h.programs[pid] = true
	h.report(event{PID: uint32(pid)})
	select {
	case h.spawned <- struct{}{}:
	default:
	}
}

// reap collects every child, adopted orphans too.
func (h *helper) reap() {
	for {
		var status syscall.WaitStatus
		pid, err := syscall.Wait4(-1, &status, 0, nil)
		if errors.Is(err, syscall.ECHILD) {
			<-h.spawned
		}
		if err != nil {
			continue
		}
		h.mu.Lock()
		if h.programs[pid] {
			delete(h.programs, pid)
			h.report(event{PID: uint32(pid), Status: uint32(status), Ended: true, Alone: !hasChildren()})
		}
		h.mu.Unlock()
	}
}

func (h *helper) fail(err error) {
	errno := syscall.EINVAL
	errors.As(err, &errno)
	h.report(event{Errno: uint32(errno)})
}

func (h *helper) report(e event, files ...int) {
	var rights []byte
	if len(files) > 0 {
		rights = unix.UnixRights(files...)
	}
	encoded, _ := binary.Append(nil, binary.LittleEndian, e) // fixed-size fields always encode
	// Not through os.File, which ends the process on a broken pipe. If chela is gone, the next read says so.
	_ = unix.Sendmsg(int(h.link.Fd()), encoded, rights, nil, unix.MSG_NOSIGNAL)
}

func hasChildren() bool {
	var info unix.Siginfo
	return !errors.Is(unix.Waitid(unix.P_ALL, 0, &info, unix.WEXITED|unix.WNOHANG|unix.WNOWAIT|unix.WALL, nil), unix.ECHILD)
}

func (h *helper) shutDown() {
	self := os.Getpid()
	terminate(func(signal syscall.Signal) bool {
		return hasChildren() && signalFamily(signal, func(p procInfo) bool { return p.parent == self })
	}, true)
	os.Exit(0)
}
