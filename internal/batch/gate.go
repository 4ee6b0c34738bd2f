package batch

import "sync"

// maxInFlight bounds the bytes of the lines that run together.
const maxInFlight = maxLine

// A gate admits lines while there is room for them, in number and in bytes.
type gate struct {
	drained chan struct{} // closed once the gate is, and the last line has left

	mu           sync.Mutex
	room         sync.Cond
	jobs         int
	lines, bytes int
	closed       bool
}

func newGate(jobs int) *gate {
	g := &gate{jobs: jobs, drained: make(chan struct{})}
	g.room.L = &g.mu
	return g
}

// enter waits for room, and reports false if the gate closes first.
func (g *gate) enter(size int) bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	for !g.closed && g.lines > 0 && (g.lines >= g.jobs || g.bytes+size > maxInFlight) {
		g.room.Wait()
	}
	if g.closed {
		return false
	}
	g.lines++
	g.bytes += size
	return true
}

func (g *gate) leave(size int) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.lines--
	g.bytes -= size
	g.announce()
}

func (g *gate) close() {
	g.mu.Lock()
	defer g.mu.Unlock()
	if !g.closed {
		g.closed = true
		g.announce()
	}
}

func (g *gate) announce() {
	g.room.Signal()
	if g.closed && g.lines == 0 {
		close(g.drained)
	}
}
