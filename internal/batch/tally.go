package batch

import (
	"cmp"
	"fmt"
	"sync"
	"time"

	"github.com/aldrinleal/garrascript/internal/status"
)

// A tally counts what a batch has done, for its progress text and its status.
type tally struct {
	mu                   sync.Mutex
	start                time.Time // of the first line that ran
	total, todo          int       // 0 if unknown; todo leaves out stored answers
	ran, skipped, failed int
	cost                 float64
	priced               bool // some cost was reported
	nonzero              bool // some verdict was not 0

	first, stop failure // the first in input order, and the one that stopped the batch
	broken      error   // a fault of the input or the results file, not of a line
}

type failure struct {
	line int
	err  error
}

func (t *tally) expect(total, todo int) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.total, t.todo = total, todo
}

// begin starts the clock, unless it runs.
func (t *tally) begin() {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.start.IsZero() {
		t.start = time.Now()
	}
}

// skip counts a line that an earlier run ended with code.
func (t *tally) skip(code int) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.skipped++
	t.nonzero = t.nonzero || code != 0
}

func (t *tally) count(res *result, err error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.ran++
	if res.Usage != nil && res.Usage.Cost != nil {
		t.cost, t.priced = t.cost+*res.Usage.Cost, true
	}
	if err == nil {
		t.nonzero = t.nonzero || res.Status != 0
		return
	}
	t.failed++
	t.first.keepEarlier(res.Line, err)
	if stopsBatch(err) {
		t.stop.keepEarlier(res.Line, err)
	}
}

func (f *failure) keepEarlier(line int, err error) {
	if f.err == nil || line < f.line {
		*f = failure{line, err}
	}
}

func (t *tally) fault(err error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.broken = cmp.Or(t.broken, err)
}

// sound reports whether there was no fault.
func (t *tally) sound() bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.broken == nil
}

// outcome returns the batch's status.
func (t *tally) outcome() (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	switch {
	case t.broken != nil:
		return 0, t.broken
	case t.failed > 0:
		return 0, t.summary()
	case t.nonzero:
		return 1, nil
	}
	return 0, nil
}

func (t *tally) summary() error {
	e := status.Of(t.first.err)
	done := t.ran + t.skipped
	switch {
	case t.stop.line == t.first.line:
		e.Err = fmt.Errorf("the batch stopped at line %d: %w", t.stop.line, t.stop.err)
	case t.stop.err != nil:
		e.Err = fmt.Errorf("the batch stopped at line %d: %v; the first failure is line %d: %w", t.stop.line, t.stop.err, t.first.line, t.first.err)
		e.Hint = status.Of(t.stop.err).Hint
	case done == 1:
		e.Err = fmt.Errorf("line %d failed: %w", t.first.line, t.first.err)
	default:
		e.Err = fmt.Errorf("%d of %d lines failed; the first is line %d: %w", t.failed, done, t.first.line, t.first.err)
	}
	return e
}

// progress returns a text such as "170/2000 lines, 8.5/s, 3 failed, $0.0412, 3m35s left".
func (t *tally) progress() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	text := fmt.Sprint(t.ran + t.skipped)
	if t.total > 0 {
		text += fmt.Sprintf("/%d", t.total)
	}
	text += " lines"
	var rate float64
	if elapsed := time.Since(t.start).Seconds(); t.ran > 0 && elapsed > 0 {
		rate = float64(t.ran) / elapsed
	}
	if rate >= 1 {
		text += fmt.Sprintf(", %.1f/s", rate)
	} else if rate > 0 {
		text += fmt.Sprintf(", %.1f/min", rate*60)
	}
	text += fmt.Sprintf(", %d failed", t.failed)
	if t.priced {
		text += fmt.Sprintf(", $%.4f", t.cost)
	}
	if rate > 0 && t.todo > t.ran {
		const longest = 1e9 // seconds; keeps a Duration from overflowing
		text += fmt.Sprintf(", %v left", time.Duration(min(float64(t.todo-t.ran)/rate+0.5, longest))*time.Second)
	}
	return text
}
