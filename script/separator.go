package script

import (
	"strings"
	"unicode"
)

func isSeparator(line string) bool { return strings.TrimRightFunc(line, unicode.IsSpace) == "---" }

// cutHeader splits e at its first separator. YAML comes before that one, so
// code fences mean nothing yet.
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
	var open *mark
	for _, m := range findMarks(e.text) {
		switch {
		case open != nil:
			if m.char == open.char && m.bare && m.width >= open.width {
				open = nil
			}
		case m.char == '-':
			return e.to(m.start), e.from(m.end), true
		case m.closed:
			open = &m
		}
	}
	return e, excerpt{}, false
}

// A mark is a line that is a separator or a code fence.
type mark struct {
	start, end int
	char       byte // '-', '`' or '~'
	width      int
	bare       bool // no language follows the fence, so it can close one
	closed     bool // a later line can close it; otherwise it hides nothing
}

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
	var widestCloser ['~' + 1]int
	for i := len(marks) - 1; i >= 0; i-- {
		m := &marks[i]
		m.closed = widestCloser[m.char] >= m.width
		if m.bare {
			widestCloser[m.char] = max(widestCloser[m.char], m.width)
		}
	}
	return marks
}

func readMark(line string) (mark, bool) {
	if isSeparator(line) {
		return mark{char: '-'}, true
	}
	fence := strings.TrimLeft(line, blanks+"-*+.0123456789") // a list item may open one
	if !strings.HasPrefix(fence, "```") && !strings.HasPrefix(fence, "~~~") {
		return mark{}, false
	}
	info := strings.TrimLeft(fence, fence[:1])
	isInlineCode := fence[0] == '`' && strings.Contains(info, "`")
	bare := isBlank(line[:len(line)-len(fence)]) && isBlank(info)
	return mark{char: fence[0], width: len(fence) - len(info), bare: bare}, !isInlineCode
}

func isBlank(text string) bool { return strings.TrimSpace(text) == "" }
