package jsonschema

import (
	"hash/maphash"
	"math/bits"
)

// hash gives equal values the same number. A container is hashed only once.
func (d *document) hash(v index) uint64 {
	if d.kind(v) == number {
		return maphash.Comparable(d.seed, parseDecimal(d.text(v)))
	}
	if !d.isContainer(v) {
		return maphash.String(d.seed, d.text(v)) + uint64(d.kind(v))
	}
	if d.hashes == nil {
		d.hashes = make([]uint64, len(d.nodes))
	}
	if d.hashes[v] == 0 {
		sum := uint64(d.kind(v)) // a sum, as the order of keys is of no account
		for i, child := range d.children(v) {
			pair := [2]uint64{d.hash(child), uint64(i)}
			if d.kind(v) == object {
				pair[1] = d.hash(child + 1)
			}
			sum += maphash.Comparable(d.seed, pair)
		}
		d.hashes[v] = max(sum, 1)
	}
	return d.hashes[v]
}

// equal reports whether v in d means the same as w in e.
func (d *document) equal(v index, e *document, w index) bool {
	switch {
	case d.kind(v) != e.kind(w):
		return false
	case d.kind(v) == number:
		return parseDecimal(d.text(v)) == parseDecimal(e.text(w))
	case !d.isContainer(v):
		return d.text(v) == e.text(w)
	case d.size(v) != e.size(w) || d.hash(v) != e.hash(w):
		return false
	case d.kind(v) == object:
		others := e.members(w)
		for _, key := range d.children(v) {
			if other, ok := others[d.text(key)]; !ok || !d.equal(key+1, e, other) {
				return false
			}
		}
		return true
	}
	other := w + 1
	for _, item := range d.children(v) {
		if !d.equal(item, e, other) {
			return false
		}
		other = e.after(other)
	}
	return true
}

// A valueSet is a hash table of values from one document. An empty slot holds
// 0, which is free because the root is never a member.
type valueSet []uint64

// newValueSet returns a set with room for n values, in spare if they fit.
func newValueSet(n int, spare []uint64) valueSet {
	slots := 1 << bits.Len(uint(n+n/2))
	if slots <= len(spare) {
		return spare[:slots]
	}
	return make(valueSet, slots)
}

// find returns the member, from d, that equals w in e, or 0. With add, which
// needs d and e to be one document, a w that is not found joins the set.
func (s valueSet) find(d, e *document, w index, add bool) index {
	const high = 0xFFFFFFFF << 32 // a slot holds this half of the hash, then the index
	hash := e.hash(w)
	for i := hash; ; i++ {
		slot := &s[i&uint64(len(s)-1)]
		if *slot == 0 {
			if add {
				*slot = hash&high | uint64(w)
			}
			return 0
		}
		if *slot&high == hash&high && d.equal(index(*slot), e, w) {
			return index(*slot)
		}
	}
}

// firstRepeat finds an item or key of v that equals an earlier one, or returns zeros.
func (d *document) firstRepeat(v index) (earlier, repeat index) {
	if d.size(v) < 2 {
		return 0, 0
	}
	var spare [32]uint64
	seen := newValueSet(d.size(v), spare[:])
	for _, child := range d.children(v) {
		if earlier := seen.find(d, d, child, true); earlier != 0 {
			return earlier, child
		}
	}
	return 0, 0
}
