package child

import (
	"os"
	"syscall"
	"unsafe"
)

// Linux constants that package syscall lacks.
const (
	prSetChildSubreaper = 36
	rlimitLocks         = 10
	waitAll             = 0
)

// Adopt makes this process the parent of its orphaned descendants, so that it
// can end even those that have left their group. Call it before the first Start.
// Call sweep after the last Stop, to kill and reap the descendants that are
// left. Children that this process had before Adopt are spared, as are theirs.
func Adopt() (sweep func()) {
	syscall.RawSyscall(syscall.SYS_PRCTL, prSetChildSubreaper, 1, 0)
	ours := func(int) bool { return true }
	if hasChildren() {
		ours = markDescendants()
	}
	return func() {
		// Killing a child makes its children ours, for the next round to kill.
		for hasChildren() {
			killedAny := killChildren(ours)
			if !killedAny {
				return
			}
		}
	}
}

func hasChildren() bool {
	var info [16]uint64 // a siginfo_t
	const peek = syscall.WEXITED | syscall.WNOHANG | syscall.WNOWAIT
	_, _, errno := syscall.Syscall6(syscall.SYS_WAITID, waitAll, 0, uintptr(unsafe.Pointer(&info)), peek, 0, 0)
	return errno != syscall.ECHILD
}

// markDescendants returns a function that recognizes the children started after
// this call, and their descendants. An orphan can be recognized only by what it
// has inherited, so the mark is a value of the limit on file locks. That limit
// survives setsid and an emptied environment, and Linux does not enforce it.
func markDescendants() (marked func(pid int) bool) {
	mark := 1<<30 + uint64(os.Getpid())
	syscall.Setrlimit(rlimitLocks, &syscall.Rlimit{Cur: mark, Max: lockLimit(0).Max})
	return func(pid int) bool { return lockLimit(pid).Cur == mark }
}

// lockLimit returns a process's limit on file locks, or zero if it is hidden.
func lockLimit(pid int) (limit syscall.Rlimit) {
	syscall.RawSyscall6(syscall.SYS_PRLIMIT64, uintptr(pid), rlimitLocks, 0, uintptr(unsafe.Pointer(&limit)), 0, 0)
	return limit
}

// killChildren kills and reaps the chosen children, and reports whether there
// were any. A child keeps its ID until it is reaped, so the signal cannot
// reach another process.
func killChildren(chosen func(pid int) bool) bool {
	self := os.Getpid()
	pids, _ := processes() // without /proc there is no way to find them
	var killed []int
	for _, pid := range pids {
		parent, _ := inspect(pid)
		if parent != self || !chosen(pid) {
			continue
		}
		if err := syscall.Kill(pid, syscall.SIGKILL); err == nil {
			killed = append(killed, pid)
		}
	}
	for _, pid := range killed {
		syscall.Wait4(pid, nil, 0, nil)
	}
	return len(killed) > 0
}
