// Package yamlfm reads the YAML found in script settings and skill front
// matter: block and flow collections, every scalar style and comments, typed
// by the core schema of YAML 1.2.
//
// Anchors, aliases, tags, complex keys, directives and further documents are
// errors. [Parse] never guesses: a document it accepts means what it means to
// a full parser. [ParseLoose] salvages front matter that is not valid YAML.
package yamlfm

import (
	"bytes"
	"cmp"
	"encoding/json"
	"slices"
	"strconv"
	"strings"
)

// A Kind is the type of a [Node].
type Kind int

// The kinds of the core schema.
const (
	Null Kind = iota
	Bool
	Int
	Float
	String
	Sequence
	Mapping
)

// String returns words that fit a message, such as "a list".
func (k Kind) String() string {
	return [...]string{
		Null:     "nothing",
		Bool:     "a boolean",
		Int:      "a whole number",
		Float:    "a decimal number",
		String:   "text",
		Sequence: "a list",
		Mapping:  "a map",
	}[k]
}

// A Node is a value in a document.
type Node struct {
	Kind    Kind
	Offset  int     // in bytes, where the value starts in the source
	Text    string  // a String's value; any other scalar as written
	Items   []*Node // of a Sequence
	Entries []Entry // of a Mapping, in order
}

// An Entry is a key of a mapping, with its value.
type Entry struct {
	Key    string // the key's Text: 1 and "1" are the same key
	Offset int    // in bytes, where the key starts in the source
	Value  *Node

	// Err and Source are set only by [ParseLoose], on an entry that it could
	// not read. Value is then a String holding the rest of the first line,
	// less any pair of quotes around it.
	Err    *Error
	Source string // the entry's whole text, key included
}

// An Error is a mistake in the source, or YAML that this package refuses.
type Error struct {
	Offset int    // in bytes
	Msg    string // holds no position
}

func (e *Error) Error() string { return e.Msg }

// Get returns the value of key, or nil if n is nil, is not a mapping or lacks
// the key. Where [ParseLoose] kept a repeated key, the last one counts.
func (n *Node) Get(key string) *Node {
	if n == nil {
		return nil
	}
	for i := len(n.Entries) - 1; i >= 0; i-- {
		if n.Entries[i].Key == key {
			return n.Entries[i].Value
		}
	}
	return nil
}

// IsTrue reports whether n is the boolean true. A nil node is not.
func (n *Node) IsTrue() bool {
	return n != nil && n.Kind == Bool && slices.Contains([]string{"true", "True", "TRUE"}, n.Text)
}

func (n *Node) isCollection() bool { return n.Kind == Sequence || n.Kind == Mapping }

// MarshalJSON writes n with its keys in order and its numbers digit for digit
// where JSON allows. Infinity, NaN and octal or hexadecimal numbers beyond 64
// bits give an [*Error].
func (n *Node) MarshalJSON() ([]byte, error) {
	var w jsonWriter
	w.encoder = json.NewEncoder(&w.Buffer)
	w.encoder.SetEscapeHTML(false)
	if err := w.node(n); err != nil {
		return nil, err
	}
	return w.Bytes(), nil
}

type jsonWriter struct {
	bytes.Buffer
	encoder *json.Encoder
}

func (w *jsonWriter) node(n *Node) error {
	switch {
	case n == nil || n.Kind == Null:
		w.WriteString("null")
	case n.Kind == Bool:
		w.WriteString(strconv.FormatBool(n.IsTrue()))
	case n.Kind == String:
		w.text(n.Text)
	case n.Kind == Sequence:
		return w.join("[]", len(n.Items), func(i int) error { return w.node(n.Items[i]) })
	case n.Kind == Mapping:
		return w.join("{}", len(n.Entries), func(i int) error {
			w.text(n.Entries[i].Key)
			w.WriteByte(':')
			return w.node(n.Entries[i].Value)
		})
	default:
		return w.number(n)
	}
	return nil
}

// join writes count members, with commas between and brackets around them.
func (w *jsonWriter) join(brackets string, count int, member func(i int) error) error {
	w.WriteByte(brackets[0])
	for i := range count {
		if i > 0 {
			w.WriteByte(',')
		}
		if err := member(i); err != nil {
			return err
		}
	}
	return w.WriteByte(brackets[1])
}

func (w *jsonWriter) text(s string) {
	_ = w.encoder.Encode(s) // a string always encodes
	w.Truncate(w.Len() - len("\n"))
}

func (w *jsonWriter) number(n *Node) error {
	d, ok := cutDecimal(n.Text)
	if !ok {
		v, err := strconv.ParseUint(n.Text, 0, 64)
		if err != nil {
			return &Error{n.Offset, "the number " + excerpt(n.Text) + " cannot be written as JSON; quote it if it is text"}
		}
		w.WriteString(strconv.FormatUint(v, 10))
		return nil
	}
	if n.Text[0] == '-' {
		w.WriteByte('-')
	}
	if d.fraction == "." {
		d.fraction = ".0"
	}
	w.WriteString(cmp.Or(strings.TrimLeft(d.whole, "0"), "0") + d.fraction + d.exponent)
	return nil
}
