package batch

import (
	"cmp"
	"context"
	"encoding/json"
	"iter"

	"github.com/aldrinleal/garrascript/internal/run"
	"github.com/aldrinleal/garrascript/internal/status"
)

// rows yields the source's rows. If the results file has answers, it yields none
// before it has seen a row that one of them is for. A file with no such answer
// is another batch's, and all its rows would be paid for by mistake.
func (b *batch) rows(ctx context.Context) iter.Seq2[Row, error] {
	if b.results == nil || b.results.stored == 0 {
		return b.Source.Rows
	}
	return func(yield func(Row, error) bool) {
		if b.Source.Preview == nil {
			b.holdUntilMatch(ctx, yield)
			return
		}
		for row, err := range b.Source.Preview {
			if err := cmp.Or(err, context.Cause(ctx)); err != nil {
				yield(Row{}, err)
				return
			}
			if b.hasAnswer(ctx, row) {
				b.Source.Rows(yield)
				return
			}
		}
		yield(Row{}, b.mismatch("any row"))
	}
}

// holdUntilMatch is [batch.rows] for a source that can be read only once.
func (b *batch) holdUntilMatch(ctx context.Context, yield func(Row, error) bool) {
	var held []Row
	heldBytes, matched := 0, false
	for row, err := range b.Source.Rows {
		if err := cmp.Or(err, context.Cause(ctx)); err != nil {
			yield(Row{}, err)
			return
		}
		held, heldBytes = append(held, row), heldBytes+len(row.Text)+itemOverhead
		matched = matched || b.hasAnswer(ctx, row)
		if !matched && heldBytes > maxInput {
			yield(Row{}, b.mismatch("the first 64 MiB of rows").WithHint("redirect stdin from a file, which has no such limit, or give --out a new file"))
			return
		}
		for ; matched && len(held) > 0; held = held[1:] {
			next := held[0]
			held[0] = Row{} // so that its text is freed once it has run
			if !yield(next, nil) {
				return
			}
		}
	}
	if !matched {
		yield(Row{}, b.mismatch("any row"))
	}
}

func (b *batch) mismatch(rows string) *status.Error {
	return status.BadInput.Errorf("%s has no answer for %s, so it comes from another script, model or input", b.Out, rows).
		WithHint("repeat the command that wrote it, or give --out a new file")
}

// hashOf returns the hash of a row's request, or "" if it has none. Such a row
// takes no answer, and fails when it runs.
func (b *batch) hashOf(ctx context.Context, row Row) string {
	if row.Blank || row.Err != nil {
		return ""
	}
	hash, err := b.Hash(ctx, row)
	if err != nil {
		return ""
	}
	return hash
}

func (b *batch) hasAnswer(ctx context.Context, row Row) bool {
	hash := b.hashOf(ctx, row)
	return hash != "" && b.results.has(hash)
}

// storedAnswer takes an answer of an earlier run for the row. It returns nil if
// the row has to run. Unless the report is to be printed, it has only the status.
func (b *batch) storedAnswer(ctx context.Context, row Row) (*run.Report, error) {
	if b.results == nil || !b.results.hasFree() {
		return nil, nil
	}
	hash := b.hashOf(ctx, row)
	if hash == "" {
		return nil, nil
	}
	data, err := b.results.take(row.Line, hash, b.Redact(row.Text))
	if data == nil {
		return nil, err
	}
	if b.Format == nil {
		stored, err := parseStored(data)
		return &run.Report{Status: stored.status}, err
	}
	var report run.Report
	if err := json.Unmarshal(data, &report); err != nil {
		return nil, status.BadInput.Errorf("%s: the answer for line %d is damaged: %w", b.Out, row.Line, err)
	}
	return &report, nil
}

// failedBefore reports whether an earlier run failed on the row.
func (b *batch) failedBefore(row Row) bool {
	return b.results != nil && b.results.failedInputs[digestOf(b.Redact(row.Text))]
}
