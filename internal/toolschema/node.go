package toolschema

import (
	"bytes"
	"encoding/json"

	"github.com/aldrinleal/garrascript/internal/jsonscan"
)

// A node is an object, an array, or any JSON value that is kept as text.
// The methods that only read take nil for an absent one.
type node struct {
	keys    []string         // an object's, in order; some may have been removed
	members map[string]*node // not nil for an object
	items   []*node          // not nil for an array
	raw     []byte           // compact

	isSchema bool // and not, say, the object that names the properties
}

func object() *node { return &node{members: make(map[string]*node)} }

func array(items ...*node) *node { return &node{items: append([]*node{}, items...)} }

func quote(text string) *node { return &node{raw: jsonscan.AppendString(nil, text)} }

// verbatim reads the next value without looking into it.
func verbatim(s *jsonscan.Scanner) *node {
	first, raw := s.Peek(), s.Raw()
	if (first == '{' || first == '[') && bytes.ContainsAny(raw, " \t\r\n") {
		var compact bytes.Buffer
		json.Compact(&compact, raw) // the scanner has checked it
		raw = compact.Bytes()
	}
	return &node{raw: raw}
}

func (n *node) isObject() bool { return n != nil && n.members != nil }

func (n *node) get(key string) *node {
	if n == nil {
		return nil
	}
	return n.members[key]
}

// set replaces a member where it stands, or adds it last. It must not be
// given a key that was removed.
func (n *node) set(key string, value *node) {
	if n.members[key] == nil {
		n.keys = append(n.keys, key)
	}
	n.members[key] = value
}

func (n *node) remove(key string) { delete(n.members, key) }

// all yields an object's members in order.
func (n *node) all(yield func(key string, value *node) bool) {
	if n == nil {
		return
	}
	for _, key := range n.keys {
		if value := n.members[key]; value != nil && !yield(key, value) {
			return
		}
	}
}

func (n *node) elements() []*node {
	if n == nil {
		return nil
	}
	return n.items
}

// text returns a string's value, and "" for anything else.
func (n *node) text() string {
	if n == nil || len(n.raw) == 0 || n.raw[0] != '"' {
		return ""
	}
	return jsonscan.Quoted(n.raw[1 : len(n.raw)-1]).String()
}

// texts returns the strings of an array that was read verbatim.
func (n *node) texts() (texts []string) {
	if n == nil {
		return nil
	}
	s := jsonscan.New(n.raw)
	for range s.Array() {
		if s.Peek() == '"' {
			texts = append(texts, s.Quoted().String())
		}
	}
	return texts
}

func (n *node) appendTo(out []byte) []byte {
	switch {
	case n.members != nil:
		out = append(out, '{')
		for key, value := range n.all {
			out = append(jsonscan.AppendString(out, key), ':')
			out = append(value.appendTo(out), ',')
		}
		return append(bytes.TrimSuffix(out, []byte(",")), '}')
	case n.items != nil:
		out = append(out, '[')
		for _, item := range n.items {
			out = append(item.appendTo(out), ',')
		}
		return append(bytes.TrimSuffix(out, []byte(",")), ']')
	}
	return append(out, n.raw...)
}
