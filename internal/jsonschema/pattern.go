package jsonschema

import (
	"errors"
	"fmt"
	"regexp"
	"regexp/syntax"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf16"
)

// These are the contents of character classes that match as JavaScript's \s
// and \S do. Go's \s knows only the spaces of ASCII.
const (
	spaces    = `\p{Z}\x{FEFF}\t-\r`
	nonSpaces = `\x00-\x08\x0E-\x1F!-\x9F\xA1-\x{167F}\x{1681}-\x{1FFF}\x{200B}-\x{2027}\x{202A}-\x{202E}` +
		`\x{2030}-\x{205E}\x{2060}-\x{2FFF}\x{3001}-\x{FEFE}\x{FF00}-\x{10FFFF}`
)

// compilePattern compiles a regular expression written for JavaScript.
func compilePattern(pattern string) (*regexp.Regexp, error) {
	re, err := regexp.Compile(translate(pattern))
	var bad *syntax.Error
	if !errors.As(err, &bad) {
		return re, err
	}
	why := bad.Code.String() + " in " + quote(bad.Expr)
	starts := func(prefix string) bool { return strings.HasPrefix(bad.Expr, prefix) }
	switch {
	case starts("(?=") || starts("(?!") || starts("(?<=") || starts("(?<!"):
		why = "it has no lookahead or lookbehind"
	case bad.Code == syntax.ErrInvalidEscape && strings.ContainsAny(bad.Expr[:2], "123456789k"):
		why = "it has no backreferences"
	case bad.Code == syntax.ErrInvalidRepeatSize:
		why += " (1000 at most)"
	}
	return nil, fmt.Errorf("cannot be matched by RE2: %s", why)
}

// translate rewrites the escapes that Go lacks or gives another meaning.
func translate(pattern string) string {
	var b strings.Builder
	inClass := false
	for s := pattern; s != ""; {
		out, n := s[:1], 1
		switch {
		case s[0] == '[' || s[0] == ']':
			inClass = s[0] == '['
		case s[0] == '\\' && len(s) > 1:
			out, n = translateEscape(s, inClass)
		}
		b.WriteString(out)
		s = s[n:]
	}
	return b.String()
}

// translateEscape returns Go's form of the escape that starts s, and how many
// bytes of s the escape takes up.
func translateEscape(s string, inClass bool) (out string, n int) {
	if r, ok := codeUnit(s); ok {
		low, _ := codeUnit(s[6:])
		if pair := utf16.DecodeRune(r, low); pair != unicode.ReplacementChar {
			return fmt.Sprintf(`\x{%X}`, pair), 12
		}
		return fmt.Sprintf(`\x{%X}`, r), 6
	}
	switch {
	case strings.HasPrefix(s, `\u{`):
		return `\x{`, 3
	case s[1] == 's':
		out = spaces
	case s[1] == 'S':
		out = nonSpaces
	default:
		return s[:2], 2
	}
	if !inClass {
		out = "[" + out + "]"
	}
	return out, 2
}

// codeUnit reads a leading \uXXXX.
func codeUnit(s string) (rune, bool) {
	if len(s) < 6 || s[:2] != `\u` {
		return 0, false
	}
	n, err := strconv.ParseUint(s[2:6], 16, 16)
	return rune(n), err == nil
}
