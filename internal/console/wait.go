package console

import (
	"fmt"
	"io"
	"time"
)

const (
	waitDelay = 200 * time.Millisecond // a shorter wait shows nothing
	waitTick  = 100 * time.Millisecond
	eraseLine = "\r\x1b[K"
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
	// Drawing in mid-line would erase output.
	if !c.closed && !c.midLine {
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
	line := []rune(fmt.Sprintf("%c %s %ds", spinner[int(elapsed/waitTick)%len(spinner)], w.what, elapsed/time.Second))
	// A line that wraps could not be erased.
	if width, _ := terminalWidth(c.stderr.w); width > 0 && len(line) >= width {
		line = line[:width-1]
	}
	io.WriteString(c.stderr.w, eraseLine+c.styled(string(line), faint))
	w.shown = true
}

// endWait erases the status line. The caller holds c.mu.
func (c *Console) endWait() {
	if c.wait == nil {
		return
	}
	c.wait.timer.Stop()
	if c.wait.shown {
		io.WriteString(c.stderr.w, eraseLine)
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

// IsTerminal reports whether stream is a terminal's file.
func IsTerminal(stream any) bool {
	_, ok := terminalWidth(stream)
	return ok
}
