package launch

import (
	"errors"
	"os"
	"syscall"

	"golang.org/x/sys/unix"
)

// JailerThread stands in a filter's constants for the id of the helper's thread that is inside the jail.
const JailerThread = 0x7fffffa5

// Walls are what confines a jail's programs, besides its Landlock ruleset.
type Walls struct {
	// Filter is the seccomp program.
	Filter []unix.SockFilter
	// SharedMemory is the Landlock access to /dev/shm, which is a private one where namespaces are allowed.
	SharedMemory uint64
}

// Jail starts programs without capabilities, under one Landlock domain and seccomp filter.
// One thread of the helper lives inside it, so that a start costs no more than a fork.
type Jail struct {
	// Listener is the descriptor that receives the filter's notifications. The caller must close it.
	Listener int

	launcher *Launcher
	helper   *helperLink
	id       uint64
}

// OpenJail builds a jail from a Landlock ruleset, which the caller may close afterwards.
func (l *Launcher) OpenJail(ruleset *os.File, walls Walls) (*Jail, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if err := l.connect(); err != nil {
		return nil, err
	}
	l.helper.serial++
	jail := &Jail{launcher: l, helper: l.helper, id: l.helper.serial}
	l.helper.next.Store(nil)
	files, err := l.helper.ask(request{Jail: jail.id, Open: &walls}, []*os.File{ruleset})
	if err != nil {
		return nil, err
	}
	if len(files) != 1 {
		return nil, errors.New("too many files are open")
	}
	jail.Listener = files[0]
	return jail, nil
}

// Start runs a program in the jail, as Launcher.Start does outside.
func (j *Jail) Start(spec Spec, files ...*os.File) (*Process, error) {
	j.launcher.mu.Lock()
	defer j.launcher.mu.Unlock()
	return j.helper.start(spec, j.id, files)
}

// Lost reports whether the jail has gone with its helper process.
func (j *Jail) Lost() bool { return j.helper.isGone() }

// Close stops the jail from starting programs. Those that run in it go on. It must be called only once.
func (j *Jail) Close() {
	j.launcher.mu.Lock()
	defer j.launcher.mu.Unlock()
	_ = j.helper.send(request{Jail: j.id, Close: true}, nil) // fails only if the helper is gone already
}

// Holds reports whether a process or thread runs in this jail or another of its launcher.
// The filter must keep programs from changing RLIMIT_LOCKS.
func (j *Jail) Holds(pid int) bool {
	tag := tagOf(pid)
	// The helper itself wears a program's tag while it starts it.
	return startedBy(tag, j.helper.pid) && tag&jailedBit != 0 && unix.Tgkill(j.helper.pid, pid, 0) != nil
}

// HoldsGroup is Holds for a process group. A group lies within one session, so any member speaks for all.
func (j *Jail) HoldsGroup(group int) bool {
	for _, pid := range allPIDs() {
		if its, _ := syscall.Getpgid(pid); its == group {
			return j.Holds(pid)
		}
	}
	return false
}
