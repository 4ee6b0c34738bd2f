package script

import (
	"errors"
	"fmt"
	"io/fs"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/aldrinleal/garrascript/yamlfm"
)

const (
	blanks = " \t"
	digits = "0123456789"
)

// An Error is a mistake in a script file.
type Error struct {
	File      string
	Line, Col int // from 1, and 0 for the file as a whole; Col counts runes
	Msg       string
	Hint      string // empty unless the fix is known

	cause error
}

// Unwrap returns the error of an [Input] function that e reports, if any.
func (e *Error) Unwrap() error { return e.cause }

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
	var pathErr *fs.PathError
	if errors.As(err, &pathErr) {
		err = pathErr.Err
	}
	return &Error{File: path, Msg: err.Error()}
}

// A source turns byte offsets into positions in the user's file.
type source struct {
	file, text string
	// includedBy is the path of the script, if this is a file that it includes. Several
	// scripts may share the file, and a name in it may be wrong for only one.
	includedBy string
	saved      string // an included file, with its own line ends
	// A message with included text is a source too. It has the parts that it was
	// spliced from, and their code blocks.
	parts  []part
	blocks []span
}

// newSource returns the text of a file without its byte order mark, and with LF line ends.
func newSource(file, text string) (*source, *Error) {
	text = strings.ReplaceAll(strings.TrimPrefix(text, byteOrderMark), "\r\n", "\n")
	text = strings.ReplaceAll(text, "\r", "\n")
	s := &source{file: file, text: text}
	if strings.Contains(text, "\x00") || !utf8.ValidString(text) {
		at := strings.IndexAny(text, "\x00\uFFFD")
		return nil, s.errorf(at, "the file is not UTF-8 text").hint("save it as UTF-8")
	}
	return s, nil
}

func (s *source) errorf(offset int, format string, args ...any) *Error {
	if from := s.partAt(offset); from.in != nil {
		return from.in.errorAt(from.at+offset-from.start, format, args...)
	}
	before := s.text[:min(offset, len(s.text))]
	msg := fmt.Sprintf(format, args...)
	if s.includedBy != "" {
		msg += " (included by " + s.includedBy + ")"
	}
	return &Error{
		File: s.file,
		Line: strings.Count(before, "\n") + 1,
		Col:  utf8.RuneCountInString(before[strings.LastIndexByte(before, '\n')+1:]) + 1,
		Msg:  msg,
	}
}

// An excerpt is a part of the file that remembers where it starts.
type excerpt struct {
	text    string
	offset  int
	decoded bool // text is the value of the YAML scalar at offset
}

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
	lineStart := strings.LastIndexByte(e.text[:start], '\n') + 1
	return e.to(end + len(last)).from(lineStart)
}

// A passage is an excerpt together with its file, so it can position errors.
type passage struct {
	excerpt
	src *source
}

// errorAt returns an error that points at byte i of the passage's text.
func (p passage) errorAt(i int, format string, args ...any) *Error {
	return p.src.errorf(p.locate(i), format, args...)
}

// yamlError positions an error that yamlfm found in the passage's text.
func (p passage) yamlError(err error) *Error {
	var yamlErr *yamlfm.Error
	if !errors.As(err, &yamlErr) {
		return p.src.errorf(p.offset, "%v", err)
	}
	return p.errorAt(yamlErr.Offset, "%s", yamlErr.Msg)
}

// locate returns the offset in the file of byte i of the passage's text.
//
// A decoded YAML scalar has lost its quotes, escapes and folding, but its words
// are still in order. So locate takes the word at i, counts its earlier
// occurrences in the scalar, and skips as many in the file. If that fails, it
// returns the start of the scalar.
func (p passage) locate(i int) int {
	if !p.decoded {
		return p.offset + i
	}
	i = min(i, len(p.text))
	through := p.text[:min(i+1, len(p.text))]
	start := len(strings.TrimRight(through, blanks+"\n")) - 1
	if start < 0 {
		return p.offset
	}
	// The word ends at the first character that the file may write differently.
	length := 1 + strings.IndexAny(p.text[start+1:]+" ", blanks+"\n\"'\\")
	word := p.text[start : start+length]

	rest := p.src.text[p.offset:]
	switch {
	case startsWithAny(rest, "|>"):
		_, rest, _ = strings.Cut(rest, "\n") // a comment may follow a block scalar's indicator
	case startsWithAny(rest, `"'`):
		rest = rest[1:]
	}
	for range strings.Count(p.text[:start], word) + 1 {
		_, after, found := strings.Cut(rest, word)
		if !found {
			return p.offset
		}
		rest = after
	}
	wordOffset := len(p.src.text) - len(rest) - len(word)
	return wordOffset + i - start
}

