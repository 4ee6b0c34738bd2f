package script

import (
	"errors"
	"fmt"
	"io/fs"
	"strings"
	"unicode/utf8"

	"github.com/aldrinleal/garrascript/yamlfm"
)

// An Error is a mistake in a script file.
type Error struct {
	File      string
	Line, Col int // from 1, and 0 for the file as a whole; Col counts runes
	Msg       string
	Hint      string // empty unless the fix is known
}

func (e *Error) Error() string {
	if e.Line == 0 {
		return e.File + ": " + e.Msg
	}
	return fmt.Sprintf("%s:%d:%d: %s", e.File, e.Line, e.Col, e.Msg)
}

func (e *Error) hint(text string) *Error {
	e.Hint = text
	return e
}

func fileError(path string, err error) *Error {
	if pathErr := (*fs.PathError)(nil); errors.As(err, &pathErr) {
		err = pathErr.Err
	}
	return &Error{File: path, Msg: err.Error()}
}

// A source turns byte offsets into positions in the user's file.
type source struct{ file, text string }

func (s *source) errorf(offset int, format string, args ...any) *Error {
	before := s.text[:min(offset, len(s.text))]
	return &Error{
		File: s.file,
		Line: strings.Count(before, "\n") + 1,
		Col:  utf8.RuneCountInString(before[strings.LastIndexByte(before, '\n')+1:]) + 1,
		Msg:  fmt.Sprintf(format, args...),
	}
}

// locate returns the offset in the file of byte i of e. The text of a YAML
// scalar has lost its quotes and indentation, so its line is looked for.
func (s *source) locate(e excerpt, i int) int {
	if !e.decoded {
		return e.offset + i
	}
	i = min(i, len(e.text))
	start := strings.LastIndexByte(e.text[:i], '\n') + 1
	line, _, _ := strings.Cut(e.text[start:], "\n")
	if at := strings.Index(s.text[e.offset:], line); at >= 0 {
		return e.offset + at + i - start
	}
	return e.offset
}

// An excerpt is a part of the file that remembers where it starts.
type excerpt struct {
	text    string
	offset  int
	decoded bool // text is the value of the YAML scalar at offset
}

const blanks = " \t"

func (e excerpt) to(i int) excerpt {
	e.text = e.text[:i]
	return e
}

func (e excerpt) from(i int) excerpt {
	e.text = e.text[i:]
	if !e.decoded {
		e.offset += i
	}
	return e
}

// cutLine returns the first line, without its end, and what follows.
func (e excerpt) cutLine() (string, excerpt) {
	line, rest, _ := strings.Cut(e.text, "\n")
	return line, e.from(len(e.text) - len(rest))
}

// trimBlankLines drops the blank lines round e and its last line end.
func (e excerpt) trimBlankLines() excerpt {
	end := len(strings.TrimRight(e.text, blanks+"\n"))
	if end == 0 {
		return e.to(0)
	}
	last, _ := e.from(end).cutLine()
	start := len(e.text) - len(strings.TrimLeft(e.text, blanks+"\n"))
	return e.to(end + len(last)).from(strings.LastIndexByte(e.text[:start], '\n') + 1)
}

// yamlError positions an error that yamlfm found in e.
func (s *source) yamlError(e excerpt, err error) *Error {
	var yamlErr *yamlfm.Error
	if !errors.As(err, &yamlErr) {
		return s.errorf(e.offset, "%v", err)
	}
	return s.errorf(s.locate(e, yamlErr.Offset), "%s", yamlErr.Msg)
}
