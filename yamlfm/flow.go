package yamlfm

// flow reads a bracketed collection or a plain or quoted scalar, whose later
// lines must be indented beyond column parent. It is nested if it stands
// between brackets.
func (p *parser) flow(parent int, nested bool) *Node {
	switch b := p.peek(0); b {
	case '[', '{':
		if p.loose {
			parent = -1
		}
		if b == '[' {
			return p.flowSequence(parent)
		}
		return p.flowMapping(parent)
	case '"', '\'':
		return p.quoted(parent)
	case '&':
		fail(p.pos, "anchors (&) are not supported; quote the value if it is text")
	case '*':
		fail(p.pos, "aliases (*) are not supported; quote the value if it is text")
	case '!':
		fail(p.pos, "tags (!) are not supported; quote the value if it is text")
	case ',', ']', '}', '#', '|', '>', '%', '@', '`':
		fail(p.pos, "unexpected %q; quote the value if it is text", b)
	case '?', ':', '-':
		if endsWord(p.peek(1), nested) {
			p.failIndicator()
		}
	}
	return p.plain(parent, nested)
}

// failIndicator refuses a lone ?, : or - where a value should start.
func (p *parser) failIndicator() {
	switch p.peek(0) {
	case '?':
		fail(p.pos, "complex keys (?) are not supported; quote the value if it is text")
	case ':':
		fail(p.pos, "empty keys are not supported; quote the value if it is text")
	}
	fail(p.pos, "a list item cannot start here; give it its own line, or quote the value if it is text")
}

func (p *parser) flowSequence(parent int) *Node {
	n := p.open(Sequence)
	p.members(n, parent, ']', func() {
		line := p.line
		item := p.flow(parent, true)
		p.skipWithin(n, parent)
		if p.atFlowColon(item) { // [a: b] is [{a: b}]
			if p.line != line {
				fail(p.pos, `unquoted ": " in a list item; quote the item, or put a comma before the key`)
			}
			pair := p.open(Mapping)
			pair.Offset, pair.Entries = item.Offset, []Entry{p.flowEntry(n, parent, item)}
			item = pair
			p.depth--
		}
		n.Items = append(n.Items, item)
	})
	p.depth--
	return n
}

func (p *parser) flowMapping(parent int) *Node {
	n := p.open(Mapping)
	seen := keySet{}
	p.members(n, parent, '}', func() {
		key := p.flow(parent, true)
		p.skipWithin(n, parent)
		n.Entries = append(n.Entries, p.flowEntry(n, parent, key))
		seen.add(key)
	})
	p.depth--
	return n
}

// members reads the brackets and commas of n, and has member read the rest.
func (p *parser) members(n *Node, parent int, closer byte, member func()) {
	p.pos++
	for p.skipWithin(n, parent); p.peek(0) != closer; p.skipWithin(n, parent) {
		member()
		p.skipWithin(n, parent)
		if p.peek(0) == ',' {
			p.pos++
		} else if p.peek(0) != closer {
			fail(p.pos, "expected ',' or %q; quote any text that holds punctuation", closer)
		}
	}
	p.pos++
}

// flowEntry reads the colon and the value, both optional, after a key in n.
func (p *parser) flowEntry(n *Node, parent int, key *Node) Entry {
	checkKey(key)
	entry := Entry{Key: key.Text, Offset: key.Offset}
	if p.atFlowColon(key) {
		p.pos++
		p.skipWithin(n, parent)
		if b := p.peek(0); b != ',' && b != ']' && b != '}' {
			entry.Value = p.flow(parent, true)
			return entry
		}
	}
	entry.Value = &Node{Kind: Null, Offset: p.pos}
	return entry
}

// atFlowColon reports whether the colon after key is next. As in JSON, it
// needs no space after it unless the key is plain.
func (p *parser) atFlowColon(key *Node) bool {
	return p.peek(0) == ':' && (endsWord(p.peek(1), true) || isQuote(p.src[key.Offset]) || key.isCollection())
}

// skipWithin moves to the next thing between the brackets of n.
func (p *parser) skipWithin(n *Node, parent int) {
	p.skip()
	outside := p.atFirst() && p.indent <= parent
	switch b := p.peek(0); {
	case !outside && !p.atDocumentEnd():
	case !p.atEOF() && p.tabIndented():
		fail(p.line+p.indent, tabMsg)
	case b == ']' || b == '}':
		fail(p.pos, "the closing %q must be indented more than its key", b)
	default:
		fail(n.Offset, "%q is never closed, or the lines inside it are not indented", p.src[n.Offset])
	}
}