// isSeparator reports whether line is the --- that divides a script into parts.
func isSeparator(line string) bool { return strings.TrimRightFunc(line, unicode.IsSpace) == "---" }

// cutHeader splits e at its first separator. It ignores code fences, because
// what comes before that separator is YAML and not Markdown.
func cutHeader(e excerpt) (header, rest excerpt, found bool) {
	at := 0
	for line := range strings.Lines(e.text) {
		if isSeparator(line) {
			return e.to(at), e.from(at + len(line)), true
		}
		at += len(line)
	}
	return e, excerpt{}, false
}

// cutMarkdown splits e at its first separator outside code fences.
func cutMarkdown(e excerpt) (before, after excerpt, found bool) {
	marks := findMarks(e.text)
	blocks := findCodeBlocks(marks)
	for _, m := range marks {
		for len(blocks) > 0 && blocks[0].end <= m.start {
			blocks = blocks[1:]
		}
		isCode := len(blocks) > 0 && blocks[0].start <= m.start
		if m.char == '-' && !isCode {
			return e.to(m.start), e.from(m.end), true
		}
	}
	return e, excerpt{}, false
}

// A span is a range of byte offsets.
type span struct{ start, end int }

// codeBlocks returns the code blocks of the passage's text, in order.
func (p passage) codeBlocks() []span {
	if p.src.parts == nil {
		return findCodeBlocks(findMarks(p.text))
	}
	var blocks []span
	for _, block := range p.src.blocks {
		blocks = append(blocks, span{block.start - p.offset, min(block.end-p.offset, len(p.text))})
	}
	return blocks
}

// outside returns the stretches that blocks leave of a text of the given length.
func outside(blocks []span, length int) []span {
	var stretches []span
	at := 0
	for _, block := range blocks {
		stretches = append(stretches, span{at, block.start})
		at = block.end
	}
	return append(stretches, span{at, length})
}

// findCodeBlocks pairs the fences among marks. A block's span starts below its
// opening fence, whose line is not code.
func findCodeBlocks(marks []mark) []span {
	var blocks []span
	var open *mark
	for _, m := range marks {
		switch {
		case open != nil:
			if m.char == open.char && m.canClose && m.width >= open.width {
				blocks = append(blocks, span{open.end, m.end})
				open = nil
			}
		case m.char != '-' && m.isClosed:
			open = &m
		}
	}
	return blocks
}

// A mark is a line that is a separator or a code fence.
type mark struct {
	start, end int  // the byte offsets of the line
	char       byte // '-', '`' or '~'
	width      int  // how often a fence repeats char
	canClose   bool // the fence is alone on its line, so it can close a code block
	isClosed   bool // a later fence can close this one; otherwise it opens no code block
}

// findMarks returns the separators and code fences of text, in order.
func findMarks(text string) []mark {
	var marks []mark
	at := 0
	for line := range strings.Lines(text) {
		if m, ok := readMark(line); ok {
			m.start, m.end = at, at+len(line)
			marks = append(marks, m)
		}
		at += len(line)
	}
	var widestCloser ['~' + 1]int // by char, among the marks after the current one
	for i := len(marks) - 1; i >= 0; i-- {
		m := &marks[i]
		m.isClosed = widestCloser[m.char] >= m.width
		if m.canClose {
			widestCloser[m.char] = max(widestCloser[m.char], m.width)
		}
	}
	return marks
}

func readMark(line string) (mark, bool) {
	if isSeparator(line) {
		return mark{char: '-'}, true
	}
	fence := strings.TrimLeft(line, blanks+digits+"-*+.") // a fence may follow a list marker
	if !strings.HasPrefix(fence, "```") && !strings.HasPrefix(fence, "~~~") {
		return mark{}, false
	}
	info := strings.TrimLeft(fence, fence[:1])
	isInlineCode := fence[0] == '`' && strings.Contains(info, "`")
	isAlone := isBlank(line[:len(line)-len(fence)]) && isBlank(info)
	return mark{char: fence[0], width: len(fence) - len(info), canClose: isAlone}, !isInlineCode
}

func isBlank(text string) bool { return strings.TrimSpace(text) == "" }

// startsWithAny reports whether the first byte of text is one of chars.
func startsWithAny(text, chars string) bool {
	return text != "" && strings.IndexByte(chars, text[0]) >= 0
}
