package docopt

import (
	"strings"
	"unicode"
	"unicode/utf8"
)

// A piece is a part of the docstring and its byte offset there.
type piece struct {
	text string
	at   int
}

func (p piece) end() int { return p.at + len(p.text) }

// from returns what follows the first i bytes, less leading space.
func (p piece) from(i int) piece {
	rest := strings.TrimLeftFunc(p.text[i:], unicode.IsSpace)
	return piece{rest, p.end() - len(rest)}
}

// A line is a line of the docstring without the space round it.
type line struct {
	piece
	start  int // offset of the indentation
	indent int // in columns
}

func splitLines(doc string) []line {
	var lines []line
	body := strings.TrimPrefix(doc, "\ufeff")
	start := len(doc) - len(body)
	for raw := range strings.Lines(body) {
		p := piece{strings.TrimRightFunc(raw, unicode.IsSpace), start}.from(0)
		lines = append(lines, line{p, start, advance(0, doc[start:p.at])})
		start += len(raw)
	}
	return lines
}

// advance returns the column reached by printing s from the given one.
func advance(column int, s string) int {
	for _, r := range s {
		if column++; r == '\t' {
			column = (column + 7) / 8 * 8
		}
	}
	return column
}

// cutLabel splits "label: rest" at an ASCII or full-width colon. The label is
// in lower case, and empty unless it is made of words alone.
func cutLabel(p piece) (label string, rest piece) {
	i := strings.IndexAny(p.text, ":：")
	if i < 0 || strings.HasPrefix(p.text, "-") || strings.ContainsAny(p.text[:i], "<[(|=") {
		return "", p
	}
	_, size := utf8.DecodeRuneInString(p.text[i:])
	return strings.ToLower(strings.TrimSpace(p.text[:i])), p.from(i + size)
}

// cutOptionsHeading returns what follows a heading such as "Global options:".
func cutOptionsHeading(p piece) (rest piece, ok bool) {
	label, rest := cutLabel(p)
	named := strings.HasSuffix(label, "options") || strings.HasSuffix(label, "选项")
	return rest, named && (rest.text == "" || rest.text[0] == '-')
}

// isHeading reports whether p opens a section of any kind.
func isHeading(p piece) bool {
	_, options := cutOptionsHeading(p)
	label, rest := cutLabel(p)
	return options || label != "" && rest.text == "" && len(strings.Fields(label)) <= 3
}

// cutGap splits s at the first tab or run of spaces.
func cutGap(s string) (before, after string) {
	for i := range len(s) {
		if s[i] == '\t' || strings.HasPrefix(s[i:], "  ") {
			return s[:i], strings.TrimSpace(s[i:])
		}
	}
	return s, ""
}

// wordLen returns how many bytes of s come before a space or one of stops.
// Neither counts between angle brackets.
func wordLen(s, stops string) int {
	inside := false
	for i, r := range s {
		switch {
		case r == '<':
			n := strings.IndexAny(s[i+1:], "<>")
			inside = n >= 0 && s[i+1+n] == '>'
		case r == '>':
			inside = false
		case inside:
		case unicode.IsSpace(r) || strings.ContainsRune(stops, r) || strings.HasPrefix(s[i:], "..."):
			return i
		}
	}
	return len(s)
}

func firstWord(s string) string {
	if i := strings.IndexFunc(s, unicode.IsSpace); i >= 0 {
		return s[:i]
	}
	return s
}

func isUpper(s string) bool { return s == strings.ToUpper(s) && s != strings.ToLower(s) }

func isArgument(s string) bool {
	return strings.HasPrefix(s, "<") && strings.HasSuffix(s, ">") || isUpper(s) && s[0] != '-'
}

func isOption(s string) bool { return len(s) > 1 && s[0] == '-' && s != "--" }

func isLong(s string) bool { return strings.HasPrefix(s, "--") }

// isCapitalized reports whether s starts as a sentence does.
func isCapitalized(s string) bool {
	r, _ := utf8.DecodeRuneInString(s)
	return unicode.IsUpper(r) && !isUpper(s)
}

// isPunctuated reports whether a word holds the punctuation of a sentence.
func isPunctuated(word string) bool {
	stem := strings.TrimRight(word, ".,;:!?")
	return stem != word && stem != "" || strings.ContainsAny(word, "。，；：！？")
}

// unwrap joins the lines of s with single spaces.
func unwrap(s string) string {
	var parts []string
	for l := range strings.Lines(s) {
		if l = strings.TrimSpace(l); l != "" {
			parts = append(parts, l)
		}
	}
	return strings.Join(parts, " ")
}
