package sandbox

import (
	"os"
	"strings"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/chela/chela/internal/launch"
)

// Probe finds out what this machine can enforce.
func Probe() Support {
	version, _, errno := unix.Syscall(unix.SYS_LANDLOCK_CREATE_RULESET, 0, 0, unix.LANDLOCK_CREATE_RULESET_VERSION)
	yama, _ := os.ReadFile("/proc/sys/kernel/yama/ptrace_scope") // absent without Yama

	switch {
	case auditArch() == 0:
		return Support{Missing: "the sandbox needs a 64-bit x86, Arm, RISC-V or LoongArch processor"}
	case errno != 0 || version < withRefer:
		return Support{Missing: "the kernel lacks Landlock 2 (Linux 5.19, with landlock among its security modules)"}
	case strings.TrimSpace(string(yama)) > "1":
		return Support{Missing: "kernel.yama.ptrace_scope is above 1, so chela cannot check a command's system calls"}
	case readMemory(os.Getpid(), uint64(uintptr(unsafe.Pointer(&os.Args))), make([]byte, 1)) != nil:
		return Support{Missing: "process_vm_readv is forbidden here, so chela cannot check a command's system calls"}
	case !canListen():
		return Support{Missing: "seccomp notifications are unavailable, or in use by an outer sandbox"}
	}
	support := Support{Landlock: int(version)}
	if self, err := unix.PidfdOpen(os.Getpid(), 0); err == nil {
		defer unix.Close(self)
		if copied, err := unix.PidfdGetfd(self, self, 0); err == nil { // Docker forbids it by default
			support.Sockets = unix.Close(copied) == nil
		}
	}
	return support
}

func canListen() bool {
	if mode, err := unix.PrctlRetInt(unix.PR_GET_SECCOMP, 0, 0, 0, 0); err != nil || mode == 0 {
		return err == nil
	}
	return tryOnSpareThread(func() error {
		if err := unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0); err != nil {
			return err
		}
		listener, err := launch.InstallFilter([]unix.SockFilter{verdict(allow)})
		if err != nil {
			return err
		}
		return unix.Close(listener)
	})
}

// Namespaces reports whether commands get System V IPC and a /dev/shm of their own.
func Namespaces() bool {
	return tryOnSpareThread(func() error { return unix.Unshare(unix.CLONE_NEWIPC | unix.CLONE_NEWNS) })
}

func tryOnSpareThread(try func() error) bool {
	result := make(chan error)
	launch.OnSpareThread(func() { result <- try() })
	return <-result == nil
}
