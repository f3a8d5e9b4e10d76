package sandbox

import (
	"encoding/binary"
	"errors"
	"unsafe"

	"golang.org/x/sys/unix"
)

const (
	// maxPayload is the most that one call sends. A stream takes the rest in the next.
	maxPayload = 4 << 20
	maxControl = 64 << 10
	maxPieces  = 1024 // UIO_MAXIOV
	// recheckMs is how often a blocked send looks whether its caller still waits.
	recheckMs = 200
)

// header is struct mmsghdr, which begins with struct msghdr, on a 64-bit processor.
type header struct {
	Name                 uint64
	NameSize, _          int32
	Pieces, PieceCount   uint64
	Control, ControlSize uint64
}

const sentOffset, headerStride = 56, 64

// piece is struct iovec.
type piece struct{ Base, Size uint64 }

type message struct{ address, data, control []byte }

// send sends in the command's place, since each datagram may name an address of its own.
func (c *call) send() (int, error) {
	socket, err := c.descriptor(c.int(0))
	if err != nil {
		return 0, err
	}
	switch c.number {
	case unix.SYS_SENDTO:
		return c.sendPieces(socket, header{Name: c.args[4], NameSize: int32(c.args[5])}, []piece{{c.args[1], c.args[2]}}, c.int(3))
	case unix.SYS_SENDMSG:
		return c.sendAt(socket, c.args[1], c.int(2))
	}
	count := min(int(uint32(c.args[2])), maxPieces)
	for i := range count {
		at := c.args[1] + uint64(i)*headerStride
		sent, err := c.sendAt(socket, at, c.int(3))
		if err == nil {
			err = transfer(unix.ProcessVMWritev, int(c.thread), at+sentOffset, binary.NativeEndian.AppendUint32(nil, uint32(sent)))
		}
		if err != nil && i == 0 {
			return 0, err
		} else if err != nil {
			count = i
			break
		}
	}
	return count, nil
}

func (c *call) decode(address uint64, into any) error {
	raw := make([]byte, binary.Size(into))
	if err := readMemory(int(c.thread), address, raw); err != nil {
		return err
	}
	_, err := binary.Decode(raw, binary.NativeEndian, into)
	return err
}

func (c *call) sendAt(socket int, address uint64, flags int) (int, error) {
	var h header
	if err := c.decode(address, &h); err != nil {
		return 0, err
	}
	if h.PieceCount > maxPieces {
		return 0, unix.EMSGSIZE
	}
	pieces := make([]piece, h.PieceCount)
	if err := c.decode(h.Pieces, pieces); err != nil {
		return 0, err
	}
	return c.sendPieces(socket, h, pieces, flags)
}

func (c *call) sendPieces(socket int, h header, pieces []piece, flags int) (_ int, err error) {
	var m message
	if h.Name != 0 && h.NameSize != 0 {
		if m.address, err = c.destination(h.Name, int(h.NameSize)); err != nil {
			return 0, err
		}
	}
	for _, p := range pieces { // no datagram is so large that the kernel would take it cut short
		data, err := c.bytes(p.Base, min(p.Size, uint64(maxPayload-len(m.data))), maxPayload, nil)
		if err != nil {
			return 0, err
		}
		m.data = append(m.data, data...)
	}
	if m.control, err = c.control(h); err != nil {
		return 0, err
	}
	return c.deliver(socket, m, flags)
}

// control copies a message's ancillary data, with chela's descriptors in place of the command's.
func (c *call) control(h header) (rebuilt []byte, err error) {
	raw, err := c.bytes(h.Control, h.ControlSize, maxControl, unix.ENOBUFS)
	if err != nil {
		return nil, err
	}
	parts, err := unix.ParseSocketControlMessage(raw)
	if err != nil {
		return nil, err
	}
	for _, part := range parts {
		switch level, kind := part.Header.Level, part.Header.Type; {
		case level == unix.SOL_SOCKET && kind == unix.SCM_CREDENTIALS: // the kernel adds the true ones
			continue
		case level == unix.IPPROTO_IPV6 && (kind == unix.IPV6_RTHDR || kind == unix.IPV6_2292RTHDR):
			return nil, unix.EPERM
		case level == unix.SOL_SOCKET && kind == unix.SCM_RIGHTS:
			if err := c.translateRights(part.Data); err != nil {
				return nil, err
			}
		}
		rebuilt, _ = binary.Append(rebuilt, binary.NativeEndian, part.Header) // fixed-size fields always encode
		rebuilt = append(rebuilt, part.Data...)
		rebuilt = append(rebuilt, make([]byte, unix.CmsgSpace(len(part.Data))-unix.CmsgLen(len(part.Data)))...)
	}
	return rebuilt, nil
}

func (c *call) translateRights(numbers []byte) error {
	const most = 253 // SCM_MAX_FD
	if len(numbers) > 4*most {
		return unix.EINVAL
	}
	for ; len(numbers) >= 4; numbers = numbers[4:] {
		copied, err := c.descriptor(int(int32(binary.NativeEndian.Uint32(numbers))))
		if err != nil {
			return err
		}
		binary.NativeEndian.PutUint32(numbers, uint32(copied))
	}
	return nil
}

// deliver blocks as the command's own call would, but gives up once the command is gone.
func (c *call) deliver(socket int, m message, flags int) (total int, err error) {
	status, _ := unix.FcntlInt(uintptr(socket), unix.F_GETFL, 0) // the send reports a bad descriptor
	blocks := flags&unix.MSG_DONTWAIT == 0 && status&unix.O_NONBLOCK == 0
	for c.waits() == nil {
		var sent int
		if sent, err = m.send(socket, flags&^unix.MSG_ZEROCOPY|unix.MSG_DONTWAIT|unix.MSG_NOSIGNAL); err == nil {
			total, m.data, m.control = total+sent, m.data[sent:], nil
		}
		if !blocks || err == nil && len(m.data) == 0 || err != nil && !errors.Is(err, unix.EAGAIN) {
			break
		}
		_, _ = unix.Poll([]unix.PollFd{{Fd: int32(socket), Events: unix.POLLOUT}}, recheckMs) // the next send tells
	}
	if total > 0 {
		return total, nil
	}
	return 0, err
}

func (m message) send(socket, flags int) (int, error) {
	data := unix.Iovec{Base: unsafe.SliceData(m.data)}
	data.SetLen(len(m.data))
	h := unix.Msghdr{Name: unsafe.SliceData(m.address), Namelen: uint32(len(m.address)), Iov: &data, Iovlen: 1, Control: unsafe.SliceData(m.control)}
	h.SetControllen(len(m.control))
	sent, _, errno := unix.Syscall(unix.SYS_SENDMSG, uintptr(socket), uintptr(unsafe.Pointer(&h)), uintptr(flags))
	if errno != 0 {
		return 0, errno
	}
	return int(sent), nil
}
