package sandbox

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"
	"unsafe"

	"golang.org/x/sys/unix"
)

// none stands for an argument or a descriptor that is not there.
const none = -1

// notification is struct seccomp_notif.
type notification struct {
	id            uint64
	thread, flags uint32
	number        int32
	arch          uint32
	instruction   uint64
	args          [6]uint64
}

// call is a system call whose thread waits for an answer. Its methods reach into that thread.
type call struct {
	notification
	*supervisor
	opened []int // closed with the answer
}

func ioctl(descriptor int, request uintptr, argument unsafe.Pointer) (int, error) {
	result, _, errno := unix.Syscall(unix.SYS_IOCTL, uintptr(descriptor), request, uintptr(argument))
	if errno != 0 {
		return 0, errno
	}
	return int(result), nil
}

func (c *call) int(arg int) int { return int(int32(c.args[arg])) }

func (c *call) keep(descriptor int) int {
	c.opened = append(c.opened, descriptor)
	return descriptor
}

// waits fails if the thread is gone. What was taken from it before a success was really its, not a successor's with its id.
func (c *call) waits() error {
	for {
		if _, err := ioctl(c.cell.jail.Listener, unix.SECCOMP_IOCTL_NOTIF_ID_VALID, unsafe.Pointer(&c.id)); !errors.Is(err, unix.EINTR) {
			return err
		}
	}
}

func transfer(move func(int, []unix.Iovec, []unix.RemoteIovec, uint) (int, error), thread int, address uint64, data []byte) error {
	if len(data) == 0 {
		return nil
	}
	local := unix.Iovec{Base: &data[0]}
	local.SetLen(len(data))
	moved, err := move(thread, []unix.Iovec{local}, []unix.RemoteIovec{{Base: uintptr(address), Len: len(data)}}, 0)
	if err == nil && moved < len(data) {
		return unix.EFAULT
	}
	return err
}

func readMemory(thread int, address uint64, into []byte) error {
	return transfer(unix.ProcessVMReadv, thread, address, into)
}

// bytes copies memory, or fails with tooLong for more than limit.
func (c *call) bytes(address, size, limit uint64, tooLong error) ([]byte, error) {
	if size > limit {
		return nil, tooLong
	}
	data := make([]byte, size)
	return data, readMemory(int(c.thread), address, data)
}

func (c *call) string(address uint64) (string, error) {
	const step = 256 // aligned, so that no read runs into a page that is not there
	var text []byte
	for len(text) < unix.PathMax {
		part, err := c.bytes(address, step-address%step, step, nil)
		if err != nil {
			return "", err
		}
		before, _, ended := bytes.Cut(part, []byte{0})
		if text, address = append(text, before...), address+uint64(len(part)); ended {
			return string(text), nil
		}
	}
	return "", unix.ENAMETOOLONG
}

func (c *call) proc(format string, args ...any) string {
	return "/proc/" + strconv.Itoa(int(c.thread)) + "/" + fmt.Sprintf(format, args...)
}

// field reads a number from a file of "name: value" lines in the thread's /proc.
func (c *call) field(file, name string, base int) (int, error) {
	content, err := os.ReadFile(c.proc("%s", file))
	if err != nil {
		return 0, err
	}
	_, rest, _ := strings.Cut(string(content), "\n"+name+":\t")
	digits, _, _ := strings.Cut(rest, "\n")
	value, err := strconv.ParseInt(digits, base, 0)
	return int(value), err
}

// descriptor returns chela's own copy of one of the thread's.
func (c *call) descriptor(number int) (int, error) {
	process, err := unix.PidfdOpen(int(c.thread), 0)
	if err != nil { // it is not its process's first thread
		leader, _ := c.field("status", "Tgid", 10) // 0 fails next
		if process, err = unix.PidfdOpen(leader, 0); err != nil {
			return 0, err
		}
	}
	defer unix.Close(process)
	copied, err := unix.PidfdGetfd(process, number, 0)
	if err != nil {
		return 0, err
	}
	return c.keep(copied), c.waits()
}

// install gives the thread a descriptor, under a number or under none, and returns the number.
func (c *call) install(descriptor, number, openFlags int) (int, error) {
	request := struct { // struct seccomp_notif_addfd
		id                               uint64
		flags, source, number, openFlags uint32
	}{id: c.id, source: uint32(descriptor), openFlags: uint32(openFlags & unix.O_CLOEXEC)}
	if number != none {
		request.flags, request.number = unix.SECCOMP_ADDFD_FLAG_SETFD, uint32(number)
	}
	for {
		if installed, err := ioctl(c.cell.jail.Listener, unix.SECCOMP_IOCTL_NOTIF_ADDFD, unsafe.Pointer(&request)); !errors.Is(err, unix.EINTR) {
			return installed, err
		}
	}
}

// pinned is a file that cannot be swapped for another between its check and its use.
type pinned struct {
	// handle is a path that leads to this very file.
	handle string
	// path is where the file is now.
	path string
}

// pin finds a file as the thread would, from one of its descriptors. An empty path means that descriptor.
func (c *call) pin(dir int, path string, follow bool) (file pinned, err error) {
	flags, from, start := unix.O_PATH|unix.O_CLOEXEC, unix.AT_FDCWD, c.proc("cwd")
	if dir != unix.AT_FDCWD {
		start = c.proc("fd/%d", dir)
	}
	for _, own := range []string{"/proc/self/fd/", "/proc/thread-self/fd/", "/dev/fd/"} {
		if rest, ok := strings.CutPrefix(path, own); ok {
			path = c.proc("fd/%s", rest)
		}
	}
	switch {
	case path == "":
		path, follow = start, true
	case path[0] != '/':
		if from, err = unix.Open(start, flags, 0); err != nil {
			return file, unix.EBADF
		}
		c.keep(from)
	case !strings.HasPrefix(path, "/proc/"): // its mounts may differ from chela's
		path = c.proc("root%s", path)
	}
	if !follow {
		flags |= unix.O_NOFOLLOW
	}
	descriptor, err := unix.Openat(from, path, flags, 0)
	if err != nil {
		return file, err
	}
	file.handle = "/proc/self/fd/" + strconv.Itoa(c.keep(descriptor))
	if file.path, err = os.Readlink(file.handle); err != nil {
		return file, err
	}
	return file, c.waits()
}
