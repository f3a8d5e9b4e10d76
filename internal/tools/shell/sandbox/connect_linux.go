package sandbox

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"net/netip"
	"strings"
	"unsafe"

	"golang.org/x/sys/unix"
)

const (
	maxAddress = 128 // sizeof(struct sockaddr_storage)
	// standInPatience is how many seconds a connection made in a command's place may take.
	standInPatience = 30
)

// destination copies and checks a socket address. It returns the one to use, which the command can no longer change.
func (c *call) destination(pointer uint64, size int) ([]byte, error) {
	address, err := c.bytes(pointer, uint64(size), maxAddress, unix.EINVAL)
	if err != nil || size < 2 {
		return nil, errors.Join(err, unix.EINVAL)
	}
	var host netip.Addr
	switch family := binary.NativeEndian.Uint16(address); {
	case family == unix.AF_NETLINK || family == unix.AF_UNSPEC && c.number == unix.SYS_CONNECT: // the latter disconnects
		return address, nil
	case family == unix.AF_UNIX && size > 2:
		return c.unixDestination(address)
	case family == unix.AF_INET && size >= 8:
		host = netip.AddrFrom4([4]byte(address[4:]))
	case family == unix.AF_INET6 && size >= 24:
		host = netip.AddrFrom16([16]byte(address[8:])).Unmap()
	default:
		return nil, unix.EAFNOSUPPORT
	}
	to := netip.AddrPortFrom(host, binary.BigEndian.Uint16(address[2:]))
	reason := c.cell.network.refusal(to)
	if reason == "" || c.cell.network.mode == "off" && host.IsLoopback() && c.isStream() && c.cell.jail.Listening(to.Port()) {
		return address, nil
	}
	if to.Port() == 0 { // resolvers sort their answers by such trials, which send nothing
		return nil, unix.EACCES
	}
	return nil, c.refuse(unix.EACCES, "reaching %s (%s)", to, reason)
}

// protocol names the kind of the call's socket as the kernel does, such as TCPv6.
func (c *call) protocol() string {
	name := make([]byte, 32)
	size, _ := unix.Getxattr(c.proc("fd/%d", c.int(0)), "system.sockprotoname", name) // what is no socket has none
	return string(bytes.TrimRight(name[:max(size, 0)], "\x00"))
}

func (c *call) isStream() bool {
	return c.number == unix.SYS_CONNECT && strings.HasPrefix(c.protocol(), "TCP")
}

// unixDestination allows the sockets that lie where the command may write, and abstract ones that are the sandbox's own.
func (c *call) unixDestination(address []byte) ([]byte, error) {
	if address[2] == 0 {
		if name := string(address[3:]); !c.cell.jail.OwnsName(name) {
			return nil, c.refuse(unix.ECONNREFUSED, "the socket @%s", name)
		}
		return address, nil
	}
	path, _, _ := bytes.Cut(address[2:], []byte{0})
	socket, err := c.pin(unix.AT_FDCWD, string(path), true)
	switch {
	case err != nil:
		return nil, err
	case under(c.writable, socket.path):
		return append(address[:2], socket.handle...), nil
	case strings.Contains(socket.path, "/nscd/") || strings.HasPrefix(socket.path, "/run/systemd/") || strings.HasPrefix(socket.path, "/var/lib/sss/"):
		return nil, unix.EACCES // the C library tries these by itself, and does without them
	}
	return nil, c.refuse(unix.EACCES, "the socket %s", socket.path)
}

func connect(socket int, address []byte) error {
	for {
		if _, _, errno := unix.Syscall(unix.SYS_CONNECT, uintptr(socket), uintptr(unsafe.Pointer(&address[0])), uintptr(len(address))); errno == 0 {
			return nil
		} else if errno != unix.EINTR {
			return errno
		}
	}
}

func (c *call) connect() error {
	address, err := c.destination(c.args[1], c.int(2))
	if err != nil {
		return err
	}
	if !c.ownSockets {
		return c.connectStandIn(address)
	}
	socket, err := c.descriptor(c.int(0))
	if err != nil {
		return err
	}
	return connect(socket, address)
}

// connectStandIn replaces a socket that chela cannot use by a new one, connected. Options set on the old one are lost.
func (c *call) connectStandIn(address []byte) error {
	shape, known := map[string][2]int{
		"TCP": {unix.AF_INET, unix.SOCK_STREAM}, "TCPv6": {unix.AF_INET6, unix.SOCK_STREAM},
		"UDP": {unix.AF_INET, unix.SOCK_DGRAM}, "UDPv6": {unix.AF_INET6, unix.SOCK_DGRAM},
		"UNIX-STREAM": {unix.AF_UNIX, unix.SOCK_STREAM}, "UNIX": {unix.AF_UNIX, unix.SOCK_SEQPACKET},
	}[c.protocol()]
	flags, err := c.field(fmt.Sprintf("fdinfo/%d", c.int(0)), "flags", 8)
	if err != nil || !known {
		return unix.EOPNOTSUPP
	}
	socket, err := unix.Socket(shape[0], shape[1]|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return err
	}
	c.keep(socket)
	_ = unix.SetsockoptInt(socket, unix.IPPROTO_TCP, unix.TCP_NODELAY, 1) // the option that most programs set first
	if err := unix.SetsockoptTimeval(socket, unix.SOL_SOCKET, unix.SO_SNDTIMEO, &unix.Timeval{Sec: standInPatience}); err != nil {
		return err
	}
	if err := connect(socket, address); errors.Is(err, unix.EINPROGRESS) || errors.Is(err, unix.EALREADY) {
		return unix.ETIMEDOUT
	} else if err != nil {
		return err
	}
	if err := errors.Join(unix.SetsockoptTimeval(socket, unix.SOL_SOCKET, unix.SO_SNDTIMEO, &unix.Timeval{}), unix.SetNonblock(socket, flags&unix.O_NONBLOCK != 0)); err != nil {
		return err
	}
	_, err = c.install(socket, c.int(0), flags)
	return err
}

// listen ties a server to the loopback device, whatever address it asked for. Undoing that takes a capability.
func (c *call) listen() error {
	socket, err := c.descriptor(c.int(0))
	if err != nil {
		return err
	}
	if family, _ := unix.GetsockoptInt(socket, unix.SOL_SOCKET, unix.SO_DOMAIN); family == unix.AF_INET || family == unix.AF_INET6 {
		if device, _ := unix.GetsockoptString(socket, unix.SOL_SOCKET, unix.SO_BINDTODEVICE); device != "lo" && unix.BindToDevice(socket, "lo") != nil {
			return c.refuse(unix.EACCES, "listening on %s", device)
		}
	}
	return unix.Listen(socket, c.int(1))
}
