package yamlfm

import (
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"
)

// endsWord reports whether b, coming after ?, : or -, makes that an indicator.
func endsWord(b byte, nested bool) bool { return isSpace(b) || nested && isFlowPunct(b) }

// fold returns what a run of line breaks between two lines of text stands for.
func fold(breaks int) string {
	if breaks == 1 {
		return " "
	}
	return strings.Repeat("\n", breaks-1)
}

func (p *parser) plain(parent int, nested bool) *Node {
	n := &Node{Offset: p.pos}
	n.Text = p.plainLine(nested)
	var later strings.Builder
	for {
		next := p.cursor
		breaks := next.skipBreaks()
		if breaks == 0 || next.indent <= parent || next.atDocumentEnd() {
			break
		}
		line := next.plainLine(nested)
		if line == "" {
			break
		}
		later.WriteString(fold(breaks))
		later.WriteString(line)
		p.cursor = next
	}
	n.Text += later.String()
	n.Kind = resolve(n.Text)
	return n
}

// plainLine reads as much of a plain scalar as the current line holds.
func (c *cursor) plainLine(nested bool) string {
	start := c.pos
	for ; !c.atLineEnd() && !c.atComment(); c.pos++ {
		if b := c.peek(0); b == ':' && endsWord(c.peek(1), nested) || nested && isFlowPunct(b) {
			break
		}
	}
	return strings.TrimRight(c.src[start:c.pos], blanks)
}

func (p *parser) quoted(parent int) *Node {
	n := &Node{Kind: String, Offset: p.pos}
	quote := p.peek(0)
	var text strings.Builder
	for p.pos++; ; {
		switch b := p.peek(0); {
		case p.atEOF():
			fail(n.Offset, "quote %c is never closed", quote)
		case b == '\'' && b == quote && p.peek(1) == quote:
			text.WriteByte(b)
			p.pos += 2
		case b == quote:
			p.pos++
			n.Text = text.String()
			return n
		case b == '\\' && quote == '"':
			p.pos++
			if !p.atLineEnd() {
				text.WriteRune(p.escape())
			} else if breaks := p.quotedSpace(n, parent); breaks > 1 {
				text.WriteString(fold(breaks))
			}
		case isBlank(b) || isBreak(b):
			start := p.pos
			if breaks := p.quotedSpace(n, parent); breaks > 0 {
				text.WriteString(fold(breaks))
			} else {
				text.WriteString(p.src[start:p.pos])
			}
		default:
			text.WriteByte(b)
			p.pos++
		}
	}
}

// quotedSpace is skipBreaks within the quotes of n.
func (p *parser) quotedSpace(n *Node, parent int) int {
	breaks := p.skipBreaks()
	if breaks > 0 && !p.atEOF() && (p.indent <= parent || p.atDocumentEnd()) {
		if p.tabIndented() {
			fail(p.line+p.indent, tabMsg)
		}
		fail(n.Offset, "quote %c is never closed, or the lines inside it are not indented", p.src[n.Offset])
	}
	return breaks
}

// escape reads what follows a backslash in double quotes.
func (p *parser) escape() rune {
	const (
		names  = "0abt\tnvfre \"/\\N_"
		values = "\x00\a\b\t\t\n\v\f\r\x1b \"/\\\x85\xa0"
	)
	start, name := p.pos-1, p.peek(0)
	p.pos++
	if i := strings.IndexByte(names, name); i >= 0 {
		return rune(values[i])
	}
	r := rune(-1)
	switch name {
	case 'L':
		r = '\u2028'
	case 'P':
		r = '\u2029'
	case 'x':
		r = p.hex(2)
	case 'U':
		r = p.hex(8)
	case 'u':
		r = p.hex(4)
		if utf16.IsSurrogate(r) && strings.HasPrefix(p.src[p.pos:], `\u`) {
			p.pos += len(`\u`)
			if pair := utf16.DecodeRune(r, p.hex(4)); pair != utf8.RuneError {
				r = pair
			}
		}
	}
	if !utf8.ValidRune(r) {
		fail(start, `invalid escape in double quotes; write \\ for a backslash, or use single quotes`)
	}
	return r
}

// hex reads a number of exactly width digits, or returns -1.
func (p *parser) hex(width int) rune {
	end := p.pos + width
	if end > len(p.src) {
		return -1
	}
	v, err := strconv.ParseUint(p.src[p.pos:end], 16, 31)
	if err != nil {
		return -1
	}
	p.pos = end
	return rune(v)
}

// blockScalar reads a literal (|) or folded (>) scalar, and stops at the first
// thing after it.
func (p *parser) blockScalar(parent int) *Node {
	n := &Node{Kind: String, Offset: p.pos}
	folded := p.peek(0) == '>'
	chomp, indent := p.blockHeader(parent)
	var text strings.Builder
	breaks, afterProse := 0, false
	for ; p.line < len(p.src); p.nextLine() {
		if p.atLineEnd() && !p.tabIndented() && p.indent <= indent {
			breaks++
			continue
		}
		if p.indent < indent || p.atBoundary() {
			if p.tabIndented() {
				fail(p.line+p.indent, tabMsg)
			}
			break
		}
		p.pos = p.line + indent
		line := p.restOfLine()
		prose := folded && !isBlank(line[0])
		if prose && afterProse {
			text.WriteString(fold(breaks))
		} else {
			text.WriteString(strings.Repeat("\n", breaks))
		}
		text.WriteString(line)
		breaks, afterProse = 1, prose
	}
	if chomp == '+' {
		text.WriteString(strings.Repeat("\n", breaks))
	} else if chomp != '-' && text.Len() > 0 {
		text.WriteByte('\n')
	}
	n.Text = text.String()
	p.skip()
	return n
}

// blockHeader reads the first line of a block scalar. It returns the chomping
// indicator, if any, and the indentation of the text.
func (p *parser) blockHeader(parent int) (chomp byte, indent int) {
	start := p.pos
	for p.pos++; ; p.pos++ {
		if b := p.peek(0); chomp == 0 && (b == '+' || b == '-') {
			chomp = b
		} else if indent == 0 && '1' <= b && b <= '9' {
			indent = max(parent, 0) + int(b-'0')
		} else {
			break
		}
	}
	if p.skipBlanks(); !p.atLineEnd() && !p.atComment() {
		fail(p.pos, "text after %q must start on the next line; or quote the whole value", p.src[start])
	}
	p.nextLine()
	if indent == 0 {
		indent = p.detectIndent(parent)
	}
	return chomp, indent
}

// detectIndent looks ahead for the indentation of a block scalar's first text.
func (p *parser) detectIndent(parent int) int {
	c, widest := p.cursor, parent+1
	for ; c.line < len(c.src) && c.atLineEnd() && !c.tabIndented(); c.nextLine() {
		widest = max(widest, c.indent)
	}
	if c.indent <= parent || c.line == len(c.src) || c.atBoundary() {
		return widest
	}
	if c.indent < widest {
		fail(c.pos, "a blank line above this text is indented more than the text; remove its spaces")
	}
	return c.indent
}
