// Package batch runs a task for each line of an input, several at a time, and
// prints the results in input order or keeps them in a file that a later run
// resumes. It knows nothing of scripts, providers or rate limits.
package batch

import (
	"context"
	"errors"
	"io"
	"time"

	"github.com/aldrinleal/garrascript/internal/jsonscan"
	"github.com/aldrinleal/garrascript/internal/run"
	"github.com/aldrinleal/garrascript/internal/status"
	"github.com/aldrinleal/garrascript/openrouter/chat"
)

// A Config is all that a batch touches.
type Config struct {
	Input  io.Reader // read as it comes; a regular *os.File has a known total
	Jobs   int       // how many lines may run at once
	Stdout io.Writer // gets the results, unless Out is set
	Out    string    // the results file, or ""

	// Prepare renders a line, which is valid UTF-8 and not blank. It is called
	// concurrently, perhaps more than once a line, and must send nothing. An
	// error is that line's failure.
	Prepare func(line string) (Task, error)

	Redact   func(string) string // applied to each result's error
	Progress func(line string)   // if not nil, gets the progress text several times a second
}

// A Task is a line that is ready to run.
type Task struct {
	// Hash identifies the rendered request. It is called only with Out.
	Hash func() string

	// Run always fills in its report. An answer or a verdict has no error.
	Run func(ctx context.Context) (run.Report, error)
}

const progressInterval = 200 * time.Millisecond

type batch struct {
	Config
	gate    *gate
	tally   *tally
	printer *printer // nil with Out
	results *results // nil without Out
	cancel  context.CancelCauseFunc
}

// Run runs the batch. It returns 1 if any line's code was not 0, or an error
// with the status of the first failure in input order. Once ctx is cancelled it
// returns the cause, and leaves behind any blocked call to Input or Stdout.
func Run(ctx context.Context, c Config) (int, error) {
	ctx, cancel := context.WithCancelCause(ctx)
	b := &batch{Config: c, gate: newGate(c.Jobs), tally: new(tally), cancel: cancel}
	defer b.abort(nil)
	if c.Out == "" {
		b.printer = newPrinter(ctx, c.Stdout)
	} else {
		var err error
		if b.results, err = openResults(ctx, c.Out, c.Input); err != nil {
			return 0, err
		}
		defer b.results.close()
	}

	go func() {
		defer b.gate.close()
		if err := b.feed(ctx); err != nil {
			b.tally.fault(err)
		}
	}()
	if err := b.wait(ctx); err != nil {
		return 0, err
	}
	if b.results != nil && b.tally.sound() {
		if err := b.results.finish(ctx); err != nil {
			return 0, err
		}
	}
	return b.tally.outcome()
}

// abort ends the batch, the lines in flight included.
func (b *batch) abort(cause error) {
	b.cancel(cause)
	b.gate.close()
}

// wait shows the progress until the last line has finished.
func (b *batch) wait(ctx context.Context) error {
	var tick <-chan time.Time
	if b.Progress != nil {
		tick = time.Tick(progressInterval)
	}
	for {
		select {
		case <-tick:
			b.Progress(b.tally.progress())
		case <-b.gate.drained:
			return context.Cause(ctx)
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

// feed starts each line that has no answer yet, until the gate closes.
func (b *batch) feed(ctx context.Context) error {
	input, release, err := b.survey(ctx)
	defer release()
	if err != nil {
		return err
	}
	turn := 0
	for l, err := range b.checked(ctx, input) {
		switch {
		case err != nil:
			return err
		case l.stored != nil:
			b.tally.skip(l.stored.Status)
		case !b.gate.enter(len(l.text)):
			return nil
		default:
			b.tally.begin()
			go b.work(ctx, turn, l)
			turn++
		}
	}
	return nil
}

// work runs a line and delivers its result. Turns count the lines that start.
func (b *batch) work(ctx context.Context, turn int, l line) {
	defer b.gate.leave(len(l.text))
	res, err := b.attempt(ctx, l)
	if err != nil && ctx.Err() != nil {
		return // the line was interrupted, and did not fail
	}
	if stopsBatch(err) {
		b.gate.close()
	}
	b.tally.count(res, err)

	data, err := jsonscan.Line(res)
	switch {
	case err != nil:
		b.abort(status.BadOutput.Errorf("the result of line %d could not be written: %w", l.number, err))
	case b.results == nil:
		if err := b.printer.put(turn, data); err != nil {
			b.abort(err)
		}
	default:
		// The other lines in flight are paid for, and may yet find room.
		if err := b.results.add(l.number, res.Error == "", data); err != nil {
			b.tally.fault(err)
			b.gate.close()
		}
	}
}

// attempt returns a line's result, and the failure that it tells of.
func (b *batch) attempt(ctx context.Context, l line) (*result, error) {
	res := &result{Line: l.number, Input: l.text}
	if b.results != nil {
		res.Version, res.Hash = version, new(string)
	}
	task, hash, err := b.prepare(l)
	if err != nil {
		res.Report = new(run.Account).Report(0, err)
	} else {
		if res.Hash != nil {
			*res.Hash = hash
		}
		res.Report, err = task.Run(ctx)
	}
	if err != nil {
		res.Error = b.Redact(res.Error)
	}
	return res, err
}

// prepare renders a line, and hashes it if results are kept.
func (b *batch) prepare(l line) (task Task, hash string, err error) {
	if l.flaw != nil {
		return Task{}, "", l.flaw
	}
	if task, err = b.Prepare(l.text); err == nil && b.results != nil {
		hash = task.Hash()
	}
	return task, hash, err
}

// stopsBatch reports whether every later line would fail as this one did.
func stopsBatch(err error) bool {
	var refusal *chat.Error
	if errors.As(err, &refusal) && (refusal.Kind == chat.BadKey || refusal.Kind == chat.NoCredit) {
		return true
	}
	return errors.Is(err, run.ErrBudget)
}
