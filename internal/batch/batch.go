// Package batch runs a function for each row of an input, several at a time. It
// prints the results in input order, or keeps them in a file that a later run
// resumes. A [Throttle] lets the rows share a provider's rate limit.
//
// The package knows nothing of scripts: the caller renders and runs each row.
package batch

import (
	"context"
	"errors"
	"io"
	"sync"
	"time"

	"github.com/aldrinleal/garrascript/internal/jsonscan"
	"github.com/aldrinleal/garrascript/internal/run"
	"github.com/aldrinleal/garrascript/internal/status"
	"github.com/aldrinleal/garrascript/openrouter/chat"
)

const (
	// maxInput bounds the bytes of one row, of the rows that run together, and
	// of the rows that wait while stored answers are checked.
	maxInput = 64 << 20

	// itemOverhead is about what a waiting row or result takes in memory beside
	// its text. It counts towards the limits, because short ones are mostly that.
	itemOverhead = 96

	progressInterval = 200 * time.Millisecond
)

// A Config is all that a batch touches.
type Config struct {
	Source Source
	Jobs   int    // how many rows may run at once
	Out    string // the results file, or ""

	// Stdout gets the results unless Out is set. A failed write ends the batch,
	// with the error's status if it has one and with status.BadOutput otherwise.
	Stdout io.Writer

	// Run renders a row and runs it. It is called concurrently, at most once for
	// a row, and never for a row that has a stored answer. A row that has an Err
	// must fail with it.
	Run func(context.Context, Row) Result

	// Hash renders a row that has a stored answer, sends nothing, and returns
	// the hash that Run would give. It may be called twice for a row.
	Hash func(context.Context, Row) (string, error)

	// Redact takes the secrets out of a text. It is applied to all that is
	// stored in Out, and on Stdout to the errors.
	Redact func(string) string

	// Progress, if not nil, gets the progress text several times a second.
	Progress func(text string)
}

// A Result is the outcome of running a row.
type Result struct {
	Report run.Report
	Err    error // the failure that Report describes; nil for an answer or a verdict

	// Hash identifies the rendered request. It is called only with Config.Out.
	// If the row did not render, Hash is nil or returns "".
	Hash func() string
}

type batch struct {
	Config
	gate    *gate
	tally   *tally
	printer *printer     // nil with Out
	results *resultsFile // nil without Out
	cancel  context.CancelCauseFunc
}

// Run runs the batch. It returns 1 if any row's code was not 0, or an error
// with the status of the first failure in input order. Once ctx is cancelled it
// returns the cause, and does not wait for a blocked read of the source or a
// blocked write to Stdout.
func Run(ctx context.Context, c Config) (int, error) {
	ctx, cancel := context.WithCancelCause(ctx)
	b := &batch{Config: c, gate: newGate(c.Jobs), tally: new(tally), cancel: cancel}
	defer b.abort(nil)
	if c.Out == "" {
		b.printer = newPrinter(ctx, c.Stdout)
	} else {
		results, err := openResults(ctx, c.Out, c.Source.File)
		if err != nil {
			return 0, err
		}
		defer results.close()
		b.results = results
	}

	go func() {
		defer b.gate.close()
		if err := b.startRows(ctx); err != nil {
			b.tally.setFatal(err)
		}
	}()
	if err := b.wait(ctx); err != nil {
		return 0, err
	}
	if b.results != nil && !b.tally.hasFatal() {
		if err := b.results.sort(ctx); err != nil {
			return 0, err
		}
	}
	return b.tally.outcome()
}

// abort ends the batch, and interrupts the rows that are running.
func (b *batch) abort(cause error) {
	b.cancel(cause)
	b.gate.close()
}

// wait shows the progress until the last row has finished.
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

// startRows starts each row that has no answer yet, until the gate closes.
func (b *batch) startRows(ctx context.Context) error {
	if err := b.preview(ctx); err != nil {
		return err
	}
	turn := 0
	for row, err := range b.unanswered(ctx) {
		if err != nil {
			return err
		}
		admitted := b.gate.enter(len(row.Text))
		if !admitted {
			return nil
		}
		b.tally.startClock()
		go b.runRow(ctx, turn, row)
		turn++
	}
	return nil
}

// runRow runs a row, and prints or stores its result. The turn is the number of
// rows that started before it.
func (b *batch) runRow(ctx context.Context, turn int, row Row) {
	defer b.gate.leave(len(row.Text))
	result := b.Run(ctx, row)
	if result.Err != nil && ctx.Err() != nil {
		return // the row was interrupted, and did not fail
	}
	if stopsBatch(result.Err) {
		b.gate.close()
	}
	b.tally.count(row.Line, result)

	data, err := b.encode(row, result)
	if err != nil {
		b.abort(status.BadOutput.Errorf("the result of line %d could not be written: %w", row.Line, err))
		return
	}
	if b.results == nil {
		if err := b.printer.print(turn, data); err != nil {
			b.abort(err)
		}
		return
	}
	if err := b.results.add(row.Line, result.Err == nil, data); err != nil {
		// The other running rows are paid for and their writes may still
		// succeed, so they are not interrupted.
		b.tally.setFatal(err)
		b.gate.close()
	}
}

// encode returns a result as the line that is printed or stored.
func (b *batch) encode(row Row, result Result) ([]byte, error) {
	rec := record{Line: row.Line, Input: row.Text, Report: result.Report}
	if rec.Error != "" {
		rec.Error = b.Redact(rec.Error)
	}
	if b.results != nil {
		hash := ""
		if result.Hash != nil {
			hash = result.Hash()
		}
		rec.Version, rec.Hash = version, &hash
		rec.Input, rec.Report = b.Redact(rec.Input), rec.Report.Redacted(b.Redact)
	}
	return jsonscan.Line(rec)
}

// stopsBatch reports whether every later row would fail as this one did.
func stopsBatch(err error) bool {
	if errors.Is(err, run.ErrBudget) {
		return true
	}
	var refusal *chat.Error
	if !errors.As(err, &refusal) {
		return false
	}
	return refusal.Kind == chat.BadKey || refusal.Kind == chat.NoCredit
}

// A gate admits rows while there is room for them, in number and in bytes.
type gate struct {
	jobs    int
	drained chan struct{} // closed once the gate is closed and the last row has left

	mu          sync.Mutex
	changed     sync.Cond
	rows, bytes int // of the rows that are running
	closed      bool
}

func newGate(jobs int) *gate {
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

func (g *gate) hasRoom(size int) bool {
	fits := g.rows < g.jobs && g.bytes+size <= maxInput
	return fits || g.rows == 0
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
