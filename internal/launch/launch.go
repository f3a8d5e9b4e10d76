// Package launch starts programs so that they and all their descendants can be ended.
//
// On Linux one helper process starts them. It holds no secret, adopts their orphans,
// and ends them all when chela's end of its socket closes. Elsewhere process groups serve.
package launch

import (
	"syscall"
	"time"
)

const (
	// grace is how long a process has between SIGTERM and SIGKILL.
	grace = 2 * time.Second
	// killPatience bounds the wait for a process that cannot die, such as one stuck on a dead disk.
	killPatience = 3 * time.Second
)

// Spec says what to start. The program gets a session of its own.
type Spec struct {
	Path string
	Args []string
	Env  []string
	Dir  string
	// Terminal makes standard input the program's controlling terminal.
	Terminal bool
}

// Exit says how a program ended.
type Exit struct {
	Code int
	// Signal is the signal that ended it, or 0.
	Signal syscall.Signal
}

// Process is a started program.
type Process struct {
	PID int

	terminal bool
	done     chan struct{}
	exit     Exit
	family
}

// Wait blocks until the program itself has ended. Its descendants may live on.
func (p *Process) Wait() Exit {
	<-p.done
	return p.exit
}

// Lingering reports whether descendants of an ended program still run.
func (p *Process) Lingering() bool { return p.signal(0) }

// Kill ends the program and all its descendants, first politely, and waits until they are gone.
func (p *Process) Kill() { terminate(p.signal, p.terminal) }

// terminate ends some processes. signal reports whether it found any.
func terminate(signal func(syscall.Signal) bool, hangUp bool) {
	if !signal(syscall.SIGTERM) {
		return
	}
	if hangUp { // an interactive shell ignores SIGTERM
		signal(syscall.SIGHUP)
	}
	signal(syscall.SIGCONT)
	started, next := time.Now(), syscall.Signal(0)
	for pause := time.Millisecond; signal(next) && time.Since(started) < grace+killPatience; pause = min(2*pause, 25*time.Millisecond) {
		time.Sleep(pause)
		if time.Since(started) > grace {
			next = syscall.SIGKILL
		}
	}
}

func exitOf(status syscall.WaitStatus) Exit {
	if status.Signaled() {
		return Exit{Code: 128 + int(status.Signal()), Signal: status.Signal()}
	}
	return Exit{Code: status.ExitStatus()}
}

func (s Spec) attributes() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Setsid: true, Setctty: s.Terminal}
}
