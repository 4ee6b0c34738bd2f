package batch

import (
	"context"
	"fmt"
	"iter"
	"strings"

	"github.com/aldrinleal/garrascript/internal/status"
)

// A matchedRow is a row with its answer or verdict from an earlier run.
type matchedRow struct {
	Row
	stored *storedResult // nil if the row has to run
}

// lastAnswered returns the highest line that an earlier run answered, or 0.
func (b *batch) lastAnswered() int {
	if b.results == nil {
		return 0
	}
	return b.results.lastAnswered
}

// preview goes through a source that can be read twice. It checks the stored
// answers before anything is paid for, and counts the rows for the progress text.
func (b *batch) preview(ctx context.Context) error {
	needed := b.lastAnswered() > 0 || b.Progress != nil
	if !needed || b.Source.Preview == nil {
		return nil
	}
	total, toRun := 0, 0
	for row, err := range b.match(ctx, b.Source.Preview) {
		if err != nil {
			return err
		}
		total++
		if row.stored == nil {
			toRun++
		}
	}
	b.tally.expect(total, toRun)
	return nil
}

// unanswered yields the rows that have to run, and counts the others as kept.
//
// Where there was no preview, it holds rows back until the last stored answer
// has been checked. If they outgrow maxInput first, it lets them go, and the
// remaining answers are checked as their rows come.
func (b *batch) unanswered(ctx context.Context) iter.Seq2[Row, error] {
	return func(yield func(Row, error) bool) {
		holding := b.Source.Preview == nil
		var waiting []Row
		waitingBytes := 0
		for row, err := range b.match(ctx, b.Source.Rows) {
			if err != nil {
				yield(Row{}, err)
				return
			}
			if row.stored != nil {
				b.tally.keep(row.stored.Status)
			} else {
				waiting = append(waiting, row.Row)
				waitingBytes += len(row.Text) + itemOverhead
			}
			if row.Line >= b.lastAnswered() || waitingBytes > maxInput {
				holding = false
			}
			if holding {
				continue
			}
			for i, next := range waiting {
				waiting[i] = Row{} // so that its text is freed once it has run
				if !yield(next, nil) {
					return
				}
			}
			waiting, waitingBytes = nil, 0
		}
	}
}

// match yields the rows with their stored answers. It ends with an error at the
// first answer that does not belong to this input and script.
func (b *batch) match(ctx context.Context, rows iter.Seq2[Row, error]) iter.Seq2[matchedRow, error] {
	return func(yield func(matchedRow, error) bool) {
		previous := 0
		for row, err := range rows {
			var stored *storedResult
			if err == nil {
				stored, err = b.storedAnswer(ctx, row, previous)
			}
			if err != nil {
				yield(matchedRow{}, err)
				return
			}
			if !yield(matchedRow{row, stored}, nil) {
				return
			}
			previous = row.Line
		}
		if last := b.lastAnswered(); previous < last {
			yield(matchedRow{}, b.mismatch(last, "which the input no longer has"))
		}
	}
}

// storedAnswer returns the row's answer from an earlier run, or nil. It fails
// if that is the answer to another request, or if an answer is stored for one
// of the blank lines between the row and the previous one.
func (b *batch) storedAnswer(ctx context.Context, row Row, previous int) (*storedResult, error) {
	if err := context.Cause(ctx); err != nil {
		return nil, err
	}
	if previous >= b.lastAnswered() {
		return nil, nil
	}
	for line := previous + 1; line < row.Line; line++ {
		if b.results.hasAnswer(line) {
			return nil, b.mismatch(line, "which is now blank")
		}
	}
	if !b.results.hasAnswer(row.Line) {
		return nil, nil
	}
	stored, err := b.results.read(row.Line)
	if err != nil {
		return nil, err
	}
	hash, err := "", row.Err
	if err == nil {
		hash, err = b.Hash(ctx, row)
	}
	if err != nil {
		return nil, b.mismatch(row.Line, fmt.Sprintf("which now fails: %v", err))
	}
	if !hashMatches(*stored.Hash, hash) {
		return nil, b.mismatch(row.Line, "but from another script, model or input")
	}
	return stored, nil
}

// hashMatches compares a stored hash with a row's present one. A hash is a
// digest of the request, a dot, and a digest of the provider and the used
// scripts. Files in which it has only the first part must still resume.
func hashMatches(stored, present string) bool {
	if strings.Contains(stored, ".") {
		return stored == present
	}
	request, _, _ := strings.Cut(present, ".")
	return stored == request
}

func (b *batch) mismatch(line int, reason string) error {
	return status.BadInput.Errorf("%s has a result for line %d, %s", b.Out, line, reason).
		WithHint("repeat the command that wrote it, or give --out a new file")
}
