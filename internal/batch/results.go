package batch

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/aldrinleal/garrascript/internal/files"
	"github.com/aldrinleal/garrascript/internal/run"
	"github.com/aldrinleal/garrascript/internal/status"
)

const (
	// version is that of the results file. Every earlier one must stay readable.
	version = 1

	// maxRecord exceeds any record: a row and an answer, with every byte escaped.
	maxRecord = 1 << 30
)

// A record is a line of output. Only a results file has Version and Hash.
type record struct {
	Version int     `json:"version,omitempty"`
	Line    int     `json:"line"`
	Hash    *string `json:"hash,omitempty"` // empty if the row did not render
	Input   string  `json:"input"`
	run.Report
}

// A storedResult is the part of a record that resuming needs.
type storedResult struct {
	Version int     `json:"version"`
	Line    int     `json:"line"`
	Hash    *string `json:"hash"`
	Status  int     `json:"status"`
	Error   string  `json:"error"`
}

func parseStored(data []byte) (*storedResult, error) {
	r := &storedResult{Status: -1}
	err := json.Unmarshal(data, r)
	complete := r.Version == version && r.Line >= 1 && r.Hash != nil && r.Status >= 0
	switch {
	case r.Version > version && r.Line != 0:
		return nil, fmt.Errorf("a result of version %d needs a later grsc", r.Version)
	case err != nil && isUTF16(string(data)):
		return nil, errors.New("the file is UTF-16, not UTF-8")
	case err != nil || !complete:
		return nil, errors.New("not a result that --out wrote")
	}
	return r, nil
}

// isTorn reports whether data, which ends a file without a newline, is what an
// interrupted write leaves. If no record comes before it, the file could be of
// any other kind, so data must then begin exactly as grsc begins a record.
func isTorn(data []byte, isFirst bool) bool {
	prefix := []byte("{")
	if isFirst {
		prefix = fmt.Appendf(nil, `{"version":%d,"line":`, version)
	} else {
		data = bytes.TrimRight(data, "\x00") // a power cut can leave zeros
	}
	beginsRecord := bytes.HasPrefix(data, prefix) || bytes.HasPrefix(prefix, data)
	return beginsRecord && !json.Valid(data)
}

// A resultsFile is the --out file. While the batch runs it is only appended to,
// and a row's later record overrides its failure. At the end it is sorted.
type resultsFile struct {
	name         string // as the user gave it
	file         *files.LockedFile
	lastAnswered int // the highest line that had an answer when the file was opened

	mu           sync.Mutex
	index        map[int]indexEntry // by line of input
	size         int64              // up to the end of the last whole record
	torn         bool               // part of a record follows size
	lacksNewline bool               // the last whole record has no line end
	closed       bool
}

// An indexEntry locates a row's record, less its line end. There is one in
// memory for every row, so all else is read from the file when it is needed.
type indexEntry struct {
	offset   int64
	length   uint32
	answered bool // the record is an answer or a verdict, not a failure
}

// openResults locks and indexes the file, which it creates if there is none.
// The input is the file that the rows come from, or nil.
func openResults(ctx context.Context, name string, input fs.FileInfo) (*resultsFile, error) {
	if info, err := os.Stat(name); err == nil {
		if !info.Mode().IsRegular() || namesDescriptor(name) {
			return nil, status.BadInput.Errorf("%s is not a regular file, which --out needs", name).
				WithHint("without --out, results go to stdout")
		}
		if os.SameFile(info, input) {
			return nil, status.BadInput.Errorf("%s is both the input and the --out file", name).
				WithHint("give --out another file")
		}
	}
	file, err := files.OpenLocked(name, 0o666)
	if errors.Is(err, files.ErrLocked) {
		return nil, status.BadOutput.Errorf("%s is being written by another run", name).
			WithHint("wait for it to end, or give --out another file")
	}
	r := &resultsFile{name: name, file: file}
	if err != nil {
		return nil, r.writeError(err)
	}
	if err := r.load(ctx, file); err != nil {
		r.close()
		return nil, err
	}
	return r, nil
}

// namesDescriptor reports whether name stands for an open descriptor, behind
// which the shell may have put a regular file.
func namesDescriptor(name string) bool {
	name = filepath.Clean(name)
	return strings.HasPrefix(name, "/dev/std") ||
		strings.HasPrefix(name, "/dev/fd/") ||
		strings.HasPrefix(name, "/proc/self/fd/")
}

