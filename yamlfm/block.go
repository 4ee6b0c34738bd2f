package yamlfm

import "strings"

// Parse reads one document. An empty one gives a Null node. Any error is an
// [*Error].
func Parse(src string) (*Node, error) {
	var root *Node
	if err := catch(func() { root = newParser(src).document() }); err != nil {
		return nil, err
	}
	return root, nil
}

func (p *parser) document() *Node {
	p.checkText()
	p.skip()
	if p.pos == p.line && p.peek(0) == '%' {
		fail(p.pos, "directives (%%) are not supported")
	}
	if p.atMarker("---") {
		p.pos += len("---")
	}
	root := p.block(-1, false)
	if !p.atDocumentEnd() {
		p.failStray()
	}
	for p.atMarker("...") {
		p.pos += len("...")
		p.skip()
	}
	if !p.atEOF() {
		fail(p.pos, "multiple documents are not supported")
	}
	return root
}

// block reads the value that follows a key or a dash in column parent, and
// stops at the first thing on a later line. Only after a dash may a block
// collection start on the same line.
func (p *parser) block(parent int, afterDash bool) *Node {
	from := p.pos
	p.skip()
	// A list may stand in the same column as its key.
	flush := !afterDash && p.indent == parent && p.atIndicator('-')
	if p.atDocumentEnd() || p.atFirst() && p.indent <= parent && !flush {
		return &Node{Kind: Null, Offset: from}
	}
	if b := p.peek(0); b == '|' || b == '>' {
		return p.blockScalar(parent)
	}
	start := p.cursor
	mayNest := afterDash || p.atFirst()
	if !mayNest || !p.atIndicator('-') {
		n := p.flow(parent, false)
		p.skipBlanks()
		if !mayNest || !p.atIndicator(':') || p.line != start.line && !n.isCollection() {
			p.endLine()
			return n
		}
		p.cursor = start // n is the first key of a mapping
	}
	from = max(from, p.line)
	if i := strings.IndexByte(p.src[from:p.pos], '\t'); i >= 0 {
		fail(from+i, tabMsg)
	}
	if p.atIndicator('-') {
		return p.sequence()
	}
	return p.mapping()
}

func (p *parser) sequence() *Node {
	n, column := p.open(Sequence), p.pos-p.line
	for more := true; more; more = p.continues(column) && p.atIndicator('-') {
		p.pos++
		n.Items = append(n.Items, p.block(column, true))
	}
	p.depth--
	return n
}

func (p *parser) mapping() *Node {
	n, column := p.open(Mapping), p.pos-p.line
	seen := keySet{}
	for more := true; more; more = p.continues(column) {
		key := p.key()
		seen.add(key)
		n.Entries = append(n.Entries, Entry{Key: key.Text, Offset: key.Offset, Value: p.block(column, false)})
	}
	p.depth--
	return n
}

// open starts a collection at the cursor. The caller lowers depth at its end.
func (p *parser) open(kind Kind) *Node {
	if p.depth++; p.depth > maxDepth {
		fail(p.pos, "nesting is deeper than %d levels", maxDepth)
	}
	return &Node{Kind: kind, Offset: p.pos}
}

// continues reports whether the current line starts in the given column.
func (p *parser) continues(column int) bool {
	if p.atDocumentEnd() {
		return false
	}
	if p.indent > column || p.tabIndented() {
		p.failStray()
	}
	return p.indent == column
}

// failStray refuses a line that fits in no collection.
func (p *parser) failStray() {
	if p.tabIndented() {
		fail(p.line+p.indent, tabMsg)
	}
	fail(p.pos, "line does not fit with those above it; check its indentation")
}

// key reads a key of a block mapping, and its colon.
func (p *parser) key() *Node {
	if p.atIndicator('-') {
		fail(p.pos, "found a list item where a key is expected; check its indentation")
	}
	line := p.line
	key := p.flow(p.indent, false)
	p.skipBlanks()
	if p.line != line && !key.isCollection() || !p.atIndicator(':') {
		fail(key.Offset, `expected "key: value", with a space after the colon`)
	}
	checkKey(key)
	p.pos++
	return key
}

func checkKey(key *Node) {
	if key.isCollection() {
		fail(key.Offset, "complex keys (a list or map as a key) are not supported; quote the value if it is text")
	}
}

// A keySet holds the keys that one mapping has had so far.
type keySet map[string]bool

func (s keySet) add(key *Node) {
	if s[key.Text] {
		fail(key.Offset, "duplicate key %s", excerpt(key.Text))
	}
	s[key.Text] = true
}

// endLine checks that a value is the last thing on its line, and moves on.
func (p *parser) endLine() {
	p.skip()
	switch {
	case p.atEOF() || p.atFirst():
	case p.atIndicator(':'):
		fail(p.pos, `unquoted ": " in a value; quote the whole value, or check the indentation if this is a key`)
	default:
		fail(p.pos, "unexpected text after the closing quote or bracket; quote the whole value")
	}
}
