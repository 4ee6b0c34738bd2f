package batch

import "sync"

// A gate admits rows while there is room for them, in number and in bytes.
type gate struct {
	jobs    func() int    // how many rows may run now; it changes only when one ends
	drained chan struct{} // closed once the gate is closed and the last row has left

	mu          sync.Mutex
	changed     sync.Cond
	rows, bytes int // of the rows that are running
	aside       int // those of the rows that wait for a rate limit, and have no job
	closed      bool
}

func newGate(jobs func() int) *gate {
	g := &gate{jobs: jobs, drained: make(chan struct{})}
	g.changed.L = &g.mu
	return g
}

// enter waits for room for a row of that size. It reports false if the gate
// closes first.
func (g *gate) enter(size int) bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	for !g.closed && !g.hasRoom(size) {
		g.changed.Wait()
	}
	if g.closed {
		return false
	}
	g.rows++
	g.bytes += size
	return true
}

// pass is like enter, for a row that does not run and so needs no room.
func (g *gate) pass() bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	if !g.closed {
		g.rows++
	}
	return !g.closed
}

func (g *gate) hasRoom(size int) bool {
	fits := g.rows-g.aside < g.jobs() && g.bytes+size <= maxInput
	return fits || g.rows == 0
}

// maxAside bounds the rows that have stepped aside.
const maxAside = 1000

// stepAside lets another row have the job of one that is running, unless rows
// are to run one at a time. To come back never waits, as the rows that have the
// jobs may be waiting for this one.
func (g *gate) stepAside() (comeBack func()) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.jobs() == 1 || g.aside == maxAside {
		return func() {}
	}
	g.aside++
	g.changed.Signal()
	return func() {
		g.mu.Lock()
		defer g.mu.Unlock()
		g.aside--
	}
}

func (g *gate) leave(size int) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.rows--
	g.bytes -= size
	g.notify()
}

// close admits no more rows. It may be called more than once.
func (g *gate) close() {
	g.mu.Lock()
	defer g.mu.Unlock()
	if !g.closed {
		g.closed = true
		g.notify()
	}
}

func (g *gate) notify() {
	g.changed.Signal()
	if g.closed && g.rows == 0 {
		close(g.drained)
	}
}
