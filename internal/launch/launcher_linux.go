package launch

import (
	"encoding/binary"
	"errors"
	"fmt"
	"net"
	"os"
	"sync"
	"sync/atomic"
	"syscall"

	"github.com/segmentio/encoding/json"
	"golang.org/x/sys/unix"
)

// Launcher starts programs through the helper, which it starts on first use. The zero value is ready.
type Launcher struct {
	mu     sync.Mutex
	helper *helperLink
	closed bool
}

// helperLink is chela's end of one helper process.
type helperLink struct {
	pid     int
	conn    *net.UnixConn
	answers chan answer // to the one request in flight
	gone    chan struct{}
	next    atomic.Pointer[Process]
	serial  uint64
}

// answer is an event, with the descriptors that came along.
type answer struct {
	event
	files []int
}

// Start runs a program. files are its standard input, output and error, then any more.
func (l *Launcher) Start(spec Spec, files ...*os.File) (*Process, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if err := l.connect(); err != nil {
		return nil, err
	}
	return l.helper.start(spec, 0, files)
}

// Prepare lets the helper get ready while the caller does other work.
func (l *Launcher) Prepare() {
	l.mu.Lock()
	defer l.mu.Unlock()
	_ = l.connect() // the next start tries again, and reports
}

func (l *Launcher) connect() (err error) {
	if l.closed {
		return errors.New("chela is shutting down")
	}
	if l.helper == nil || l.helper.isGone() {
		if l.helper, err = startHelper(); err != nil {
			return fmt.Errorf("cannot start the helper process: %w", err)
		}
	}
	return nil
}

// Close ends everything that was started.
func (l *Launcher) Close() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.closed = true; l.helper != nil {
		_ = l.helper.conn.CloseWrite() // fails only if the helper is gone already
		<-l.helper.gone
	}
	return nil
}

func startHelper() (*helperLink, error) {
	if !initialized.Load() {
		return nil, errors.New("this program must call chela.Init at the top of main")
	}
	pair, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil, err
	}
	ours, theirs := os.NewFile(uintptr(pair[0]), "helper"), os.NewFile(uintptr(pair[1]), "helper")
	defer ours.Close()
	defer theirs.Close()
	conn, err := net.FileConn(ours)
	if err != nil {
		return nil, err
	}
	// Two threads block in system calls; with fewer than three Ps, each wake-up would wait for the scheduler.
	child, err := os.StartProcess("/proc/self/exe", []string{helperName}, &os.ProcAttr{
		Dir: "/", Env: []string{"GOMAXPROCS=3"}, Files: []*os.File{theirs, nil, nil}, Sys: &syscall.SysProcAttr{Setsid: true},
	})
	if err != nil {
		return nil, errors.Join(err, conn.Close())
	}
	link := &helperLink{pid: child.Pid, answers: make(chan answer, 1), gone: make(chan struct{})}
	link.conn, _ = conn.(*net.UnixConn)
	go link.listen(child)
	return link, nil
}

func (h *helperLink) isGone() bool {
	select {
	case <-h.gone:
		return true
	default:
		return false
	}
}

func (h *helperLink) start(spec Spec, jail uint64, files []*os.File) (*Process, error) {
	h.serial++
	process := &Process{terminal: spec.Terminal, done: make(chan struct{})}
	if process.tag = newTag(h.pid, h.serial); jail != 0 {
		process.tag |= jailedBit
	}
	h.next.Store(process)
	if _, err := h.ask(request{Spec: spec, Tag: process.tag, Jail: jail}, files); err != nil {
		return nil, err
	}
	return process, nil
}

// ask sends a request and returns the descriptors in its answer.
func (h *helperLink) ask(r request, files []*os.File) ([]int, error) {
	if err := h.send(r, files); err != nil {
		return nil, fmt.Errorf("cannot reach the helper process: %w", err)
	}
	select {
	case answer := <-h.answers:
		if answer.Errno != 0 {
			return nil, syscall.Errno(answer.Errno)
		}
		return answer.files, nil
	case <-h.gone:
		return nil, errors.New("the helper process ended; try again")
	}
}

// send writes a length, with the files attached to it, and then the request.
func (h *helperLink) send(r request, files []*os.File) error {
	frame, err := json.Append(make([]byte, 4, 4096), r, 0)
	if err != nil {
		return err
	}
	binary.LittleEndian.PutUint32(frame, uint32(len(frame)-4))
	descriptors := make([]int, len(files))
	for i, file := range files {
		descriptors[i] = int(file.Fd())
	}
	sent, _, err := h.conn.WriteMsgUnix(frame, unix.UnixRights(descriptors...), nil)
	if err == nil && sent < len(frame) {
		_, err = h.conn.Write(frame[sent:])
	}
	return err
}

func (h *helperLink) receive() (a answer, err error) {
	encoded, control := make([]byte, binary.Size(a.event)), make([]byte, unix.CmsgSpace(4))
	size, controlSize, _, _, err := h.conn.ReadMsgUnix(encoded, control)
	if err != nil {
		return a, err
	}
	a.files = rightsIn(control[:controlSize])
	_, err = binary.Decode(encoded[:size], binary.LittleEndian, &a.event) // so short a message arrives whole
	return a, err
}

func rightsIn(control []byte) (files []int) {
	if messages, _ := unix.ParseSocketControlMessage(control); len(messages) > 0 {
		files, _ = unix.ParseUnixRights(&messages[0]) // nothing else is sent
	}
	return files
}

func (h *helperLink) listen(child *os.Process) {
	running, allGone := map[uint32]*Process{}, new(atomic.Bool)
	for {
		e, err := h.receive()
		if err != nil {
			break
		}
		if !e.Ended {
			if process := h.next.Load(); e.PID != 0 {
				process.PID, process.allGone, running[e.PID] = int(e.PID), allGone, process
			}
			h.answers <- e
		} else if process := running[e.PID]; process != nil {
			delete(running, e.PID)
			process.exit = exitOf(syscall.WaitStatus(e.Status))
			if e.Alone {
				allGone.Store(true)
				allGone = new(atomic.Bool)
			}
			close(process.done)
		}
	}
	h.conn.Close()
	// A helper that was killed could not clean up, but its processes still carry their tags.
	if state, err := child.Wait(); err != nil || !state.Success() {
		terminate(func(signal syscall.Signal) bool {
			return signalFamily(signal, func(p procInfo) bool { return startedBy(tagOf(p.pid), h.pid) })
		}, true)
	}
	close(h.gone)
	for _, process := range running {
		process.exit = Exit{Code: 128 + int(syscall.SIGKILL), Signal: syscall.SIGKILL}
		close(process.done)
	}
}
