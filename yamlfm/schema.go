package yamlfm

import "strings"

const digits = "0123456789"

// resolve returns the kind that the core schema gives a plain scalar.
func resolve(s string) Kind {
	switch s {
	case "~", "null", "Null", "NULL":
		return Null
	case "true", "True", "TRUE", "false", "False", "FALSE":
		return Bool
	case ".nan", ".NaN", ".NAN":
		return Float
	}
	if strings.HasPrefix(s, "0o") && madeOf(s[2:], "01234567") ||
		strings.HasPrefix(s, "0x") && madeOf(s[2:], digits+"abcdefABCDEF") ||
		madeOf(unsigned(s), digits) {
		return Int
	}
	switch unsigned(s) {
	case ".inf", ".Inf", ".INF":
		return Float
	}
	if _, ok := cutDecimal(s); ok {
		return Float
	}
	return String
}

// A decimal is a number in base ten, cut into its parts as written.
type decimal struct {
	whole    string // without the sign
	fraction string // with the point
	exponent string // with the e
}

// cutDecimal reports whether s is a number in base ten, and gives its parts.
func cutDecimal(s string) (d decimal, ok bool) {
	s = unsigned(s)
	d.exponent = strings.TrimLeft(s, digits)
	d.whole = strings.TrimSuffix(s, d.exponent)
	if rest := d.exponent; strings.HasPrefix(rest, ".") {
		d.exponent = strings.TrimLeft(rest[1:], digits)
		d.fraction = strings.TrimSuffix(rest, d.exponent)
	}
	if e := d.exponent; e != "" && (e[0] != 'e' && e[0] != 'E' || !madeOf(unsigned(e[1:]), digits)) {
		return d, false
	}
	return d, d.whole != "" || len(d.fraction) > 1
}

func unsigned(s string) string {
	if s != "" && (s[0] == '+' || s[0] == '-') {
		return s[1:]
	}
	return s
}

// madeOf reports whether s is one or more characters of set.
func madeOf(s, set string) bool { return s != "" && strings.TrimLeft(s, set) == "" }
