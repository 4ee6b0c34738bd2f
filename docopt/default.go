package docopt

import (
	"strings"
	"unicode/utf8"
)

// findDefault returns the x of the "[default: x]" in p, placed at its bracket,
// or nil if there is none.
func findDefault(p piece) (found *piece, err error) {
	for {
		i := strings.IndexAny(p.text, "[【")
		if i < 0 {
			return found, nil
		}
		open := p.at + i
		_, size := utf8.DecodeRuneInString(p.text[i:])
		p = p.from(i + size)
		rest, ok := cutDefaultLabel(p)
		if !ok {
			continue
		}
		value, ok := cutBracket(rest.text)
		if !ok {
			return nil, syntaxErrorf(open, `the default is never closed; add "]"`)
		}
		if p, value = rest.from(len(value)), unwrap(value); found == nil {
			found = &piece{value, open}
		} else if value != found.text {
			return nil, syntaxErrorf(open, "one description has two defaults, %q and %q", found.text, value)
		}
	}
}

// cutDefaultLabel returns what follows the "default:", "default=" or
// "default " that p starts with.
func cutDefaultLabel(p piece) (rest piece, ok bool) {
	for _, label := range []string{"default value", "defaults to", "default is", "defaults", "default", "默认值", "默认"} {
		if len(p.text) > len(label) && strings.EqualFold(p.text[:len(label)], label) {
			rest = p.from(len(label))
			r, size := utf8.DecodeRuneInString(rest.text)
			if strings.ContainsRune(":：=", r) {
				return rest.from(size), true
			}
			// "[default | all]" and "[default <name>]" are parts of a pattern.
			if spaced := rest.at > p.at+len(label); spaced && !strings.ContainsRune("]|<", r) {
				return rest, true
			}
			if strings.ContainsRune("])", r) {
				break
			}
		}
	}
	return p, false
}

// cutBracket returns what precedes the bracket that closes one already open,
// or the last closing bracket where they do not pair up.
func cutBracket(s string) (inside string, ok bool) {
	depth := 1
	for i, r := range s {
		switch r {
		case '[', '【':
			depth++
		case ']', '】':
			inside, ok = s[:i], true
			if depth--; depth == 0 {
				return inside, true
			}
		}
	}
	return inside, ok
}

// remarkedDefault returns the x of a "(default: x)" in a description, or nil.
// Parentheses often hold prose, so x must be one word or quoted.
func remarkedDefault(description string) *piece {
	for s := description; ; {
		var ok bool
		if _, s, ok = strings.Cut(s, "("); !ok {
			return nil
		}
		rest, ok := cutDefaultLabel(piece{text: s}.from(0))
		if !ok || rest.text == "" {
			continue
		}
		value, after := rest.text, ""
		if quote := value[:1]; strings.Contains("\"'`", quote) {
			value, after, _ = strings.Cut(value[1:], quote)
		} else if n := strings.IndexAny(value, " \t()"); n > 0 {
			value, after = value[:n], value[n:]
			if bare := strings.EqualFold(strings.TrimSpace(s[:rest.at]), "default"); bare && isLetter(value[0]) {
				continue // "(default behaviour)"
			}
		}
		if strings.HasPrefix(strings.TrimSpace(after), ")") {
			return &piece{text: value}
		}
	}
}
