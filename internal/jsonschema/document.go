package jsonschema

import (
	"bytes"
	"errors"
	"fmt"
	"hash/maphash"
	"io"
	"iter"
	"strings"
	"unicode/utf8"

	"github.com/aldrinleal/garrascript/internal/jsonscan"
)

// maxSize keeps a document's offsets within 32 bits, even where decoding
// turns each byte into three.
const maxSize = 1 << 30

// A kind is a JSON type, or a set of them.
type kind uint8

const (
	object kind = 1 << iota
	array
	text
	number
	integer // only in sets: a value's own kind is number
	boolean
	null
)

// A document is parsed JSON, laid flat: a container is followed by its
// contents, and a key by its value. The root is at 0.
type document struct {
	nodes  []node
	texts  string // strings decoded, other scalars as written
	seed   maphash.Seed
	hashes []uint64 // of containers, filled in on demand
}

// An index is the place of a value among a document's nodes.
type index uint32

type node struct {
	kind kind
	size uint32 // bytes of a scalar; items or members of a container
	end  uint32 // in texts for a scalar, in nodes for a container
}

// parse reads exactly one JSON value. Only documents that share a seed can
// have their values compared.
func parse(data []byte, seed maphash.Seed) (*document, error) {
	if len(data) > maxSize {
		return nil, errors.New("JSON is larger than 1 GiB")
	}
	p := parser{Scanner: jsonscan.New(data)}
	if p.Raw(); p.End() != nil {
		return nil, syntaxError(data, p.End())
	}
	most := 1 // every node but the root follows one of these marks
	for _, mark := range []byte(",:[{") {
		most += bytes.Count(data, []byte{mark})
	}
	p.Scanner, p.nodes = jsonscan.New(data), make([]node, 0, min(most, len(data)/2+1))
	p.texts.Grow(len(data))
	p.value()
	d := &document{nodes: p.nodes, texts: p.texts.String(), seed: seed}
	return d, d.vet()
}

func syntaxError(data []byte, err error) error {
	switch data = bytes.TrimSpace(data); {
	case len(data) == 0:
		return errors.New("not valid JSON: the text is empty")
	case errors.Is(err, io.ErrUnexpectedEOF):
		tail := data[max(0, len(data)-maxShown):]
		return fmt.Errorf("not valid JSON: the text stops short after %q", bytes.ToValidUTF8(tail, nil))
	}
	return fmt.Errorf("not valid JSON: %w", err)
}

type parser struct {
	jsonscan.Scanner
	nodes []node
	texts strings.Builder
}

func (p *parser) value() {
	switch p.Peek() {
	case '{', '[':
		p.container()
	case '"':
		q := p.Quoted()
		if bytes.IndexByte(q, '\\') >= 0 || !utf8.Valid(q) {
			q = []byte(q.String())
		}
		p.scalar(text, q)
	case 't', 'f':
		p.scalar(boolean, p.Raw())
	case 'n':
		p.scalar(null, p.Raw())
	default:
		p.scalar(number, p.Raw())
	}
}

func (p *parser) container() {
	at, n := len(p.nodes), node{kind: array}
	p.nodes = append(p.nodes, n)
	if p.Peek() == '{' {
		n.kind = object
		for key := range p.Object() {
			p.scalar(text, key)
			p.value()
			n.size++
		}
	} else {
		for range p.Array() {
			p.value()
			n.size++
		}
	}
	n.end = uint32(len(p.nodes))
	p.nodes[at] = n
}

func (p *parser) scalar(k kind, b []byte) {
	p.texts.Write(b)
	p.nodes = append(p.nodes, node{k, uint32(len(b)), uint32(p.texts.Len())})
}

// vet refuses what the grammar allows but has no one meaning to check.
func (d *document) vet() error {
	for v := range index(len(d.nodes)) {
		switch d.kind(v) {
		case object:
			if _, key := d.firstRepeat(v); key != 0 {
				return fmt.Errorf("%s: duplicate key %s", d.path(v), d.show(key))
			}
		case number:
			if _, exp := cutExponent(d.text(v)); len(strings.TrimLeft(exp, "+-0")) > maxDigits {
				return fmt.Errorf("%s: the exponent has more than %d digits", d.path(v), maxDigits)
			}
		}
	}
	return nil
}

func (d *document) kind(v index) kind { return d.nodes[v].kind }
func (d *document) size(v index) int  { return int(d.nodes[v].size) }

func (d *document) isContainer(v index) bool { return d.kind(v)&(object|array) != 0 }

// is reports whether v has one of the kinds.
func (d *document) is(v index, kinds kind) bool {
	return d.kind(v)&kinds != 0 || kinds&integer != 0 && d.kind(v) == number && isInteger(d.text(v))
}

// text returns the content of a scalar.
func (d *document) text(v index) string {
	n := d.nodes[v]
	return d.texts[n.end-n.size : n.end]
}

// after returns the first index past v and its contents.
func (d *document) after(v index) index {
	if d.isContainer(v) {
		return index(d.nodes[v].end)
	}
	return v + 1
}

// children yields the items of an array or the keys of an object, numbered.
// A key's value is at the next index.
func (d *document) children(v index) iter.Seq2[int, index] {
	return func(yield func(int, index) bool) {
		for i, child := 0, v+1; i < d.size(v) && yield(i, child); i++ {
			if d.kind(v) == object {
				child++
			}
			child = d.after(child)
		}
	}
}

// members returns an object's values by key.
func (d *document) members(v index) map[string]index {
	m := make(map[string]index, d.size(v))
	for _, key := range d.children(v) {
		m[d.text(key)] = key + 1
	}
	return m
}
