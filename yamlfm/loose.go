package yamlfm

import "strings"

// ParseLoose reads front matter as people write it, and always returns a
// Mapping. For a valid mapping it returns what [Parse] does.
//
// Otherwise it reads each top-level entry alone, so that a mistake in one does
// not affect the others; see [Entry] for what a broken one holds. The lines of
// a flow collection need no indentation, repeated top-level keys are all kept,
// and lines that belong to no entry are skipped.
func ParseLoose(src string) *Node {
	if root, err := Parse(src); err == nil && root.Kind == Mapping {
		return root
	}
	root := &Node{Kind: Mapping}
	heads := findHeads(src)
	startOf := func(i int) int {
		if i == len(heads) {
			return len(src)
		}
		return heads[i].line
	}
	for i := 0; i < len(heads); i++ {
		entry := heads[i].read(startOf(i + 1))
		if entry.Err != nil && !heads[i].quoted() && strings.HasPrefix(entry.Value.Text, "{") {
			// This may be a JSON object that is not indented, whose quoted keys
			// were taken for further entries. Read it again with those included.
			next := i + 1
			for next < len(heads) && heads[next].quoted() {
				next++
			}
			entry = heads[i].read(startOf(next))
			if entry.Err == nil {
				i = next - 1
			}
		}
		root.Entries = append(root.Entries, entry)
	}
	return root
}

// A head is the line that starts a top-level entry.
type head struct {
	cursor // just past the colon
	key    string
}

func (h *head) quoted() bool { return isQuote(h.src[h.first]) }

// findHeads returns the lines that start with a key and are not indented
// beneath an earlier one. Quotes and brackets left open make no difference.
func findHeads(src string) []head {
	var heads []head
	limit := len(src) // the last column in which the next entry may start
	for p := newParser(src); !p.atEOF(); p.nextLine() {
		column := p.first - p.line
		if column > limit {
			continue
		}
		h, ok := cutHead(p.cursor)
		if !ok {
			continue
		}
		heads = append(heads, h)
		limit = column
		// A key with a plain or quoted value on its line has no nested entries. If
		// it stands left of the first key, keys in that column are still entries.
		h.skipBlanks()
		mayHaveBody := h.atLineEnd() || strings.ContainsRune("#|>[{", rune(h.peek(0)))
		if !mayHaveBody {
			limit = max(column, heads[0].first-heads[0].line)
		}
	}
	return heads
}

// cutHead reports whether the line at c starts with a key. One word and a
// colon count even with no space after them, so that the mistake is reported.
func cutHead(c cursor) (h head, ok bool) {
	const wordChars = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_-" + digits
	end := c
	word, _, found := strings.Cut(end.restOfLine(), ":")
	if !found {
		return head{}, false
	}
	if madeOf(word, wordChars) {
		c.pos += len(word + ":")
		return head{c, word}, true
	}
	p := parser{cursor: c}
	p.src = c.src[:end.pos]
	err := catch(func() { h.key = p.key().Text })
	if err != nil {
		return head{}, false
	}
	c.pos = p.pos
	return head{c, h.key}, true
}

// read parses the entry that starts at h and ends before offset end.
func (h head) read(end int) Entry {
	h.src = h.src[:end]
	entry := Entry{Key: h.key, Offset: h.first}
	p := parser{cursor: h.cursor, depth: 1, loose: true}
	entry.Err = catch(func() { entry.Value = p.looseValue() })
	if entry.Err != nil {
		h.skipBlanks()
		entry.Value = &Node{Kind: String, Offset: h.pos}
		entry.Value.Text = unwrap(strings.TrimRight(h.restOfLine(), blanks))
		entry.Source = h.src[h.first:]
	}
	return entry
}

// unwrap removes a pair of quotes from around s, whatever lies between them.
func unwrap(s string) string {
	if last := len(s) - 1; last > 0 && isQuote(s[0]) && s[last] == s[0] {
		return s[1:last]
	}
	return s
}

// looseValue reads the value of a top-level entry. It skips any lines left
// after the value, but fails if they seem to be a part of it that would be lost.
func (p *parser) looseValue() *Node {
	p.checkText()
	if !isSpace(p.peek(0)) {
		fail(p.pos, "a space must follow the colon")
	}
	indent, column := p.indent, p.first-p.line
	value := p.block(indent, false)
	for !p.atEOF() {
		indented := p.first-p.line > column
		unindentedValue := value.Kind == Null && !p.atBoundary()
		if indented || unindentedValue {
			p.failIndentation()
		}
		if !value.isCollection() {
			break
		}
		p.nextLine()
		p.skip()
	}
	return value
}
