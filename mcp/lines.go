package mcp

import (
	"bufio"
	"bytes"
	"context"
	"io"
	"strings"
	"sync"

	"github.com/aldrinleal/garrascript/mcp/internal/jsonrpc"
)

const (
	maxLogLine  = 16 << 10 // bytes of a line that are passed on
	maxTailLine = 500      // bytes of a line that an error shows
	tailLines   = 20
)

// eachLine gives away each line of r that is not empty, without its end,
// and returns the error that ends reading. Of a line beyond limit it gives the
// start, as soon as that is read, and skips the rest.
func eachLine(r io.Reader, limit int, yield func(line []byte, whole bool)) error {
	buffered := bufio.NewReaderSize(r, 64<<10)
	var pieces [][]byte
	size, skipping := 0, false
	for {
		piece, more, err := buffered.ReadLine()
		size += len(piece)
		switch {
		case skipping:
		case size > limit:
			yield(bytes.Clone(append(pieces, piece)[0]), false)
			pieces, skipping = nil, true
		case more:
			pieces = append(pieces, bytes.Clone(piece))
		case size > 0:
			yield(bytes.Join(append(pieces, piece), nil), true)
		}
		if err != nil {
			return err
		}
		if !more {
			pieces, size, skipping = nil, 0, false
		}
	}
}

// An outbox leaves the writing of lines to one goroutine, so that a peer that
// does not read holds up no sender, and one that gives up leaves no half line.
type outbox chan write

type write struct {
	line []byte
	done chan struct{}
}

// send is a [jsonrpc.Sender].
func (o outbox) send(ctx context.Context, m *jsonrpc.Message) error {
	w := write{m.Line(), make(chan struct{})}
	select {
	case o <- w:
	case <-ctx.Done():
		return ctx.Err()
	}
	select {
	case <-w.done:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// deliver writes what is sent to out, until stop is closed.
func (o outbox) deliver(out io.Writer, stop <-chan struct{}, failed func(error)) {
	for {
		select {
		case w := <-o:
			if _, err := out.Write(w.line); err != nil {
				failed(err)
			}
			close(w.done)
		case <-stop:
			return
		}
	}
}

// A childLog passes on what a child prints besides protocol, and keeps the
// end of it for error messages.
type childLog struct {
	emit func(line string) // may be nil

	mu   sync.Mutex
	last []string
}

func (l *childLog) add(line []byte) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.emit != nil {
		l.emit(cut(line, maxLogLine))
	}
	if len(bytes.TrimSpace(line)) > 0 {
		l.last = append(l.last[max(len(l.last)-tailLines+1, 0):], cut(line, maxTailLine))
	}
}

func (l *childLog) reset() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.last = nil
}

// tail returns the last lines, each indented after a line break.
func (l *childLog) tail() string {
	l.mu.Lock()
	defer l.mu.Unlock()
	if len(l.last) == 0 {
		return ""
	}
	return "\n  " + strings.Join(l.last, "\n  ")
}

func cut(text []byte, limit int) string {
	if len(text) <= limit {
		return string(text)
	}
	return strings.ToValidUTF8(string(text[:limit]), "") + "…"
}
