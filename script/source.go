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

// locate returns the offset in the file of byte i of e. A YAML scalar has lost
// its quotes, escapes and folding but kept its words in order, so the word at
// i is looked for, past as many like it as come before.
func (s *source) locate(e excerpt, i int) int {
	if !e.decoded {
		return e.offset + i
	}
	i = min(i, len(e.text))
	start := len(strings.TrimRight(e.text[:min(i+1, len(e.text))], blanks+"\n")) - 1
	if start < 0 {
		return e.offset
	}
	word := e.text[start:]
	word = word[:1+strings.IndexAny(word[1:]+" ", blanks+"\n\"'\\")]
	rest := s.text[e.offset:]
	if strings.IndexAny(rest, "|>") == 0 {
		_, rest, _ = strings.Cut(rest, "\n") // a comment may follow the indicator
	} else if strings.IndexAny(rest, `"'`) == 0 {
		rest = rest[1:]
	}
	for range strings.Count(e.text[:start], word) + 1 {
		var found bool
		if _, rest, found = strings.Cut(rest, word); !found {
			return e.offset
		}
	}
	return len(s.text) - len(rest) - len(word) + i - start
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
