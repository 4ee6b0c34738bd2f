package batch

import (
	"errors"
	"io"
	"io/fs"
	"iter"
	"math"
	"os"
	"strings"
	"unicode/utf8"

	"github.com/aldrinleal/garrascript/internal/lines"
	"github.com/aldrinleal/garrascript/internal/status"
)

const (
	maxExcerpt = 80 // bytes shown of a line that cannot be run
	bom        = "\ufeff"
)

// A Row is one piece of work in a batch's input.
type Row struct {
	Line int    // where the row starts, from 1; each row's is higher than the last
	Text string // valid UTF-8 and not blank; with Err, only an excerpt
	Err  error  // why this row cannot be run; the others still can

	Cells []string // of a table's row
	Blank bool     // it is no work, and only goes to Config.Format
}

// A Source gives a batch its rows.
type Source struct {
	// Rows yields each row as soon as it is whole, and can be used once. An
	// error ends the rows, and fails the batch as a whole.
	Rows iter.Seq2[Row, error]

	// Preview yields the same rows without using up Rows. It is nil if the
	// input can be read only once, as a pipe can.
	Preview iter.Seq2[Row, error]

	// File is the file that the rows come from, or nil. Config.Out may not be it.
	File fs.FileInfo
}

// Lines returns the source whose rows are the lines of r that are not blank,
// less their line ends and any BOM. It has a Preview if r is a regular file.
func Lines(r io.Reader) Source {
	source := Source{Rows: lineRows(r)}
	file, ok := r.(*os.File)
	if !ok {
		return source
	}
	info, err := file.Stat()
	if err != nil || !info.Mode().IsRegular() {
		return source
	}
	source.File = info
	start, err := file.Seek(0, io.SeekCurrent)
	if err != nil {
		return source
	}
	source.Preview = func(yield func(Row, error) bool) {
		rest := io.NewSectionReader(file, start, math.MaxInt64-start)
		lineRows(rest)(yield)
	}
	return source
}

func lineRows(r io.Reader) iter.Seq2[Row, error] {
	return func(yield func(Row, error) bool) {
		in := lines.NewReader(r, len(bom)+maxInput)
		for number := 1; ; number++ {
			data, err := in.Next()
			if err == io.EOF {
				return
			}
			truncated := errors.Is(err, lines.ErrTooLong)
			if err != nil && !truncated {
				yield(Row{}, status.BadInput.Errorf("line %d of the input could not be read: %w", number, err))
				return
			}
			text := string(data)
			if number == 1 && isUTF16(text) {
				yield(Row{}, status.BadInput.Errorf("the input is UTF-16, not UTF-8").
					WithHint("convert it with iconv -f UTF-16 -t UTF-8"))
				return
			}
			row := newLineRow(number, text, truncated)
			if row.Err == nil && strings.TrimSpace(row.Text) == "" {
				continue
			}
			if !yield(row, nil) {
				return
			}
		}
	}
}

func newLineRow(number int, text string, truncated bool) Row {
	// Files joined by cat have a BOM on later lines too.
	text = strings.TrimPrefix(text, bom)
	row := Row{Line: number, Text: text}
	switch {
	case truncated || len(text) > maxInput:
		row.Err = status.BadInput.Errorf("the line is longer than the limit of %d MiB", maxInput>>20)
	case !utf8.ValidString(text):
		row.Err = status.BadInput.Errorf("the line is not UTF-8 text").WithHint("iconv converts other encodings")
	}
	if row.Err != nil && len(text) > maxExcerpt {
		excerpt := text[:maxExcerpt]
		// A secret that is cut in two would not be found and redacted.
		if end := strings.LastIndexAny(excerpt, " \t\"'=:,"); end > 0 {
			excerpt = excerpt[:end+1]
		}
		row.Text = strings.ToValidUTF8(excerpt, "\ufffd") + "…"
	}
	return row
}

// isUTF16 reports whether a line starts with that encoding's BOM, or with Latin
// letters in that encoding, where every other byte is zero.
func isUTF16(line string) bool {
	if strings.HasPrefix(line, "\xff\xfe") || strings.HasPrefix(line, "\xfe\xff") {
		return true
	}
	// The reader has taken off the newline, which can be the fourth byte.
	start := line[:min(len(line), 4)] + "\n"
	if len(start) < 4 {
		return false
	}
	bigEndian := start[0] == 0 && start[1] != 0 && start[2] == 0 && start[3] != 0
	littleEndian := start[0] != 0 && start[1] == 0 && start[2] != 0 && start[3] == 0
	return bigEndian || littleEndian
}
