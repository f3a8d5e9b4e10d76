package sandbox

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/chela/chela/internal/launch"
)

// The versions of Landlock that brought what the sandbox uses.
const (
	withRefer    = 2 // before it, no file could move between directories
	withTruncate = 3
	withIoctl    = 5
	withScopes   = 6
)

const (
	readAccess   = unix.LANDLOCK_ACCESS_FS_EXECUTE | unix.LANDLOCK_ACCESS_FS_READ_FILE | unix.LANDLOCK_ACCESS_FS_READ_DIR
	deviceAccess = unix.LANDLOCK_ACCESS_FS_READ_FILE | unix.LANDLOCK_ACCESS_FS_WRITE_FILE | unix.LANDLOCK_ACCESS_FS_TRUNCATE | unix.LANDLOCK_ACCESS_FS_IOCTL_DEV
	fileAccess   = deviceAccess | unix.LANDLOCK_ACCESS_FS_EXECUTE
	makeDevices  = unix.LANDLOCK_ACCESS_FS_MAKE_CHAR | unix.LANDLOCK_ACCESS_FS_MAKE_BLOCK

	devices      = "/dev/null /dev/zero /dev/full /dev/random /dev/urandom /dev/tty /dev/ptmx"
	sharedMemory = "/dev/shm"
)

type platformCell struct{ jail *launch.Jail }

func (c *cell) open(s *Sandbox, terminal string) error {
	support := s.Support()
	ruleset, writeAccess, err := newRuleset(support.Landlock, c.grants, terminal)
	if err != nil {
		return fmt.Errorf("cannot set up Landlock: %w", err)
	}
	defer ruleset.Close()
	walls := launch.Walls{Filter: assemble(rulesFor(support, c.network.mode))}
	// Opening it would expose what is closed there, and a private one would hide what is not.
	if !slices.ContainsFunc(slices.Concat(c.grants.closed, c.grants.write), func(path string) bool { return under([]string{sharedMemory}, path) }) {
		walls.SharedMemory = writeAccess
	}
	if c.jail, err = s.Launcher.OpenJail(ruleset, walls); err != nil {
		return err
	}
	writable := c.grants.write
	if walls.SharedMemory != 0 {
		writable = append(slices.Clip(writable), sharedMemory)
	}
	go (&supervisor{sandbox: s, cell: c, writable: writable, ownSockets: support.Sockets}).serve()
	return nil
}

func newRuleset(version int, g *grants, terminal string) (_ *os.File, writeAccess uint64, err error) {
	attributes := unix.LandlockRulesetAttr{Handled_access_fs: unix.LANDLOCK_ACCESS_FS_REFER<<1 - 1}
	if version >= withTruncate {
		attributes.Handled_access_fs |= unix.LANDLOCK_ACCESS_FS_TRUNCATE
	}
	if version >= withIoctl {
		attributes.Handled_access_fs |= unix.LANDLOCK_ACCESS_FS_IOCTL_DEV
	}
	if version >= withScopes {
		attributes.Scoped = unix.LANDLOCK_SCOPE_SIGNAL | unix.LANDLOCK_SCOPE_ABSTRACT_UNIX_SOCKET
	}
	descriptor, _, errno := unix.Syscall(unix.SYS_LANDLOCK_CREATE_RULESET, uintptr(unsafe.Pointer(&attributes)), unsafe.Sizeof(attributes), 0)
	if errno != 0 {
		return nil, 0, errno
	}
	allow := func(access uint64, paths []string) {
		for _, path := range paths {
			_ = launch.AllowPath(int(descriptor), path, access&attributes.Handled_access_fs, fileAccess) // what cannot be opened stays closed
		}
	}
	writeAccess = attributes.Handled_access_fs &^ (makeDevices | unix.LANDLOCK_ACCESS_FS_IOCTL_DEV)
	allow(writeAccess, g.write)
	allow(readAccess, g.read)
	allow(unix.LANDLOCK_ACCESS_FS_READ_DIR, g.list)
	allow(deviceAccess, append(strings.Fields(devices), terminal))
	return os.NewFile(descriptor, "landlock"), writeAccess, nil
}

func (c *cell) start(spec launch.Spec, files []*os.File) (*launch.Process, error) {
	return c.jail.Start(spec, files...)
}

func (c *cell) lost() bool { return c.jail.Lost() }

func (c *cell) close() { c.jail.Close() }
