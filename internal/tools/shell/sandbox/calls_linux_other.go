//go:build linux && !amd64

package sandbox

import "golang.org/x/sys/unix"

func olderFileCalls() map[int]fileCall { return map[int]fileCall{} }

// openCalls says which argument holds the flags of each call that opens a file.
func openCalls() map[int]int { return map[int]int{unix.SYS_OPENAT: 2} }
