package console

import (
	"fmt"
	"io"
	"time"
)

const (
	waitDelay = 200 * time.Millisecond // a shorter wait shows nothing
	waitTick  = 100 * time.Millisecond

	// The status line is drawn from the cursor, which stays where it is, and
	// never wraps, so that erasing it spares whatever else is on the line.
	erase     = "\x1b[K"
	startDraw = "\x1b7\x1b[?7l" + erase
	endDraw   = "\x1b[?7h\x1b8"
)

// A waitLine is the status line of one wait.
type waitLine struct {
	what  string
	start time.Time
	timer *time.Timer
	shown bool
}

// Wait shows what the run is waiting for on a terminal's stderr, until the
// next output or Close.
func (c *Console) Wait(what string) {
	if !c.animate || c.Level == Quiet {
		return
	}
	w := &waitLine{what: harmless(c.Redact(what)), start: time.Now()}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.endWait()
	if !c.closed {
		c.wait = w
		w.timer = time.AfterFunc(waitDelay, func() { c.drawWait(w) })
	}
}

func (c *Console) drawWait(w *waitLine) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.wait != w {
		return
	}
	w.timer.Reset(waitTick)
	if !inForeground(c.stderr.w) {
		return
	}
	elapsed := time.Since(w.start)
	spinner := []rune("⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏")
	line := fmt.Sprintf("%c %s %ds", spinner[int(elapsed/waitTick)%len(spinner)], w.what, elapsed/time.Second)
	io.WriteString(c.stderr.w, startDraw+c.styled(line, faint)+endDraw)
	w.shown = true
}

// endWait erases the status line. The caller holds c.mu.
func (c *Console) endWait() {
	if c.wait == nil {
		return
	}
	c.wait.timer.Stop()
	if c.wait.shown {
		io.WriteString(c.stderr.w, erase)
	}
	c.wait = nil
}

// Close erases the status line for good.
func (c *Console) Close() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.endWait()
	c.closed = true
}
