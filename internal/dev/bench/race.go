package main

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"time"
)

const (
	memoryRuns  = 3 // untimed, so they warm the caches too
	runTimeout  = time.Minute
	lineTimeout = 2 * time.Millisecond // more, for each line of a batch
)

// race measures programs, grsc first, on the same job.
func race(j job, programs ...program) func(context.Context, *lab) (results, error) {
	return func(ctx context.Context, l *lab) (results, error) {
		t := &track{job: j, lab: l, mock: newMock(j.answer()), text: j.stdin(), picture: noise(j.image), docs: textFiles(j.files)}
		defer t.mock.Close()
		if err := t.prepare(); err != nil {
			return nil, err
		}
		for _, p := range programs {
			if err := t.enter(p(t)); err != nil {
				return nil, err
			}
		}
		return t.measure(ctx)
	}
}

// A track is a job made ready to run.
type track struct {
	job
	lab     *lab
	mock    *mock
	tally   *tally // answers for the mock in a batch
	text    []byte // stdin
	picture []byte
	docs    []document
	server  []string // the command line of each MCP server
	dir     string
	runners []*runner
	stdout  bytes.Buffer // reused, so that no timed run waits for it to grow
}

type runner struct {
	entrant
	path  string
	times []time.Duration
	peak  int64
}

func (t *track) file(name string) string { return filepath.Join(t.dir, name) }

func (t *track) baseURL() string { return t.mock.URL + "/v1" }

func (t *track) write(name string, data []byte) error {
	if err := os.MkdirAll(filepath.Dir(t.file(name)), 0o700); err != nil {
		return err
	}
	return os.WriteFile(t.file(name), data, 0o600)
}

func (t *track) prepare() (err error) {
	if t.dir, err = os.MkdirTemp(t.lab.dir, "job"); err != nil {
		return err
	}
	if t.servers > 0 {
		if t.server, err = t.lab.serverCommand(); err != nil {
			return err
		}
		t.mock.call = t.call
		t.mock.events = bytes.TrimPrefix(t.mock.events, []byte(keepAlive)) // mods fails on a comment
	}
	if t.lines > 0 {
		t.tally = newTally(t.job)
		t.mock.Config.Handler = t.tally
	}
	if t.https {
		err = t.mock.startTLS(t.file("roots.pem"))
	} else {
		t.mock.Start()
	}
	return errors.Join(err, t.write("stdin", t.text), t.write(filepath.Join(noteFolder, noteFile), []byte(noteText)))
}

// enter adds e to the race, if it is installed.
func (t *track) enter(e entrant) error {
	path, ok := t.lab.find(e.name)
	if !ok {
		return nil
	}
	if e.fanned {
		e.args, path = []string{"-P" + strconv.Itoa(batchJobs), "-I{}", path, "{}"}, "xargs"
	}
	for name, text := range e.files {
		if err := t.write(name, []byte(text)); err != nil {
			return err
		}
	}
	e.env = append(e.env, "HOME="+t.dir, "XDG_CACHE_HOME="+t.file("cache"), "PATH="+os.Getenv("PATH"))
	if t.https {
		e.env = append(e.env, "SSL_CERT_FILE="+t.file("roots.pem"))
	}
	t.runners = append(t.runners, &runner{entrant: e, path: path})
	return nil
}

func (t *track) measure(ctx context.Context) (results, error) {
	untimed, timed := memoryRuns, t.clock
	if t.lines > 0 {
		untimed, timed = 0, t.gauge // a batch is too long for the launcher to show in its time
	}
	for round := range untimed + cmp.Or(max(t.lab.runs, 0), t.runs) {
		step := timed
		if round < untimed {
			step = t.gauge
		}
		// Shuffled, so that no program always runs in another's wake.
		for _, i := range rand.Perm(len(t.runners)) {
			r := t.runners[i]
			took, err := step(ctx, r)
			if err != nil {
				return nil, fmt.Errorf("%s: %w", cmp.Or(r.label, r.name), err)
			}
			if round >= untimed {
				r.times = append(r.times, took)
			}
		}
	}
	var res results
	for _, r := range t.runners {
		res = append(res, result{name: cmp.Or(r.label, r.name), time: median(r.times), peak: r.peak})
	}
	return res, nil
}

// clock runs r once for its time.
func (t *track) clock(ctx context.Context, r *runner) (time.Duration, error) {
	return t.run(ctx, r, r.path, r.args)
}

// gauge runs r once for its peak memory.
func (t *track) gauge(ctx context.Context, r *runner) (time.Duration, error) {
	args := append([]string{t.file("peak"), r.path}, r.args...)
	took, err := t.run(ctx, r, filepath.Join(t.lab.dir, "peak"), args)
	if err != nil {
		return 0, err
	}
	text, err := os.ReadFile(t.file("peak"))
	if err != nil {
		return 0, err
	}
	peak, err := strconv.ParseInt(string(text), 10, 64)
	r.peak = max(r.peak, peak)
	return took, err
}

// run times one process from start to exit, then checks what it did.
func (t *track) run(ctx context.Context, r *runner, path string, args []string) (time.Duration, error) {
	if t.cold {
		if err := os.RemoveAll(t.file("cache")); err != nil {
			return 0, err
		}
	}
	stdin, err := os.Open(t.file("stdin"))
	if err != nil {
		return 0, err
	}
	defer stdin.Close()
	ctx, cancel := context.WithTimeout(ctx, runTimeout+time.Duration(t.lines)*lineTimeout)
	defer cancel()
	var stderr strings.Builder
	cmd := exec.CommandContext(ctx, path, args...)
	cmd.Dir, cmd.Env, cmd.WaitDelay = t.dir, r.env, time.Second
	cmd.Stdin, cmd.Stdout, cmd.Stderr = stdin, &t.stdout, &stderr
	if t.pipe {
		cmd.Stdin = bytes.NewReader(t.text)
	}
	t.stdout.Reset()
	t.mock.reset()
	runtime.GC() // now, rather than beside the run

	start := time.Now()
	err = cmd.Run()
	took := time.Since(start)
	if err != nil {
		return 0, fmt.Errorf("%w: %s", err, strings.TrimSpace(stderr.String()))
	}
	return took, t.check(r)
}

func (t *track) check(r *runner) error {
	if t.lines > 0 {
		return t.checkBatch(r)
	}
	want := t.mock.answer
	switch {
	case r.raw:
		want = t.mock.whole
	case t.orders > 0:
		want = oneLine(want)
	case r.alone:
		want = []byte(strconv.Itoa(t.servers))
	}
	matches := bytes.Equal
	if r.chatty {
		matches = bytes.Contains
	}
	if got := t.stdout.Bytes(); !matches(bytes.TrimSpace(got), bytes.TrimSpace(want)) {
		return fmt.Errorf("wrong output: %d bytes %.60q, want %d bytes %.60q", len(got), got, len(want), want)
	}
	if r.alone {
		return nil
	}
	if t.stream && !t.mock.streamed() {
		return errors.New("the answer was not streamed")
	}
	parts := []string{question, string(bytes.TrimSpace(t.text))}
	for _, d := range t.docs {
		parts = append(parts, d.name, d.data)
	}
	return errors.Join(t.mock.received(t.picture, parts...), t.mock.offered(t.servers))
}
