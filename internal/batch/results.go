package batch

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"

	"github.com/aldrinleal/garrascript/internal/status"
)

// maxRecord exceeds any result: a line and an answer, with every byte escaped.
const maxRecord = 1 << 30

var errLocked = errors.New("locked")

// results is the --out file: a log while the batch runs, in which a line's
// later result replaces its failure, and sorted when the batch ends.
type results struct {
	name string // as the user gave it
	file *lockedFile
	last int // the highest line that had an answer when the file was opened

	mu      sync.Mutex
	closed  bool
	places  index
	size    int64 // of the sound part
	torn    bool  // something follows the sound part
	unended bool  // the sound part lacks its last newline
	buf     []byte
}

// openResults locks and reads the file, which it creates if there is none.
func openResults(ctx context.Context, name string, input io.Reader) (*results, error) {
	if info, err := os.Stat(name); err == nil {
		if !info.Mode().IsRegular() || namesStream(name) {
			return nil, status.BadInput.Errorf("%s is not a regular file, which --out needs", name).WithHint("without --out, results go to stdout")
		}
		if os.SameFile(info, statFile(input)) {
			return nil, status.BadInput.Errorf("%s is both the input and the --out file", name).WithHint("give --out another file")
		}
	}
	r := &results{name: name}
	var err error
	if r.file, err = openLocked(name); errors.Is(err, errLocked) {
		return nil, status.BadOutput.Errorf("%s is being written by another run", name).WithHint("wait for it to end, or give --out another file")
	} else if err != nil {
		return nil, r.unwritable(err)
	}
	if err := r.load(ctx, r.file); err != nil {
		r.close()
		return nil, err
	}
	os.Remove(r.draftName()) // left by a run that was killed while it sorted
	return r, nil
}

// namesStream reports whether name stands for an open descriptor, behind which
// the shell may have put a regular file.
func namesStream(name string) bool {
	name = filepath.Clean(name)
	return strings.HasPrefix(name, "/dev/std") || strings.HasPrefix(name, "/dev/fd/") || strings.HasPrefix(name, "/proc/self/fd/")
}

// load indexes the stored results.
func (r *results) load(ctx context.Context, file io.Reader) error {
	in := bufio.NewScanner(file)
	in.Buffer(make([]byte, bufferSize), maxRecord)
	in.Split(scanWholeLines)
	first := true
	for number := 1; in.Scan(); number++ {
		if err := context.Cause(ctx); err != nil {
			return err
		}
		whole := in.Bytes()
		data := bytes.TrimPrefix(whole, []byte(bom))
		ended := bytes.HasSuffix(data, []byte("\n"))
		if len(bytes.TrimSpace(data)) > 0 {
			if r.torn = !ended && isTorn(data, first); r.torn {
				break
			}
			if err := r.note(data, r.size+int64(len(whole)-len(data))); err != nil {
				return status.BadInput.Errorf("%s:%d: %w", r.name, number, err).WithHint("the file is unchanged; mend it, or give --out a new file")
			}
			first = false
		}
		r.size += int64(len(whole))
		r.unended = !ended
	}
	return r.unreadable(in.Err())
}

// scanWholeLines splits lines and keeps their ends.
func scanWholeLines(data []byte, atEOF bool) (int, []byte, error) {
	n := bytes.IndexByte(data, '\n') + 1
	if n == 0 && atEOF {
		n = len(data)
	}
	if n == 0 {
		return 0, nil, nil
	}
	return n, data[:n], nil
}

// note indexes a stored result. An answer is never replaced.
func (r *results) note(data []byte, offset int64) error {
	rec, err := parseRecord(data)
	if err != nil {
		return err
	}
	earlier, err := r.places.get(rec.Line)
	switch {
	case err != nil:
		return err
	case earlier.answered() && rec.answered():
		return errors.New("a second answer for the same line of input")
	case earlier.answered():
		return nil
	case rec.answered():
		r.last = max(r.last, rec.Line)
	}
	return r.places.set(rec.Line, placeAt(offset, rec.answered()))
}

// lastAnswered returns the highest line that an earlier run answered, or 0.
// The receiver may be nil.
func (r *results) lastAnswered() int {
	if r == nil {
		return 0
	}
	return r.last
}

// answer returns the stored answer or verdict of a line, or nil.
func (r *results) answer(number int) (*record, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	at, err := r.places.get(number)
	if err != nil || !at.answered() {
		return nil, r.unreadable(err)
	}
	if r.buf, err = at.read(r.file, r.buf); err != nil {
		return nil, r.unreadable(err)
	}
	rec, err := parseRecord(r.buf)
	return rec, r.unreadable(err)
}

// add appends a result with one write.
func (r *results) add(number int, answered bool, data []byte) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.closed {
		return r.unwritable(os.ErrClosed)
	}
	if r.torn {
		if err := r.file.Truncate(r.size); err != nil {
			return r.unwritable(err)
		}
	}
	start := r.size
	if r.unended {
		data, start = append([]byte("\n"), data...), start+1
	}
	_, err := r.file.WriteAt(data, r.size)
	if r.torn = err != nil; r.torn {
		return r.unwritable(err)
	}
	r.size, r.unended = r.size+int64(len(data)), false
	return r.unwritable(r.places.set(number, placeAt(start, answered)))
}

// finish replaces the file, atomically, by one result a line in input order.
func (r *results) finish(ctx context.Context) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	draft, err := os.OpenFile(r.draftName(), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return r.unwritable(err)
	}
	if err = cmp.Or(r.writeSorted(ctx, draft), draft.Close()); err == nil {
		if runtime.GOOS == "windows" {
			r.file.File.Close() // an open file cannot be replaced, and the lock is another
		}
		err = os.Rename(draft.Name(), r.file.path)
	}
	if err != nil {
		os.Remove(draft.Name())
		return cmp.Or(context.Cause(ctx), r.unwritable(err))
	}
	return nil
}

func (r *results) writeSorted(ctx context.Context, draft *os.File) error {
	info, err := r.file.Stat()
	if err != nil {
		return err
	}
	keepOwner(draft, info)
	draft.Chmod(info.Mode().Perm()) // fails where files have no modes
	out := bufio.NewWriterSize(draft, bufferSize)
	err = r.places.each(func(at place) (err error) {
		if r.buf, err = at.read(r.file, r.buf); err == nil {
			_, err = out.Write(append(r.buf, '\n'))
		}
		return cmp.Or(err, ctx.Err())
	})
	if err != nil {
		return err
	}
	return cmp.Or(out.Flush(), draft.Sync())
}

// draftName is always the same, so that kills leave at most one draft. The
// lock keeps other runs from it.
func (r *results) draftName() string {
	dir, base := filepath.Split(r.file.path)
	return dir + "." + base + ".grsc-tmp"
}

// close lets a write under way end, and unlocks the file.
func (r *results) close() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.closed = true
	r.places.close()
	r.file.Close()
}

func (r *results) unreadable(err error) error {
	if err == nil {
		return nil
	}
	return status.BadInput.Errorf("%s could not be read: %w", r.name, err)
}

func (r *results) unwritable(err error) error {
	if err == nil {
		return nil
	}
	return status.BadOutput.Errorf("%s could not be written: %w", r.name, err)
}
