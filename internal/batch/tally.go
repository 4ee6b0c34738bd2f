package batch

import (
	"cmp"
	"fmt"
	"math"
	"sync"
	"time"

	"github.com/aldrinleal/garrascript/internal/status"
)

// A tally counts what a batch has done, for its progress text and its status.
type tally struct {
	mu    sync.Mutex
	start time.Time // when the first row began to run
	total int       // rows in the input, or 0 if unknown
	toRun int       // those of total that have no stored answer

	ran     int // rows that ran to an end, the failed ones included
	kept    int // rows whose stored answer was kept
	failed  int
	cost    float64
	hasCost bool // some row reported a cost
	nonzero bool // some row's verdict was not 0

	first failure // the first failure in input order
	stop  failure // the failure that stopped the batch, if one did
	fatal error   // a failure of the input or the results file, not of a row
}

type failure struct {
	line int
	err  error
}

// keepEarlier makes f the given failure, unless it holds one of an earlier line.
func (f *failure) keepEarlier(line int, err error) {
	if f.err == nil || line < f.line {
		*f = failure{line, err}
	}
}

func (t *tally) expect(total, toRun int) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.total, t.toRun = total, toRun
}

// startClock notes the time, on its first call.
func (t *tally) startClock() {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.start.IsZero() {
		t.start = time.Now()
	}
}

// keep counts a row that an earlier run ended with code.
func (t *tally) keep(code int) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.kept++
	t.nonzero = t.nonzero || code != 0
}

// count counts a row that ran.
func (t *tally) count(line int, result Result) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.ran++
	if usage := result.Report.Usage; usage != nil && usage.Cost != nil {
		t.cost += *usage.Cost
		t.hasCost = true
	}
	if result.Err == nil {
		t.nonzero = t.nonzero || result.Report.Status != 0
		return
	}
	t.failed++
	t.first.keepEarlier(line, result.Err)
	if stopsBatch(result.Err) {
		t.stop.keepEarlier(line, result.Err)
	}
}

// setFatal makes err the batch's outcome, unless an earlier call has set one.
func (t *tally) setFatal(err error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.fatal = cmp.Or(t.fatal, err)
}

func (t *tally) hasFatal() bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.fatal != nil
}

// outcome returns the batch's status.
func (t *tally) outcome() (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	switch {
	case t.fatal != nil:
		return 0, t.fatal
	case t.failed > 0:
		return 0, t.summary()
	case t.nonzero:
		return 1, nil
	}
	return 0, nil
}

// summary describes the failed rows, with the status of the first.
func (t *tally) summary() error {
	first, stop := t.first, t.stop
	done := t.ran + t.kept
	e := status.Of(first.err)
	switch {
	case stop.line == first.line:
		e.Err = fmt.Errorf("the batch stopped at line %d: %w", stop.line, stop.err)
	case stop.err != nil:
		e.Err = fmt.Errorf("the batch stopped at line %d: %v; the first failure is line %d: %w",
			stop.line, stop.err, first.line, first.err)
		e.Hint = status.Of(stop.err).Hint
	case done == 1:
		e.Err = fmt.Errorf("line %d failed: %w", first.line, first.err)
	default:
		e.Err = fmt.Errorf("%d of %d lines failed; the first is line %d: %w", t.failed, done, first.line, first.err)
	}
	return e
}

// progress returns a text such as "170/2000 lines, 8.5/s, 3 failed, $0.0412, 3m35s left".
func (t *tally) progress() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	text := fmt.Sprint(t.ran + t.kept)
	if t.total > 0 {
		text += fmt.Sprintf("/%d", t.total)
	}
	text += " lines"

	var rate float64 // rows a second
	if elapsed := time.Since(t.start).Seconds(); t.ran > 0 && elapsed > 0 {
		rate = float64(t.ran) / elapsed
	}
	if rate >= 1 {
		text += fmt.Sprintf(", %.1f/s", rate)
	} else if rate > 0 {
		text += fmt.Sprintf(", %.1f/min", rate*60)
	}

	text += fmt.Sprintf(", %d failed", t.failed)
	if t.hasCost {
		text += fmt.Sprintf(", $%.4f", t.cost)
	}
	if rate > 0 && t.toRun > t.ran {
		const maxSeconds = 1e9 // keeps a Duration from overflowing
		seconds := min(math.Round(float64(t.toRun-t.ran)/rate), maxSeconds)
		text += fmt.Sprintf(", %v left", time.Duration(seconds)*time.Second)
	}
	return text
}
