package launch

import (
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
)

// Listening reports whether something listens on a TCP port, and all that does so
// belongs to these programs or their descendants.
func Listening(programs []*Process, port uint16) bool {
	return heldBy(listeners(port), func(pid int) bool {
		tag := tagOf(pid)
		return slices.ContainsFunc(programs, func(p *Process) bool { return p.tag == tag })
	})
}

// Listening reports whether something listens on a TCP port, and all that does so is jailed.
func (j *Jail) Listening(port uint16) bool { return heldBy(listeners(port), j.Holds) }

// OwnsName reports whether a name in the abstract socket namespace is bound, and only by what is jailed.
func (j *Jail) OwnsName(name string) bool {
	const inode = 6
	sockets, ending := map[string]bool{}, " @"+strings.ReplaceAll(name, "\x00", "@")+"\n"
	table, _ := os.ReadFile("/proc/net/unix") // without it no name is known
	for line := range strings.Lines(string(table)) {
		// A connection that has not been accepted yet has no inode.
		if row := strings.Fields(line); len(row) > inode && row[inode] != "0" && strings.HasSuffix(line, ending) {
			sockets["socket:["+row[inode]+"]"] = true
		}
	}
	return heldBy(sockets, j.Holds)
}

func heldBy(sockets map[string]bool, member func(pid int) bool) bool {
	if len(sockets) == 0 {
		return false
	}
	for _, pid := range allPIDs() {
		if !member(pid) {
			continue
		}
		dir := "/proc/" + strconv.Itoa(pid) + "/fd/"
		descriptors, _ := os.ReadDir(dir) // it may have ended meanwhile
		for _, descriptor := range descriptors {
			target, _ := os.Readlink(dir + descriptor.Name())
			delete(sockets, target)
		}
	}
	return len(sockets) == 0
}

// listeners returns the sockets that listen on a port, spelled as the links in /proc/PID/fd spell them.
func listeners(port uint16) map[string]bool {
	const local, state, inode, listen = 1, 3, 9, "0A"
	sockets, ending := map[string]bool{}, fmt.Sprintf(":%04X", port)
	for _, name := range []string{"/proc/net/tcp", "/proc/net/tcp6"} {
		table, _ := os.ReadFile(name) // there may be no IPv6
		for line := range strings.Lines(string(table)) {
			if row := strings.Fields(line); len(row) > inode && row[state] == listen && strings.HasSuffix(row[local], ending) {
				sockets["socket:["+row[inode]+"]"] = true
			}
		}
	}
	return sockets
}
