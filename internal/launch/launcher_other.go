//go:build !linux

package launch

import (
	"errors"
	"os"
	"sync"
	"syscall"
)

// Init does nothing: only Linux has a helper process.
func Init() {}

// Launcher starts programs, each in a process group of its own. The zero value is ready.
type Launcher struct {
	mu      sync.Mutex
	started map[*Process]bool
	closed  bool
}

type family struct{}

// Start runs a program. files are its standard input, output and error, then any more.
func (l *Launcher) Start(spec Spec, files ...*os.File) (*Process, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.closed {
		return nil, errors.New("chela is shutting down")
	}
	child, err := os.StartProcess(spec.Path, spec.Args, &os.ProcAttr{Dir: spec.Dir, Env: append([]string{}, spec.Env...), Files: files, Sys: spec.attributes()})
	if err != nil {
		return nil, err
	}
	process := &Process{PID: child.Pid, terminal: spec.Terminal, done: make(chan struct{})}
	if l.started == nil {
		l.started = map[*Process]bool{}
	}
	l.started[process] = true
	go l.reap(child, process)
	return process, nil
}

func (l *Launcher) reap(child *os.Process, process *Process) {
	if state, err := child.Wait(); err == nil {
		status, _ := state.Sys().(syscall.WaitStatus)
		process.exit = exitOf(status)
	}
	close(process.done)
	if !process.Lingering() {
		l.mu.Lock()
		delete(l.started, process)
		l.mu.Unlock()
	}
}

// Prepare does nothing: only Linux has a helper process.
func (l *Launcher) Prepare() {}

// Close ends everything that was started.
func (l *Launcher) Close() error {
	l.mu.Lock()
	l.closed = true
	var killing sync.WaitGroup
	for process := range l.started {
		killing.Go(process.Kill)
	}
	l.mu.Unlock()
	killing.Wait()
	return nil
}

func (p *Process) signal(signal syscall.Signal) bool { return syscall.Kill(-p.PID, signal) == nil }

// Family identifies the program and its descendants.
func (p *Process) Family() uint64 { return uint64(p.PID) }
