package launch

import (
	"errors"
	"runtime"
	"unsafe"

	"golang.org/x/sys/unix"
)

const sharedMemory = "/dev/shm"

// jailer is the helper's thread inside a jail. It ends when the channel is closed.
type jailer chan func()

func (j jailer) do(work func()) {
	done := make(chan struct{})
	j <- func() {
		work()
		close(done)
	}
	<-done
}

// OnSpareThread starts work on a thread that ends with it, and that is not the main one.
func OnSpareThread(work func()) {
	locked := make(chan struct{})
	go func() {
		runtime.LockOSThread()
		if unix.Gettid() == unix.Getpid() {
			OnSpareThread(work) // cannot land here while this thread is locked
			runtime.UnlockOSThread()
			close(locked)
			return
		}
		close(locked)
		work()
	}()
	<-locked
}

func (h *helper) openJail(id uint64, walls Walls, ruleset int) {
	defer unix.Close(ruleset)
	jail := make(jailer)
	OnSpareThread(func() {
		for work := range jail {
			work()
		}
	})
	var listener int
	var err error
	if jail.do(func() { listener, err = walls.enter(ruleset) }); err != nil {
		close(jail)
		h.fail(err)
		return
	}
	h.jails[id] = jail
	h.report(event{}, listener)
	unix.Close(listener)
}

// enter confines the calling thread for good.
func (w Walls) enter(ruleset int) (listener int, err error) {
	// Only root may do this, and not in every container.
	if unix.Unshare(unix.CLONE_NEWIPC|unix.CLONE_NEWNS) == nil && w.SharedMemory != 0 && unix.Mount("", "/", "", unix.MS_REC|unix.MS_SLAVE, "") == nil {
		_ = unix.Mount("tmpfs", sharedMemory, "tmpfs", unix.MS_NOSUID|unix.MS_NODEV, "") // else the shared one serves
	}
	if w.SharedMemory != 0 {
		_ = AllowPath(ruleset, sharedMemory, w.SharedMemory, 0) // there may be none
	}
	for capability := uintptr(0); unix.Prctl(unix.PR_CAPBSET_DROP, capability, 0, 0, 0) == nil; {
		capability++
	}
	// With no new privileges, not even root gets capabilities back from an exec.
	var none [2]unix.CapUserData
	if err := errors.Join(unix.Capset(&unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}, &none[0]), unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0)); err != nil {
		return 0, err
	}
	if _, _, errno := unix.Syscall(unix.SYS_LANDLOCK_RESTRICT_SELF, uintptr(ruleset), 0, 0); errno != 0 {
		return 0, errno
	}
	for i := range w.Filter {
		if w.Filter[i].K == JailerThread {
			w.Filter[i].K = uint32(unix.Gettid())
		}
	}
	return InstallFilter(w.Filter)
}

// InstallFilter puts a seccomp filter on the calling thread, which must have given up new privileges.
func InstallFilter(filter []unix.SockFilter) (listener int, err error) {
	program := unix.SockFprog{Len: uint16(len(filter)), Filter: &filter[0]}
	// SPEC_ALLOW: kernels before 5.16 would otherwise slow every filtered program down.
	const flags = unix.SECCOMP_FILTER_FLAG_NEW_LISTENER | unix.SECCOMP_FILTER_FLAG_SPEC_ALLOW
	for _, extra := range []uintptr{unix.SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV, 0} { // the first needs Linux 5.19
		descriptor, _, errno := unix.Syscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, flags|extra, uintptr(unsafe.Pointer(&program)))
		if err = errno; errno == 0 {
			return int(descriptor), nil
		}
	}
	return 0, err
}

// AllowPath adds access to a path, and all beneath it, to a Landlock ruleset.
// For anything but a directory it keeps only the rights in onFiles.
func AllowPath(ruleset int, path string, access, onFiles uint64) error {
	descriptor, err := unix.Open(path, unix.O_PATH|unix.O_CLOEXEC|unix.O_DIRECTORY, 0)
	if errors.Is(err, unix.ENOTDIR) {
		access &= onFiles
		descriptor, err = unix.Open(path, unix.O_PATH|unix.O_CLOEXEC, 0)
	}
	if err != nil {
		return err
	}
	defer unix.Close(descriptor)
	rule := unix.LandlockPathBeneathAttr{Allowed_access: access, Parent_fd: int32(descriptor)}
	if _, _, errno := unix.Syscall6(unix.SYS_LANDLOCK_ADD_RULE, uintptr(ruleset), unix.LANDLOCK_RULE_PATH_BENEATH, uintptr(unsafe.Pointer(&rule)), 0, 0, 0); errno != 0 {
		return errno
	}
	return nil
}