// load indexes the stored records.
func (r *resultsFile) load(ctx context.Context, file io.Reader) error {
	r.index = map[int]indexEntry{}
	in := bufio.NewScanner(file)
	in.Buffer(make([]byte, 64<<10), maxRecord)
	in.Split(scanLinesWithEnds)
	for number := 1; in.Scan(); number++ {
		if err := context.Cause(ctx); err != nil {
			return err
		}
		line := in.Bytes()
		data := bytes.TrimPrefix(line, []byte(bom))
		offset := r.size + int64(len(line)-len(data))
		hasNewline := bytes.HasSuffix(data, []byte("\n"))
		isBlank := len(bytes.TrimSpace(data)) == 0
		if !isBlank && !hasNewline && isTorn(data, len(r.index) == 0) {
			r.torn = true
			break
		}
		if !isBlank {
			if err := r.indexStored(bytes.TrimRight(data, "\r\n"), offset); err != nil {
				return status.BadInput.Errorf("%s:%d: %w", r.name, number, err).
					WithHint("the file is unchanged; mend it, or give --out a new file")
			}
		}
		r.size += int64(len(line))
		r.lacksNewline = !hasNewline
	}
	if err := in.Err(); err != nil {
		return r.readError(err)
	}
	return nil
}

// scanLinesWithEnds is like bufio.ScanLines, but keeps the line ends, so that
// the lengths of the lines add up to offsets in the file.
func scanLinesWithEnds(data []byte, atEOF bool) (int, []byte, error) {
	n := bytes.IndexByte(data, '\n') + 1
	if n == 0 && atEOF {
		n = len(data)
	}
	if n == 0 {
		return 0, nil, nil
	}
	return n, data[:n], nil
}

// indexStored adds a record of an earlier run to the index. It overrides an
// earlier failure of its row, but never an answer.
func (r *resultsFile) indexStored(data []byte, offset int64) error {
	stored, err := parseStored(data)
	if err != nil {
		return err
	}
	answered := stored.Error == ""
	if r.index[stored.Line].answered {
		if answered {
			return errors.New("a second answer for the same line of input")
		}
		return nil
	}
	if answered {
		r.lastAnswered = max(r.lastAnswered, stored.Line)
	}
	r.index[stored.Line] = indexEntry{offset, uint32(len(data)), answered}
	return nil
}

// hasAnswer reports whether the file has an answer or a verdict for a line.
func (r *resultsFile) hasAnswer(line int) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.index[line].answered
}

// read returns the stored result of a line that has one.
func (r *resultsFile) read(line int) (*storedResult, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	data, err := r.index[line].read(r.file, nil)
	if err != nil {
		return nil, r.readError(err)
	}
	stored, err := parseStored(data)
	if err != nil {
		return nil, r.readError(err)
	}
	return stored, nil
}

// read returns the entry's record. It reuses buf if that is large enough.
func (e indexEntry) read(file io.ReaderAt, buf []byte) ([]byte, error) {
	buf = slices.Grow(buf[:0], int(e.length))[:e.length]
	_, err := file.ReadAt(buf, e.offset)
	return buf, err
}

// add appends a record, which ends with a newline, in one write.
func (r *resultsFile) add(line int, answered bool, data []byte) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.closed {
		return r.writeError(os.ErrClosed)
	}
	if r.torn {
		if err := r.file.Truncate(r.size); err != nil {
			return r.writeError(err)
		}
		r.torn = false
	}
	entry := indexEntry{r.size, uint32(len(data) - len("\n")), answered}
	if r.lacksNewline {
		data = append([]byte("\n"), data...)
		entry.offset++
	}
	if _, err := r.file.WriteAt(data, r.size); err != nil {
		r.torn = true
		return r.writeError(err)
	}
	r.size += int64(len(data))
	r.lacksNewline = false
	r.index[line] = entry
	return nil
}

// sort replaces the file, atomically, by one record a row in input order.
func (r *resultsFile) sort(ctx context.Context) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	err := r.file.Replace(func(w io.Writer) error { return r.writeSorted(ctx, w) })
	if err == nil {
		return nil
	}
	if cause := context.Cause(ctx); cause != nil {
		return cause
	}
	return r.writeError(err)
}

func (r *resultsFile) writeSorted(ctx context.Context, w io.Writer) error {
	var buf []byte
	for _, line := range slices.Sorted(maps.Keys(r.index)) {
		if err := ctx.Err(); err != nil {
			return err
		}
		data, err := r.index[line].read(r.file, buf)
		if err != nil {
			return err
		}
		buf = append(data, '\n')
		if _, err := w.Write(buf); err != nil {
			return err
		}
	}
	return nil
}

// close waits for a write that is under way, and unlocks the file.
func (r *resultsFile) close() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.closed = true
	r.file.Close()
}

func (r *resultsFile) readError(err error) error {
	return status.BadInput.Errorf("%s could not be read: %w", r.name, err)
}

func (r *resultsFile) writeError(err error) error {
	return files.Unwritable(r.name, err)
}
