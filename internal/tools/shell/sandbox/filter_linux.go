package sandbox

import (
	"runtime"

	"golang.org/x/sys/unix"

	"github.com/chela/chela/internal/launch"
)

const (
	allow  = unix.SECCOMP_RET_ALLOW
	notify = unix.SECCOMP_RET_USER_NOTIF

	// socketKind masks the flags out of a socket's type.
	socketKind = 0xf
	// The ioctls that choose who gets a socket's signals.
	fioSetOwn, siocSetGroup = 0x8901, 0x8902
	// lastKnownCall is mseal. Later ones, such as setxattrat, have not been weighed.
	lastKnownCall = 462
)

func fail(errno unix.Errno) uint32 { return unix.SECCOMP_RET_ERRNO | uint32(errno) }

// rule gives a system call a verdict if all its tests hold. The first rule that fits decides.
type rule struct {
	call    int
	verdict uint32
	tests   []test
}

// test compares the low half of an argument, which is all that the kernel reads of an int.
type test struct {
	arg         int
	mask, value uint32
	differs     bool
}

func is(arg int, value uint32) test     { return test{arg: arg, mask: ^uint32(0), value: value} }
func nonZero(arg int, mask uint32) test { return test{arg: arg, mask: mask, differs: true} }
func kind(socket uint32) test           { return test{arg: 1, mask: socketKind, value: socket} }

type rules []rule

func (r *rules) add(call int, verdict uint32, tests ...test) {
	*r = append(*r, rule{call, verdict, tests})
}

func (r *rules) each(verdict uint32, calls ...int) {
	for _, call := range calls {
		r.add(call, verdict)
	}
}

func rulesFor(support Support, network string) (r rules) {
	// Programs do without these, as on an older kernel. clone3 and io_uring keep their arguments where a filter cannot look.
	r.each(fail(unix.ENOSYS), unix.SYS_CLONE3, unix.SYS_IO_URING_SETUP, unix.SYS_IO_URING_ENTER, unix.SYS_IO_URING_REGISTER,
		unix.SYS_KEYCTL, unix.SYS_ADD_KEY, unix.SYS_REQUEST_KEY, unix.SYS_PIDFD_SEND_SIGNAL, unix.SYS_MQ_OPEN, unix.SYS_MQ_UNLINK)
	r.each(fail(unix.EPERM), unix.SYS_BPF, unix.SYS_PERF_EVENT_OPEN, unix.SYS_USERFAULTFD, unix.SYS_SETNS, unix.SYS_SYSLOG)
	// A user namespace would hand out capabilities again.
	r.add(unix.SYS_CLONE, fail(unix.EPERM), nonZero(0, unix.CLONE_NEWUSER))
	r.add(unix.SYS_UNSHARE, fail(unix.EPERM), nonZero(0, unix.CLONE_NEWUSER))
	for _, request := range []uint32{unix.TIOCSTI, unix.TIOCLINUX, fioSetOwn, siocSetGroup} {
		r.add(unix.SYS_IOCTL, fail(unix.EPERM), is(1, request))
	}
	r.files(support)
	r.processes(support)
	r.sockets(support, network)
	return r
}

// files covers the changes that Landlock does not see.
func (r *rules) files(support Support) {
	for call := range fileCalls() {
		if call != unix.SYS_TRUNCATE || support.Landlock < withTruncate {
			r.add(call, notify)
		}
	}
	// An access list is a mode by another name. Programs that copy attributes go on without them.
	r.each(fail(unix.EOPNOTSUPP), unix.SYS_SETXATTR, unix.SYS_LSETXATTR, unix.SYS_FSETXATTR, unix.SYS_REMOVEXATTR, unix.SYS_LREMOVEXATTR, unix.SYS_FREMOVEXATTR)
	r.add(unix.SYS_IOCTL, fail(unix.EOPNOTSUPP), is(1, unix.FS_IOC_SETFLAGS))
	if support.Landlock < withTruncate { // opening for reading can truncate too
		r.add(unix.SYS_OPENAT2, fail(unix.ENOSYS))
		for call, flags := range openCalls() {
			for _, mode := range []uint32{unix.O_RDONLY, unix.O_ACCMODE} {
				r.add(call, fail(unix.EACCES), test{arg: flags, mask: unix.O_ACCMODE | unix.O_TRUNC, value: mode | unix.O_TRUNC})
			}
		}
	}
	if support.Sockets {
		r.add(unix.SYS_IOCTL, notify, is(1, unix.TIOCGPTPEER))
	}
}

func (r *rules) processes(support Support) {
	// RLIMIT_LOCKS holds the tag by which a command's processes are found.
	r.add(unix.SYS_SETRLIMIT, fail(unix.EPERM), is(0, unix.RLIMIT_LOCKS))
	r.add(unix.SYS_PRLIMIT64, notify, is(1, unix.RLIMIT_LOCKS))
	r.add(unix.SYS_PRLIMIT64, notify, nonZero(0, ^uint32(0)))
	r.add(unix.SYS_FCNTL, fail(unix.EPERM), is(1, unix.F_SETOWN_EX))
	// Go's runtime preempts its threads with this signal, which others ignore.
	r.add(unix.SYS_TGKILL, allow, is(2, uint32(unix.SIGURG)))
	for call, target := range signalCalls() {
		var tests []test
		if call == unix.SYS_FCNTL {
			tests = append(tests, is(1, unix.F_SETOWN))
		}
		if support.Landlock >= withScopes { // Landlock refuses all others outside
			r.add(call, fail(unix.EPERM), append(tests, is(target, launch.JailerThread))...)
		} else {
			r.add(call, notify, tests...)
		}
	}
}

