package launch

import (
	"bytes"
	"fmt"
	"os"
	"strconv"
	"sync/atomic"
	"syscall"

	"golang.org/x/sys/unix"
)

// family finds a program's descendants by a tag that they inherit. The tag is the
// soft RLIMIT_LOCKS, which Linux keeps but has not enforced since 2.4: unlike a
// process group or a variable, it survives setsid, a double fork and env -i.
type family struct {
	tag uint64
	// extinct says that no member is left, so there is no need to look.
	extinct atomic.Bool
	// allGone says the same of every program of the helper's up to this one, and is shared with them.
	allGone *atomic.Bool
}

// jailedBit is set in the tags of programs in a jail.
const jailedBit = 1 << 31

func newTag(helperPID int, serial uint64) uint64 { return uint64(helperPID)<<32 | serial&(jailedBit-1) }

// Family identifies the program and its descendants.
func (p *Process) Family() uint64 { return p.tag }

// FamilyOf returns the Family that a process or thread belongs to.
func FamilyOf(pid int) uint64 { return tagOf(pid) }

func startedBy(tag uint64, helperPID int) bool { return tag>>32 == uint64(helperPID) }

// wearTag tags this process, and so the next one that it starts. Where the hard
// limit forbids that, a program's session and parentage still find most of its family.
func wearTag(tag uint64) {
	_ = unix.Setrlimit(unix.RLIMIT_LOCKS, &unix.Rlimit{Cur: tag, Max: unix.RLIM_INFINITY})
}

func tagOf(pid int) uint64 {
	var limit unix.Rlimit
	if err := unix.Prlimit(pid, unix.RLIMIT_LOCKS, nil, &limit); err == nil {
		return limit.Cur
	}
	return 0
}

func (p *Process) signal(signal syscall.Signal) bool {
	if p.extinct.Load() || p.allGone.Load() {
		return false
	}
	if signal == 0 { // this follows each command while any job runs, so it reads no file
		found := false
		for _, pid := range allPIDs() {
			found = found || tagOf(pid) == p.tag
		}
		if found || syscall.Kill(-p.PID, 0) == nil {
			return true
		}
		p.extinct.Store(true)
		return false
	}
	return signalFamily(signal, func(info procInfo) bool { return info.session == p.PID || tagOf(info.pid) == p.tag })
}

type procInfo struct{ pid, parent, session int }

// signalFamily signals the processes that match and all their descendants, and reports whether there were any.
func signalFamily(signal syscall.Signal, matches func(procInfo) bool) bool {
	children := map[int][]int{}
	var members []int
	for _, pid := range allPIDs() {
		if info, ok := readInfo(pid); ok && matches(info) {
			members = append(members, pid)
		} else if ok {
			children[info.parent] = append(children[info.parent], pid)
		}
	}
	for i := 0; i < len(members); i++ {
		members = append(members, children[members[i]]...)
		_ = syscall.Kill(members[i], signal) // it may have ended meanwhile
	}
	return len(members) > 0
}

func allPIDs() (pids []int) {
	proc, err := os.Open("/proc")
	if err != nil {
		return nil
	}
	defer proc.Close()
	names, _ := proc.Readdirnames(0) // a partial list is still of use
	for _, name := range names {
		if name[0] <= '9' {
			pid, _ := strconv.Atoi(name)
			pids = append(pids, pid)
		}
	}
	return pids
}

func readInfo(pid int) (info procInfo, ok bool) {
	stat, err := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/stat")
	if err != nil {
		return info, false
	}
	var state string
	var group int
	info.pid = pid
	// The program's name comes in brackets before these fields, and may hold anything.
	_, err = fmt.Sscan(string(stat[bytes.LastIndexByte(stat, ')')+1:]), &state, &info.parent, &group, &info.session)
	return info, err == nil
}
