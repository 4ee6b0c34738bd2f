package yamlfm

import (
	"bytes"
	"cmp"
	"encoding/json"
	"strconv"
	"strings"
)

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
