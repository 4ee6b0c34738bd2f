package child

import (
	"os"
	"os/exec"
	"slices"
	"syscall"
)

// A group is a process group.
type group struct {
	id      int
	tether  [2]int // a pipe whose closing kills the group
	witness int    // the member last seen alive, which saves a search
}

func startGroup(cmd *exec.Cmd) (*group, error) {
	g := new(group)
	if err := syscall.Pipe2(g.tether[:], syscall.O_CLOEXEC); err != nil {
		return nil, os.NewSyscallError("pipe2", err)
	}
	cmd.SysProcAttr = &syscall.SysProcAttr{
		Setsid:    true,            // /dev/tty fails to open, so it cannot stop the child
		Pdeathsig: syscall.SIGKILL, // covers the moment before tie
	}
	if err := cmd.Start(); err != nil {
		g.release()
		return nil, err
	}
	g.id = cmd.Process.Pid
	g.tie()
	return g, nil
}

// tie has the kernel kill the whole group when this process dies, where the
// parent-death signal would reach only the leader. Each end of the tether asks
// that news of the other's closing be sent to the group, as SIGKILL. A sandbox
// that refuses this loses nothing else, so errors are ignored.
func (g *group) tie() {
	for _, fd := range g.tether {
		fcntl(fd, syscall.F_SETOWN, -g.id)
		fcntl(fd, syscall.F_SETSIG, int(syscall.SIGKILL))
		fcntl(fd, syscall.F_SETFL, syscall.O_ASYNC)
	}
}

func fcntl(fd, command, arg int) {
	syscall.Syscall(syscall.SYS_FCNTL, uintptr(fd), uintptr(command), uintptr(arg))
}

// lingers reports whether a group whose leader has been reaped has a living
// member. Zombies do not count: in a container, nothing may ever reap them.
func (g *group) lingers() bool {
	// A search misses a process born during it, whose parent then dies.
	alive := g.exists() && (g.runs(g.witness) || g.search() || g.search())
	if !alive {
		g.reap()
	}
	return alive
}

// search looks for a living member. Without /proc it must assume one.
func (g *group) search() bool {
	pids, err := processes()
	if i := slices.IndexFunc(pids, g.runs); i >= 0 {
		g.witness = pids[i]
		return true
	}
	return err != nil
}

func (g *group) runs(pid int) bool {
	if id, err := syscall.Getpgid(pid); err != nil || id != g.id {
		return false
	}
	_, alive := inspect(pid)
	return alive
}

// reap collects the dead members that this process has adopted.
func (g *group) reap() {
	for g.exists() {
		if pid, _ := syscall.Wait4(-g.id, nil, syscall.WNOHANG, nil); pid <= 0 {
			return
		}
	}
}

func (g *group) release() {
	for _, fd := range g.tether {
		syscall.Close(fd)
	}
}
