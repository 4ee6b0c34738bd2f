// Package child starts processes so that neither they nor what they start
// outlive the run. It leaves their streams to the caller.
package child

import (
	"os"
	"os/exec"
	"runtime"
	"sync"
	"time"
)

const (
	termGrace = 900 * time.Millisecond // from SIGTERM to SIGKILL
	killGrace = 5 * time.Second        // from SIGKILL to giving up

	// No portable event tells that a group has emptied, so one that
	// outlives its leader is polled.
	idlePoll = 20 * time.Millisecond
	stopPoll = 500 * time.Microsecond
)

// A Process is a child and the group of processes that it leads.
type Process struct {
	cmd      *exec.Cmd
	exited   chan struct{} // closed when the leader has been reaped
	stopping chan struct{} // closed when someone waits for gone
	gone     chan struct{} // closed when the group has emptied
	stop     sync.Once

	mu    sync.Mutex
	group *group // nil once gone, since its ID may then go to a stranger
}

// Start starts cmd, whose streams must be files or nil, in a group of its own
// and with no controlling terminal. On Linux and Windows the group dies with
// this process, however that ends. The caller must call Stop, not cmd.Wait.
func Start(cmd *exec.Cmd) (*Process, error) {
	p := &Process{
		cmd:      cmd,
		exited:   make(chan struct{}),
		stopping: make(chan struct{}),
		gone:     make(chan struct{}),
	}
	started := make(chan error)
	go p.run(started)
	if err := <-started; err != nil {
		return nil, err
	}
	return p, nil
}

// Exited is closed once the process itself has ended. Others of its group
// may still run.
func (p *Process) Exited() <-chan struct{} { return p.exited }

// State says how the process ended. It may be called once Exited is closed.
func (p *Process) State() *os.ProcessState { return p.cmd.ProcessState }

// Stop gives the process patience to end by itself, then sends its group
// SIGTERM and, within a second, SIGKILL. It returns as soon as the whole group
// is gone, and gives up on what survives SIGKILL for five seconds.
// It may be called again, and concurrently.
func (p *Process) Stop(patience time.Duration) {
	await(p.exited, patience)
	p.stop.Do(func() {
		p.signal((*group).terminate)
		close(p.stopping)
		if !await(p.gone, termGrace) {
			p.signal((*group).kill)
			await(p.gone, killGrace)
		}
	})
}

// run starts the process and follows its group to the end.
func (p *Process) run(started chan<- error) {
	// Linux sends the parent-death signal when the starting thread ends,
	// so no other goroutine may take that thread and end it.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()

	var err error
	p.group, err = startGroup(p.cmd)
	if started <- err; err != nil {
		return
	}
	p.cmd.Wait() // State has the outcome
	close(p.exited)
	for p.lingers() {
		if await(p.stopping, idlePoll) {
			time.Sleep(stopPoll)
		}
	}
	close(p.gone)
}

// lingers reports whether the group has members left, and drops it if not.
func (p *Process) lingers() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.group.lingers() {
		return true
	}
	p.group.release()
	p.group = nil
	return false
}

func (p *Process) signal(send func(*group)) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.group != nil {
		send(p.group)
	}
}

// await reports whether done was closed within the limit.
func await(done <-chan struct{}, limit time.Duration) bool {
	select {
	case <-done:
		return true
	case <-time.After(limit):
		return false
	}
}
