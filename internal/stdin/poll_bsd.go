//go:build unix && !linux

package stdin

import (
	"syscall"
	"time"
	"unsafe"
)

const fionread = 0x4004667f

func poll(fd *pollFD, wait time.Duration) syscall.Errno {
	_, _, errno := syscall.Syscall(syscall.SYS_POLL, uintptr(unsafe.Pointer(fd)), 1, uintptr(wait.Milliseconds()))
	return errno
}
