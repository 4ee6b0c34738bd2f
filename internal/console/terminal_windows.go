package console

import (
	"os"
	"syscall"
)

// terminalWidth returns 0 for the columns of stream, which are unknown, and
// whether it is a console. It has an output console obey escape sequences.
func terminalWidth(stream any) (int, bool) {
	file, ok := stream.(*os.File)
	var mode uint32
	if !ok || syscall.GetConsoleMode(syscall.Handle(file.Fd()), &mode) != nil {
		return 0, false
	}
	// On an input console this bit means echo, which is on already.
	const virtualTerminalProcessing = 0x4
	syscall.NewLazyDLL("kernel32.dll").NewProc("SetConsoleMode").Call(file.Fd(), uintptr(mode|virtualTerminalProcessing))
	return 0, true
}

func inForeground(any) bool { return true }
