//go:build !linux

package launch

import (
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"syscall"
)

// Listening reports whether something listens on a TCP port, and all that does so
// belongs to these programs' process groups.
func Listening(programs []*Process, port uint16) bool {
	listing, _ := exec.Command("/usr/sbin/lsof", "-nPt", "-sTCP:LISTEN", "-iTCP:"+strconv.Itoa(int(port))).Output() // fails when nothing listens
	pids := strings.Fields(string(listing))
	return len(pids) > 0 && !slices.ContainsFunc(pids, func(digits string) bool {
		pid, _ := strconv.Atoi(digits)
		group, _ := syscall.Getpgid(pid)
		return !slices.ContainsFunc(programs, func(p *Process) bool { return p.PID == group })
	})
}
