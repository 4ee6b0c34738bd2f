//go:build unix

package stdin

import (
	"os"
	"syscall"
	"time"
	"unsafe"
)

// A pollFD is the struct pollfd of poll(2).
type pollFD struct {
	fd               int32
	events, returned int16
}

const pollIn = 0x1

// hasData reports whether a byte waits in the pipe or socket f, or comes within
// wait. It returns as soon as the writer closes its end, and reads nothing.
func hasData(f *os.File, wait time.Duration) bool {
	var count int32
	withDescriptor(f, func(fd uintptr) {
		deadline := time.Now().Add(wait)
		for wait > 0 {
			errno := poll(&pollFD{fd: int32(fd), events: pollIn}, wait)
			if errno != syscall.EINTR {
				break
			}
			wait = time.Until(deadline)
		}
		syscall.Syscall(syscall.SYS_IOCTL, fd, fionread, uintptr(unsafe.Pointer(&count)))
	})
	return count > 0
}
