package stdin

import (
	"os"
	"syscall"
	"time"
	"unsafe"
)

// peekInterval is the time between looks at a pipe, as Windows cannot wait on
// one without reading it.
const peekInterval = 5 * time.Millisecond

// hasData reports whether a byte waits in the pipe f, or comes within wait. It
// returns as soon as the writer closes its end, and reads nothing.
func hasData(f *os.File, wait time.Duration) bool {
	peek := syscall.NewLazyDLL("kernel32.dll").NewProc("PeekNamedPipe")
	deadline := time.Now().Add(wait)
	var count uint32
	withDescriptor(f, func(handle uintptr) {
		for {
			isOpen, _, _ := peek.Call(handle, 0, 0, 0, uintptr(unsafe.Pointer(&count)), 0)
			if isOpen == 0 || count > 0 || !time.Now().Before(deadline) {
				return
			}
			time.Sleep(peekInterval)
		}
	})
	return count > 0
}
