package batch

import (
	"bufio"
	"io"
	"iter"
	"strings"
	"unicode/utf8"

	"github.com/aldrinleal/garrascript/internal/status"
)

const (
	maxLine    = 64 << 20
	maxExcerpt = 80 // bytes shown of a line that cannot be run
	bufferSize = 64 << 10
	bom        = "\ufeff"
)

// A line is a line of input that is not blank.
type line struct {
	number int     // from 1, blank lines counted
	text   string  // only an excerpt if there is a flaw
	flaw   error   // why the line cannot be run
	stored *record // its answer or verdict from an earlier run
}

// lines yields each line of r as soon as it is whole. An error ends them.
func lines(r io.Reader) iter.Seq2[line, error] {
	return func(yield func(line, error) bool) {
		in := bufio.NewReaderSize(r, bufferSize)
		for number := 1; ; number++ {
			text, whole, err := readLine(in)
			if !whole {
				if !yield(newLine(number, text, false), nil) {
					return
				}
				text, err = "", skipLine(in)
			}
			if err != nil && err != io.EOF {
				yield(line{}, status.BadInput.Errorf("line %d of the input could not be read: %w", number, err))
				return
			}
			if number == 1 && isUTF16(text) {
				yield(line{}, status.BadInput.Errorf("the input is UTF-16, not UTF-8").WithHint("convert it with iconv -f UTF-16 -t UTF-8"))
				return
			}
			l := newLine(number, text, true)
			if blank := l.flaw == nil && strings.TrimSpace(l.text) == ""; !blank && !yield(l, nil) || err == io.EOF {
				return
			}
		}
	}
}

// readLine returns the next line. Of one that is too long it returns the start
// at once, and leaves the rest for skipLine.
func readLine(in *bufio.Reader) (text string, whole bool, err error) {
	var pieces []string
	for size := 0; size <= maxLine+len(bom+"\r\n"); {
		piece, err := in.ReadSlice('\n')
		size, pieces = size+len(piece), append(pieces, string(piece))
		if err != bufio.ErrBufferFull {
			return strings.Join(pieces, ""), true, err
		}
	}
	return pieces[0], false, nil
}

func skipLine(in *bufio.Reader) (err error) {
	for err = bufio.ErrBufferFull; err == bufio.ErrBufferFull; {
		_, err = in.ReadSlice('\n')
	}
	return err
}

func newLine(number int, text string, whole bool) line {
	// Files joined by cat have a BOM on later lines too.
	text = strings.TrimSuffix(strings.TrimSuffix(strings.TrimPrefix(text, bom), "\n"), "\r")
	l := line{number: number, text: text}
	switch {
	case !whole || len(text) > maxLine:
		l.flaw = status.BadInput.Errorf("the line is longer than the limit of %d MiB", maxLine>>20)
	case !utf8.ValidString(text):
		l.flaw = status.BadInput.Errorf("the line is not UTF-8 text").WithHint("iconv converts other encodings")
	}
	if l.flaw != nil && len(text) > maxExcerpt {
		l.text = strings.ToValidUTF8(text[:maxExcerpt], "\ufffd") + "…"
	}
	return l
}

// isUTF16 reports whether text starts with that encoding's BOM, or with two of
// its Latin letters.
func isUTF16(text string) bool {
	if strings.HasPrefix(text, "\xff\xfe") || strings.HasPrefix(text, "\xfe\xff") {
		return true
	}
	return len(text) >= 4 && (text[0] == 0) != (text[1] == 0) && (text[0] == 0) == (text[2] == 0) && (text[1] == 0) == (text[3] == 0)
}
