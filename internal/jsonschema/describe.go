package jsonschema

import (
	"fmt"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/aldrinleal/garrascript/internal/jsonscan"
)

const (
	maxShown  = 60  // bytes of one scalar in a message
	maxListed = 400 // bytes of a container, roughly
)

// typeNames is in the order of the kinds' bits.
var typeNames = []string{"object", "array", "string", "number", "integer", "boolean", "null"}

// String gives the kinds as prose: "a string or null".
func (k kind) String() string {
	var names []string
	for i, article := range []string{"an ", "an ", "a ", "a ", "an ", "a ", ""} {
		if k&(1<<i) != 0 {
			names = append(names, article+typeNames[i])
		}
	}
	return strings.Join(names, " or ")
}

// path says where v is, as in $.items[2].total.
func (d *document) path(v index) string {
	path := "$"
	for at := index(0); at < v; {
		for i, child := range d.children(at) {
			if d.kind(at) == array && v < d.after(child) {
				path, at = fmt.Sprintf("%s[%d]", path, i), child
				break
			}
			if d.kind(at) == object && v < d.after(child+1) {
				path, at = path+d.selector(child), child+1
				break
			}
		}
	}
	return path
}

func (d *document) selector(key index) string {
	name := d.text(key)
	odd := func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) && r != '_' && r != '$' }
	if name == "" || len(name) > maxShown || strings.ContainsFunc(name, odd) {
		return "[" + quote(name) + "]"
	}
	return "." + name
}

// describe names a value's kind and, for a scalar, its content.
func (d *document) describe(v index) string {
	switch d.kind(v) {
	case object, array:
		return d.kind(v).String()
	case text:
		return "the string " + d.show(v)
	case number:
		return "the number " + d.show(v)
	}
	return d.show(v)
}

// show writes v as JSON, cut short if it is long.
func (d *document) show(v index) string { return string(d.appendValue(nil, v)) }

func (d *document) appendValue(b []byte, v index) []byte {
	brackets := "[]"
	switch d.kind(v) {
	case text:
		return append(b, quote(d.text(v))...)
	case number, boolean, null:
		return append(b, clip(d.text(v))...)
	case object:
		brackets = "{}"
	}
	b = append(b, brackets[0])
	for i, child := range d.children(v) {
		if i > 0 {
			b = append(b, ", "...)
		}
		if len(b) > maxListed {
			b = fmt.Appendf(b, "... %d more", d.size(v)-i)
			break
		}
		if b = d.appendValue(b, child); d.kind(v) == object {
			b = d.appendValue(append(b, ": "...), child+1)
		}
	}
	return append(b, brackets[1])
}

func quote(s string) string { return string(jsonscan.AppendString(nil, clip(s))) }

func clip(s string) string {
	if len(s) <= maxShown {
		return s
	}
	n := maxShown
	for !utf8.RuneStart(s[n]) {
		n--
	}
	return s[:n] + "..."
}

// counted gives n of what a value of kind k is measured in: "2 items".
func counted(n int64, k kind) string {
	one, many := " character", " characters"
	switch k {
	case array:
		one, many = " item", " items"
	case object:
		one, many = " property", " properties"
	}
	if n == 1 {
		return "1" + one
	}
	return strconv.FormatInt(n, 10) + many
}
