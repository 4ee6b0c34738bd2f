package casefile

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
)

// operators mean something to a shell and nothing here. They must be
// quoted, so that nobody takes them for a pipe or a redirection.
const operators = "|&;<>"

var errOpenQuote = errors.New("a quote is never closed")

// splitWords splits a line as a shell does, and expands nothing.
func splitWords(line string) ([]string, error) {
	var words []string
	for {
		line = strings.TrimLeft(line, " \t")
		if line == "" || line[0] == '#' {
			return words, nil
		}
		var word strings.Builder
		for line != "" && line[0] != ' ' && line[0] != '\t' {
			var err error
			if line, err = readPiece(&word, line); err != nil {
				return nil, err
			}
		}
		words = append(words, word.String())
	}
}

// readPiece moves one byte or one quoted run from s to word.
func readPiece(word *strings.Builder, s string) (rest string, err error) {
	switch {
	case strings.HasPrefix(s, "$'"):
		return readEscaped(word, s[2:])
	case s[0] == '"':
		return readDoubleQuoted(word, s[1:])
	case s[0] == '\'':
		text, rest, closed := strings.Cut(s[1:], "'")
		if !closed {
			return "", errOpenQuote
		}
		word.WriteString(text)
		return rest, nil
	case s == `\`:
		return "", errors.New("a line cannot be continued with a backslash")
	case s[0] == '\\':
		s = s[1:]
	case strings.Contains(operators, s[:1]):
		return "", fmt.Errorf("no shell runs this line; quote the %s, or give input in a stdin section", s[:1])
	}
	word.WriteByte(s[0])
	return s[1:], nil
}

func readDoubleQuoted(word *strings.Builder, s string) (rest string, err error) {
	for ; s != ""; s = s[1:] {
		if s[0] == '"' {
			return s[1:], nil
		}
		if s[0] == '\\' && len(s) > 1 && strings.Contains("\"\\$`", s[1:2]) {
			s = s[1:]
		}
		word.WriteByte(s[0])
	}
	return "", errOpenQuote
}

// readEscaped reads the inside of $'...'.
func readEscaped(word *strings.Builder, s string) (rest string, err error) {
	for s != "" {
		if s[0] == '\'' {
			return s[1:], nil
		}
		r, multibyte, tail, err := strconv.UnquoteChar(s, '\'')
		if err != nil {
			return "", errors.New(`unknown escape in $'...'; write a backslash as \\`)
		}
		if multibyte {
			word.WriteRune(r)
		} else {
			word.WriteByte(byte(r))
		}
		s = tail
	}
	return "", errOpenQuote
}

// quoteWord spells any bytes as one word.
func quoteWord(s string) string {
	switch {
	case !printable(s) || strings.Contains(s, "'"):
		quoted := strconv.Quote(s)
		return "$'" + strings.NewReplacer(`\\`, `\\`, `\"`, `"`, `'`, `\'`).Replace(quoted[1:len(quoted)-1]) + "'"
	case s == "" || strings.ContainsAny(s, operators+" \t\"\\#$`()*?[]{}~!"):
		return "'" + s + "'"
	}
	return s
}
