package batch

import (
	"context"
	"fmt"
	"io"
	"iter"
	"math"
	"os"

	"github.com/aldrinleal/garrascript/internal/status"
)

// survey reads ahead, to count the lines of a file and to check the stored
// answers before anything is paid for. It returns the input from its start.
// Even after an error, release must be called.
func (b *batch) survey(ctx context.Context) (input io.Reader, release func(), err error) {
	copied := new(scratch)
	last := b.results.lastAnswered()
	if ahead := secondReader(b.Input); ahead != nil && (last > 0 || b.Progress != nil) {
		total, todo, err := b.scan(ctx, ahead, math.MaxInt)
		b.tally.expect(total, todo)
		return b.Input, copied.close, err
	}
	if last == 0 || copied.open() != nil {
		return b.Input, copied.close, nil // feed checks each line as it comes
	}
	_, _, err = b.scan(ctx, io.TeeReader(b.Input, copied), last)
	return io.MultiReader(io.NewSectionReader(copied.file, 0, copied.size), b.Input), copied.close, err
}

// secondReader reads what is left of r without moving it. It is nil unless r
// is a regular file.
func secondReader(r io.Reader) io.Reader {
	if info := statFile(r); info == nil || !info.Mode().IsRegular() {
		return nil
	}
	file := r.(*os.File)
	start, err := file.Seek(0, io.SeekCurrent)
	if err != nil {
		return nil
	}
	return io.NewSectionReader(file, start, math.MaxInt64-start)
}

// statFile returns nil unless r is a file.
func statFile(r io.Reader) os.FileInfo {
	if file, ok := r.(*os.File); ok {
		if info, err := file.Stat(); err == nil {
			return info
		}
	}
	return nil
}

// scan checks the lines up to last, and counts them and those left to run.
func (b *batch) scan(ctx context.Context, r io.Reader, last int) (total, todo int, err error) {
	for l, err := range b.checked(ctx, r) {
		if err != nil {
			return 0, 0, err
		}
		if total++; l.stored == nil {
			todo++
		}
		if l.number >= last {
			break
		}
	}
	return total, todo, nil
}

// checked yields the lines of r with their stored answers. It ends with an
// error at the first answer that does not belong to this input and script.
func (b *batch) checked(ctx context.Context, r io.Reader) iter.Seq2[line, error] {
	return func(yield func(line, error) bool) {
		last, previous := b.results.lastAnswered(), 0
		for l, err := range lines(r) {
			if err == nil {
				err = context.Cause(ctx)
			}
			for n := previous + 1; err == nil && n <= min(l.number, last); n++ {
				if l.stored, err = b.results.answer(n); l.stored != nil {
					err = b.match(l)
				}
			}
			if !yield(l, err) || err != nil {
				return
			}
			previous = l.number
		}
		if previous < last {
			yield(line{}, b.mismatch(last, "which the input no longer has"))
		}
	}
}

// match fails unless l.stored is the answer to l.
func (b *batch) match(l line) error {
	if l.stored.Line != l.number {
		return b.mismatch(l.stored.Line, "which is now blank")
	}
	_, hash, err := b.prepare(l)
	if err != nil {
		return b.mismatch(l.number, fmt.Sprintf("which now fails: %v", err))
	}
	if hash != *l.stored.Hash {
		return b.mismatch(l.number, "but from another script, model or input")
	}
	return nil
}

func (b *batch) mismatch(number int, reason string) error {
	return status.BadInput.Errorf("%s has a result for line %d, %s", b.Out, number, reason).
		WithHint("repeat the command that wrote it, or give --out a new file")
}