func (r *rules) sockets(support Support, network string) {
	// Only a datagram can carry an address of its own, so there are none unless sending can be checked or need not be.
	for _, call := range []int{unix.SYS_SOCKET, unix.SYS_SOCKETPAIR} {
		r.add(call, allow, is(0, unix.AF_UNIX), kind(unix.SOCK_STREAM))
		r.add(call, allow, is(0, unix.AF_UNIX), kind(unix.SOCK_SEQPACKET))
		if support.Sockets {
			r.add(call, allow, is(0, unix.AF_UNIX))
		}
	}
	for _, family := range []uint32{unix.AF_INET, unix.AF_INET6} {
		r.add(unix.SYS_SOCKET, allow, is(0, family), kind(unix.SOCK_STREAM), is(2, 0))
		r.add(unix.SYS_SOCKET, allow, is(0, family), kind(unix.SOCK_STREAM), is(2, unix.IPPROTO_TCP))
		if support.Sockets || network == "open" {
			r.add(unix.SYS_SOCKET, allow, is(0, family), kind(unix.SOCK_DGRAM))
		}
		r.add(unix.SYS_SOCKET, fail(unix.EPROTONOSUPPORT), is(0, family))
	}
	r.add(unix.SYS_SOCKET, allow, is(0, unix.AF_NETLINK), is(2, unix.NETLINK_ROUTE))
	r.add(unix.SYS_SOCKET, allow, is(0, unix.AF_NETLINK), is(2, unix.NETLINK_SOCK_DIAG))
	r.each(fail(unix.EAFNOSUPPORT), unix.SYS_SOCKET, unix.SYS_SOCKETPAIR)
	// A routing header sends packets to an address other than the one checked, and joining a group talks to the local network.
	for _, option := range []uint32{unix.IPV6_RTHDR, unix.IPV6_2292PKTOPTIONS, unix.IPV6_JOIN_GROUP, unix.MCAST_JOIN_GROUP} {
		if network != "open" {
			r.add(unix.SYS_SETSOCKOPT, fail(unix.EPERM), is(1, unix.IPPROTO_IPV6), is(2, option))
		}
	}
	for call, flags := range map[int]int{unix.SYS_SENDTO: 3, unix.SYS_SENDMSG: 2, unix.SYS_SENDMMSG: 3} {
		r.add(call, fail(unix.EOPNOTSUPP), nonZero(flags, unix.MSG_FASTOPEN)) // it would connect
	}
	r.add(unix.SYS_CONNECT, notify)
	if support.Sockets {
		r.add(unix.SYS_SENDTO, notify, nonZero(5, ^uint32(0)))
		r.each(notify, unix.SYS_SENDMSG, unix.SYS_SENDMMSG)
		if network != "open" {
			r.add(unix.SYS_LISTEN, notify)
		}
	}
}

// auditArch names the one calling convention that the filter knows. It is 0 where there is none.
func auditArch() uint32 {
	return map[string]uint32{
		"amd64": unix.AUDIT_ARCH_X86_64, "arm64": unix.AUDIT_ARCH_AARCH64, "riscv64": unix.AUDIT_ARCH_RISCV64, "loong64": unix.AUDIT_ARCH_LOONGARCH64,
	}[runtime.GOARCH]
}

func load(offset int) unix.SockFilter {
	return unix.SockFilter{Code: unix.BPF_LD | unix.BPF_W | unix.BPF_ABS, K: uint32(offset)}
}

func verdict(value uint32) unix.SockFilter {
	return unix.SockFilter{Code: unix.BPF_RET | unix.BPF_K, K: value}
}

// jump goes on if a comparison comes out as wanted, and otherwise skips some instructions.
func jump(comparison uint16, value uint32, wanted bool, skip int) unix.SockFilter {
	if wanted {
		return unix.SockFilter{Code: unix.BPF_JMP | comparison | unix.BPF_K, K: value, Jf: uint8(skip)}
	}
	return unix.SockFilter{Code: unix.BPF_JMP | comparison | unix.BPF_K, K: value, Jt: uint8(skip)}
}

// assemble compiles rules. What they do not mention is allowed.
func assemble(all rules) []unix.SockFilter {
	const number, arch, args = 0, 4, 16 // offsets in struct seccomp_data
	program := []unix.SockFilter{
		load(arch), jump(unix.BPF_JEQ, auditArch(), false, 1), verdict(fail(unix.ENOSYS)),
		load(number), jump(unix.BPF_JGT, lastKnownCall, true, 1), verdict(fail(unix.ENOSYS)),
	}
	for _, r := range all {
		left := 3*len(r.tests) + 1
		if len(r.tests) == 0 {
			program = append(program, jump(unix.BPF_JEQ, uint32(r.call), true, left), verdict(r.verdict))
			continue
		}
		program = append(program, jump(unix.BPF_JEQ, uint32(r.call), true, left+1))
		for _, t := range r.tests {
			left -= 3
			program = append(program, load(args+8*t.arg), unix.SockFilter{Code: unix.BPF_ALU | unix.BPF_AND | unix.BPF_K, K: t.mask}, jump(unix.BPF_JEQ, t.value, !t.differs, left))
		}
		program = append(program, verdict(r.verdict), load(number))
	}
	return append(program, verdict(allow))
}
