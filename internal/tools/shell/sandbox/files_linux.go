package sandbox

import (
	"encoding/binary"
	"maps"
	"strings"

	"golang.org/x/sys/unix"
)

// fileCall describes a call that changes a file without opening it for writing, by the places of its arguments.
type fileCall struct {
	dir, path, flags int
	noFollow         bool
	change           func(c *call, handle string) error
}

func fileCalls() map[int]fileCall {
	calls := map[int]fileCall{
		unix.SYS_FCHMOD:    {dir: 0, path: none, flags: none, change: setMode(1)},
		unix.SYS_FCHMODAT:  {dir: 0, path: 1, flags: none, change: setMode(2)},
		unix.SYS_FCHMODAT2: {dir: 0, path: 1, flags: 3, change: setMode(2)},
		unix.SYS_FCHOWN:    {dir: 0, path: none, flags: none, change: setOwner(1)},
		unix.SYS_FCHOWNAT:  {dir: 0, path: 1, flags: 4, change: setOwner(2)},
		unix.SYS_UTIMENSAT: {dir: 0, path: 1, flags: 3, change: setTimes(2, 1)},
		unix.SYS_TRUNCATE:  {dir: none, path: 0, flags: none, change: func(c *call, handle string) error { return unix.Truncate(handle, int64(c.args[1])) }},
	}
	maps.Copy(calls, olderFileCalls())
	return calls
}

func (c *call) changeFile(f fileCall) (err error) {
	dir, path, flags := unix.AT_FDCWD, "", 0
	if f.dir != none {
		dir = c.int(f.dir)
	}
	if f.flags != none {
		flags = c.int(f.flags)
	}
	if f.path != none && c.args[f.path] != 0 {
		if path, err = c.string(c.args[f.path]); err != nil {
			return err
		}
		if path == "" && flags&unix.AT_EMPTY_PATH == 0 {
			return unix.ENOENT
		}
	} else if dir < 0 {
		return unix.EBADF
	}
	file, err := c.pin(dir, path, !f.noFollow && flags&unix.AT_SYMLINK_NOFOLLOW == 0)
	switch {
	case err != nil:
		return err
	case under(c.writable, file.path) || strings.HasPrefix(file.path, "/memfd:"):
	case file.path == "/dev/null" || strings.HasPrefix(file.path, "/dev/pts/") || file.path[0] != '/':
		return nil // programs touch their own output; nothing needs to come of it
	default:
		return c.refuse(unix.EPERM, "changing %s", file.path)
	}
	// Git sets the mode of each new config file, and a hook needs one to run.
	if top, _, found := strings.Cut(file.path, "/.git/"); found && c.sandbox.OnRepository != nil {
		c.sandbox.OnRepository(c.cell.workspace, top)
	}
	return f.change(c, file.handle)
}

func setMode(arg int) func(*call, string) error {
	return func(c *call, handle string) error { return unix.Chmod(handle, uint32(c.args[arg])) }
}

func setOwner(arg int) func(*call, string) error {
	return func(c *call, handle string) error {
		err := unix.Chown(handle, c.int(arg), c.int(arg+1))
		// Root's tar and cp take it for granted that they can give files away. The files stay root's.
		if err == unix.EPERM && unix.Geteuid() == 0 { //nolint:errorlint // never wrapped
			return nil
		}
		return err
	}
}

// setTimes reads two times: seconds, each followed by a fraction in units of so many nanoseconds, if that is not 0.
func setTimes(arg int, unit int64) func(*call, string) error {
	return func(c *call, handle string) error {
		if c.args[arg] == 0 {
			return unix.UtimesNanoAt(unix.AT_FDCWD, handle, nil, 0)
		}
		size := 8 + 8*min(unit, 1)
		raw := make([]byte, 2*size)
		if err := readMemory(int(c.thread), c.args[arg], raw); err != nil {
			return err
		}
		times := make([]unix.Timespec, 2)
		for i := range times {
			field := raw[int64(i)*size:][:size]
			setInt(&times[i].Sec, int64(binary.NativeEndian.Uint64(field)))
			setInt(&times[i].Nsec, int64(binary.NativeEndian.Uint64(field[size-8:]))*unit)
		}
		return unix.UtimesNanoAt(unix.AT_FDCWD, handle, times, 0)
	}
}

// setInt fills a field whose width depends on the processor.
func setInt[T int32 | int64](field *T, value int64) { *field = T(value) }
