package mcp

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"sync"
	"time"

	"github.com/aldrinleal/garrascript/internal/child"
	"github.com/aldrinleal/garrascript/mcp/internal/jsonrpc"
)

// linger is how long one sign of a child's end waits for the other: closed
// pipes for its exit, or its exit for pipes that a descendant may hold open.
const linger = 200 * time.Millisecond

// A stdio link runs the server as a child, with a message on each line.
type stdio struct {
	server  ServerConfig
	environ []string
	log     *childLog

	proc                  *child.Process
	stdin, stdout, stderr *os.File
	outbox                outbox
	broken                chan struct{} // receives when stdin or stdout has closed
	stopped               chan struct{}
	stopOnce              sync.Once
	readers, others       sync.WaitGroup
}

func (l *stdio) open(ctx context.Context, conn *jsonrpc.Conn) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	l.log.reset()
	if err := l.spawn(); err != nil {
		closeFiles(l.stdin, l.stdout, l.stderr)
		return err
	}
	l.outbox, l.broken, l.stopped = make(outbox), make(chan struct{}, 1), make(chan struct{})
	l.readers.Go(func() { l.read(conn) })
	l.readers.Go(func() { eachLine(l.stderr, maxLogLine, func(line []byte, _ bool) { l.log.add(line) }) })
	// A failed write is left to awaitEnd, which can tell its cause.
	l.others.Go(func() { l.outbox.deliver(l.stdin, l.stopped, func(error) { l.markBroken() }) })
	l.others.Go(func() { conn.Fail(l.awaitEnd()) })
	return nil
}

func (l *stdio) spawn() error {
	s := l.server
	if s.Dir != "" {
		if _, err := os.Stat(s.Dir + "/."); err != nil {
			return fmt.Errorf("cannot run %q in %q: %w", s.Command, s.Dir, rootCause(err))
		}
	}
	path, err := s.Program(l.environ)
	if err != nil {
		return err
	}
	var in, out, log *os.File // the child's ends
	var errs [3]error
	in, l.stdin, errs[0] = os.Pipe()
	l.stdout, out, errs[1] = os.Pipe()
	l.stderr, log, errs[2] = os.Pipe()
	defer closeFiles(in, out, log)
	if err = errors.Join(errs[:]...); err == nil {
		l.proc, err = child.Start(&exec.Cmd{
			Path: path, Args: append([]string{path}, s.Args...), Dir: s.Dir, Env: s.environ(l.environ),
			Stdin: in, Stdout: out, Stderr: log,
		})
	}
	if err != nil {
		return fmt.Errorf("cannot run %q: %w", s.Command, rootCause(err))
	}
	return nil
}

func (l *stdio) send(ctx context.Context, m *jsonrpc.Message) error { return l.outbox.send(ctx, m) }

func (l *stdio) read(conn *jsonrpc.Conn) {
	defer l.markBroken()
	eachLine(l.stdout, jsonrpc.MaxSize, func(line []byte, whole bool) {
		if !whole {
			conn.ReceiveTooLarge(line)
		} else if conn.Receive(context.Background(), line) != nil {
			l.log.add(line)
		}
	})
}

func (l *stdio) markBroken() {
	select {
	case l.broken <- struct{}{}:
	default:
	}
}

// awaitEnd returns why the child is of no more use, once its last words have
// been read.
func (l *stdio) awaitEnd() error {
	select {
	case <-l.proc.Exited():
	case <-l.broken:
	}
	defer l.stop(0)
	if !within(l.proc.Exited(), linger) {
		return unreachable("server closed its standard input or output")
	}
	return unreachable("server ended with %v", l.proc.State())
}

func (l *stdio) stop(patience time.Duration) {
	l.stopOnce.Do(func() {
		closeFiles(l.stdin)
		l.proc.Stop(patience)
		giveUp := time.AfterFunc(linger, func() { closeFiles(l.stdout, l.stderr) })
		l.readers.Wait()
		giveUp.Stop()
		closeFiles(l.stdout, l.stderr)
		close(l.stopped)
	})
}

func (l *stdio) close(patience time.Duration) {
	l.stop(patience)
	l.others.Wait()
}

// closeFiles closes pipes, which may be nil or closed already.
func closeFiles(files ...*os.File) {
	for _, f := range files {
		f.Close()
	}
}
