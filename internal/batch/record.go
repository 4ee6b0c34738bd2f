package batch

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/aldrinleal/garrascript/internal/run"
)

// version is that of the results file. Every earlier one must stay readable.
const version = 1

// A result is a line of output. Only a results file has Version and Hash.
type result struct {
	Version int     `json:"version,omitempty"`
	Line    int     `json:"line"`
	Hash    *string `json:"hash,omitempty"` // empty if the line did not render
	Input   string  `json:"input"`
	run.Report
}

// A record is what resuming needs of a stored result.
type record struct {
	Version int     `json:"version"`
	Line    int     `json:"line"`
	Hash    *string `json:"hash"`
	Status  int     `json:"status"`
	Error   string  `json:"error"`
}

func (r *record) answered() bool { return r.Error == "" }

func parseRecord(data []byte) (*record, error) {
	r := &record{Status: -1}
	err := json.Unmarshal(data, r)
	switch {
	case r.Version > version && r.Line != 0:
		return nil, fmt.Errorf("a result of version %d needs a later grsc", r.Version)
	case err != nil && isUTF16(string(data)):
		return nil, errors.New("the file is UTF-16, not UTF-8")
	case err != nil || r.Version != version || r.Line < 1 || r.Hash == nil || r.Status < 0:
		return nil, errors.New("not a result that --out wrote")
	}
	return r, nil
}

// isTorn reports whether data, which ends a file without a newline, is what an
// interrupted write leaves. With no result before it, only our own opening
// tells it from a file of another kind.
func isTorn(data []byte, first bool) bool {
	opening := []byte("{")
	if first {
		opening = fmt.Appendf(nil, `{"version":%d,"line":`, version)
	} else {
		data = bytes.TrimRight(data, "\x00") // as a power cut leaves them
	}
	return !json.Valid(data) && (bytes.HasPrefix(data, opening) || bytes.HasPrefix(opening, data))
}
