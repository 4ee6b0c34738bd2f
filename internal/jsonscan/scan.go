// Package jsonscan reads JSON and writes JSON strings without reflection or
// allocation, for the few paths where encoding/json is too slow.
//
// It accepts what encoding/json accepts, up to [MaxDepth], and reads strings
// as that package does. Keys are case-sensitive.
package jsonscan

import (
	"bytes"
	"errors"
	"iter"
	"strconv"
)

// MaxDepth is how deep arrays and objects may nest.
const MaxDepth = 200

// ErrTooDeep reports JSON that nests deeper than [MaxDepth].
var ErrTooDeep = errors.New("JSON is nested more than " + strconv.Itoa(MaxDepth) + " levels deep")

// A Scanner walks through one JSON value. Its methods each consume the next
// value, and read null as an empty one. After a mistake, which includes a
// value of the wrong type, they return empty values and End reports it.
type Scanner struct {
	data   []byte
	pos    int
	depth  int
	err    error
	errPos int // where err was found
}

// New returns a Scanner at the start of data.
func New(data []byte) Scanner { return Scanner{data: data} }

// Valid reports whether data is one JSON value.
func Valid(data []byte) bool {
	s := New(data)
	s.Raw()
	return s.End() == nil
}

// End returns the first mistake; anything but white space left over is one.
// Input that stops short gives [io.ErrUnexpectedEOF].
func (s *Scanner) End() error {
	if s.Peek(); s.pos < len(s.data) {
		s.unexpected()
	}
	return s.err
}

// Peek returns the first byte of the next value, or 0 if there is none.
func (s *Scanner) Peek() byte {
	for ; s.pos < len(s.data); s.pos++ {
		if c := s.data[s.pos]; c > ' ' || c != ' ' && c != '\n' && c != '\r' && c != '\t' {
			return c
		}
	}
	return 0
}

// Object yields each key of an object, with s at that key's value. A value
// that the loop leaves unread is skipped. The loop must run to its end.
func (s *Scanner) Object() iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		for more := s.open('{', '}'); more; {
			key, start := s.key()
			more = s.err == nil && yield(key) && s.next(start, '}')
		}
	}
}

// Array yields each index of an array, as Object does keys.
func (s *Scanner) Array() iter.Seq[int] {
	return func(yield func(int) bool) {
		for i, more := 0, s.open('[', ']'); more; i++ {
			s.Peek()
			start := s.pos
			more = yield(i) && s.next(start, ']')
		}
	}
}

// Quoted returns a string as it is written.
func (s *Scanner) Quoted() Quoted {
	if s.Null() {
		return nil
	}
	q, _ := s.quoted()
	return q
}

// Float returns a number.
func (s *Scanner) Float() float64 {
	if s.Null() {
		return 0
	}
	start := s.pos
	if s.number(); s.err != nil {
		return 0
	}
	f, err := strconv.ParseFloat(string(s.data[start:s.pos]), 64)
	if err != nil {
		s.fail(errors.New("number is out of range"))
		return 0
	}
	return f
}

// Null consumes the next value if it is null, and reports whether it was.
func (s *Scanner) Null() bool {
	if s.Peek() != 'n' {
		return false
	}
	s.word("null")
	return true
}

// Raw returns the text of any value, or nil after a mistake.
func (s *Scanner) Raw() []byte {
	s.Peek()
	start := s.pos
	if s.skip(); s.err != nil {
		return nil
	}
	return s.data[start:s.pos]
}

func (s *Scanner) skip() {
	switch s.Peek() {
	case '"':
		s.quoted()
	case '{':
		for range s.Object() {
		}
	case '[':
		for range s.Array() {
		}
	case 't':
		s.word("true")
	case 'f':
		s.word("false")
	case 'n':
		s.word("null")
	default:
		s.number()
	}
}

// open enters an array or object and reports whether it has a first element.
func (s *Scanner) open(opener, closer byte) bool {
	if !s.accept(opener) && (s.Null() || !s.expect(opener)) {
		return false
	}
	if s.depth == MaxDepth {
		s.pos-- // the bracket is at fault
		s.fail(ErrTooDeep)
		return false
	}
	if s.Peek() == closer {
		s.pos++
		return false
	}
	s.depth++
	return true
}

// key returns an object's next key and where its value starts.
func (s *Scanner) key() (key []byte, value int) {
	q, plain := s.quoted()
	if key = q; !plain {
		key = []byte(q.String())
	}
	if !s.accept(':') {
		s.expect(':')
	}
	s.Peek()
	return key, s.pos
}

// next passes the element at start and reports whether another follows.
func (s *Scanner) next(start int, closer byte) bool {
	if s.pos == start {
		s.skip()
	}
	if s.Peek() == ',' {
		s.pos++
		return true
	}
	if !s.accept(closer) {
		s.unexpected()
	}
	s.depth--
	return false
}

// Compact removes the white space between the tokens of valid JSON, in place.
func Compact(data []byte) []byte {
	s, out := New(data), data[:0]
	for c := s.Peek(); c != 0; c = s.Peek() {
		start := s.pos
		if c == '"' {
			s.quoted()
		} else {
			s.pos++
		}
		out = append(out, data[start:s.pos]...)
	}
	return out
}

// MapStrings returns a copy of valid JSON in which each string, keys included,
// is replaced by what f returns for its decoded text. A string that f leaves
// alone stays as it was written, and so do all other bytes. In invalid JSON,
// everything from the first malformed string on is copied as it is.
func MapStrings(data []byte, f func(string) string) []byte {
	out := make([]byte, 0, len(data))
	for {
		start := bytes.IndexByte(data, '"')
		if start < 0 {
			return append(out, data...)
		}
		s := New(data[start:])
		text := s.Quoted().String()
		if s.err != nil {
			return append(out, data...)
		}
		end := start + s.pos
		mapped := f(text)
		if mapped == text {
			out = append(out, data[:end]...)
		} else {
			out = append(out, data[:start]...)
			out = AppendString(out, mapped)
		}
		data = data[end:]
	}
}
