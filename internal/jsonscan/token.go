package jsonscan

import (
	"fmt"
	"io"
)

// quoted consumes a string and reports whether it is ASCII with no escapes.
func (s *Scanner) quoted() (q Quoted, plain bool) {
	if !s.accept('"') && !s.expect('"') {
		return nil, true
	}
	data, start := s.data, s.pos
	for plain = true; ; plain = false {
		end := s.pos + plainPrefix(data[s.pos:])
		if end < len(data) && data[end] == '"' {
			s.pos = end + 1
			return data[start:end], plain
		}
		switch s.pos = end; {
		case s.accept('\\'):
			s.escape()
		case s.pos < len(s.data) && s.data[s.pos] >= ' ':
			s.pos++
		default:
			s.unexpected()
			return nil, true
		}
	}
}

func (s *Scanner) escape() {
	if s.accept('u') {
		for range 4 {
			s.require(s.pos < len(s.data) && hexDigit(s.data[s.pos]) >= 0)
		}
		return
	}
	s.require(s.pos < len(s.data) && unescape(s.data[s.pos]) != 0)
}

func (s *Scanner) number() {
	s.accept('-')
	if !s.accept('0') {
		s.digits()
	}
	if s.accept('.') {
		s.digits()
	}
	if s.accept('e') || s.accept('E') {
		if !s.accept('+') {
			s.accept('-')
		}
		s.digits()
	}
}

func (s *Scanner) digits() {
	i := s.pos
	for i < len(s.data) && s.data[i]-'0' <= 9 {
		i++
	}
	if i == s.pos {
		s.unexpected()
		return
	}
	s.pos = i
}

func (s *Scanner) word(w string) {
	if end := s.pos + len(w); end <= len(s.data) && string(s.data[s.pos:end]) == w {
		s.pos = end
		return
	}
	for i := range len(w) { // to fail at the right byte
		s.require(s.pos < len(s.data) && s.data[s.pos] == w[i])
	}
}

// accept consumes the very next byte if it is c.
func (s *Scanner) accept(c byte) bool {
	if s.pos < len(s.data) && s.data[s.pos] == c {
		s.pos++
		return true
	}
	return false
}

// expect consumes white space and then c.
func (s *Scanner) expect(c byte) bool { return s.require(s.Peek() == c) }

// require consumes a byte if ok, and otherwise fails at it.
func (s *Scanner) require(ok bool) bool {
	if ok {
		s.pos++
	} else {
		s.unexpected()
	}
	return ok
}

func (s *Scanner) unexpected() {
	if s.pos == len(s.data) {
		s.fail(io.ErrUnexpectedEOF)
		return
	}
	s.fail(fmt.Errorf("unexpected %q at byte %d", s.data[s.pos:s.pos+1], s.pos+1))
}

// fail keeps the first mistake and moves to the end, where every loop stops.
func (s *Scanner) fail(err error) {
	if s.err == nil {
		s.err, s.errPos = err, s.pos
	}
	s.pos = len(s.data)
}
