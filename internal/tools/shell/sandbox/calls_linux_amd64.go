package sandbox

import "golang.org/x/sys/unix"

// olderFileCalls are those that newer processors never had.
func olderFileCalls() map[int]fileCall {
	return map[int]fileCall{
		unix.SYS_CHMOD:     {dir: none, path: 0, flags: none, change: setMode(1)},
		unix.SYS_CHOWN:     {dir: none, path: 0, flags: none, change: setOwner(1)},
		unix.SYS_LCHOWN:    {dir: none, path: 0, flags: none, change: setOwner(1), noFollow: true},
		unix.SYS_UTIME:     {dir: none, path: 0, flags: none, change: setTimes(1, 0)},
		unix.SYS_UTIMES:    {dir: none, path: 0, flags: none, change: setTimes(1, 1000)},
		unix.SYS_FUTIMESAT: {dir: 0, path: 1, flags: none, change: setTimes(2, 1000)},
	}
}

// openCalls says which argument holds the flags of each call that opens a file.
func openCalls() map[int]int { return map[int]int{unix.SYS_OPEN: 1, unix.SYS_OPENAT: 2} }
