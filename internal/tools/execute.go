package tools

import (
	"context"
	"errors"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/aldrinleal/garrascript/internal/child"
	"github.com/aldrinleal/garrascript/internal/environ"
	"github.com/aldrinleal/garrascript/internal/run"
)

// drainGrace bounds the wait for a pipe held by a process that left its group.
const drainGrace = 500 * time.Millisecond

// execute runs a permitted command. An error means that it did not start.
func (c Commands) execute(ctx context.Context, cmd command, limit time.Duration) (run.Result, error) {
	if c.Running != nil {
		c.Running.RLock()
		defer c.Running.RUnlock()
	}
	if err := ctx.Err(); err != nil { // the user may have been long in answering
		return run.Result{}, err
	}
	path, err := c.find(cmd.argv[0])
	if err != nil {
		return run.Result{}, err
	}
	if c.BeforeStart != nil {
		c.BeforeStart()
	}
	// A nil Env would stand for the environment of this process.
	program := &exec.Cmd{Path: path, Args: cmd.argv, Env: append([]string{}, c.Environ...)}
	var stdout, stderr capture
	var streams pipes
	program.Stdin = streams.feed(cmd.stdin)
	program.Stdout = streams.collect(&stdout)
	program.Stderr = streams.collect(&stderr)
	process, err := streams.start(program)
	if err != nil {
		return run.Result{}, err
	}
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	result := run.Failf("stopped at the time limit of %g seconds", limit.Seconds())
	select {
	case <-process.Exited():
		result = run.Result{Text: process.State().String(), Failed: !process.State().Success()}
	case <-ctx.Done():
	}
	process.Stop(0)
	streams.drain()
	result.Text += stdout.section("stdout") + stderr.section("stderr")
	return result, nil
}

// find looks a program up. It skips the relative entries of PATH, through
// which a file in the working directory could pose as a granted program.
func (c Commands) find(name string) (string, error) {
	search := filepath.SplitList(environ.Real(c.Environ).Get("PATH"))
	path, err := child.Find(name, ".", slices.DeleteFunc(search, func(dir string) bool { return !filepath.IsAbs(dir) }))
	if ext := strings.ToLower(filepath.Ext(path)); runtime.GOOS == "windows" && (ext == ".bat" || ext == ".cmd") {
		return "", errors.New("a batch file would pass its arguments through a shell")
	}
	return path, err
}

// pipes connect a child's streams to goroutines.
type pipes struct {
	ours, theirs []*os.File
	copying      sync.WaitGroup
	err          error // from making them
}

// feed returns a file from which the child reads text.
func (p *pipes) feed(text string) *os.File {
	r, w, err := os.Pipe()
	return p.attach(w, r, err, func() { io.WriteString(w, text) }) // the child need not read it all
}

// collect returns a file through which the child writes to output.
func (p *pipes) collect(output io.Writer) *os.File {
	r, w, err := os.Pipe()
	return p.attach(r, w, err, func() { io.Copy(output, r) })
}

func (p *pipes) attach(ours, theirs *os.File, err error, transfer func()) *os.File {
	if err != nil {
		p.err = err
		return nil
	}
	p.ours, p.theirs = append(p.ours, ours), append(p.theirs, theirs)
	p.copying.Go(func() {
		defer ours.Close()
		transfer()
	})
	return theirs
}

// start hands the child its ends. If that fails, the goroutines end by themselves.
func (p *pipes) start(program *exec.Cmd) (*child.Process, error) {
	defer closeAll(p.theirs)
	if p.err != nil {
		return nil, p.err
	}
	return child.Start(program)
}

// drain waits for the last output of a stopped child.
func (p *pipes) drain() {
	defer time.AfterFunc(drainGrace, func() { closeAll(p.ours) }).Stop()
	p.copying.Wait()
}

func closeAll(files []*os.File) {
	for _, f := range files {
		f.Close()
	}
}
