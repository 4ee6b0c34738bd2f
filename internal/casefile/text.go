package casefile

import (
	"errors"
	"strconv"
	"strings"
	"unicode/utf8"
)

// Requests and replies spell a text in one way. A single line follows its
// label, in Go's quotes if need be. Several lines go below the label,
// indented, each after a bar or in quotes; newlines lie between them.

// printable reports whether s is a line in which every character shows.
func printable(s string) bool {
	return utf8.ValidString(s) && !strings.ContainsFunc(s, func(r rune) bool { return r != '\t' && !strconv.IsGraphic(r) })
}

func formatInline(s string) string {
	if s == "" || s[0] == '"' || s != strings.TrimSpace(s) || !printable(s) {
		return strconv.Quote(s)
	}
	return s
}

func parseInline(s string) (string, error) {
	if strings.HasPrefix(s, `"`) {
		return unquote(s)
	}
	return s, nil
}

func unquote(s string) (string, error) {
	text, err := strconv.Unquote(s)
	if err != nil || s[0] != '"' {
		return "", errors.New(`want one string in double quotes, with escapes such as \n, \" and \xff`)
	}
	return text, nil
}

func formatText(b *strings.Builder, label, text string) {
	b.WriteString(label)
	if !strings.Contains(text, "\n") {
		if text != "" {
			b.WriteString(" " + formatInline(text))
		}
		b.WriteString("\n")
		return
	}
	b.WriteString("\n")
	for line := range strings.SplitSeq(text, "\n") {
		switch {
		case line == "":
			b.WriteString("  |\n")
		case printable(line) && line == strings.TrimRight(line, " \t"):
			b.WriteString("  | " + line + "\n")
		default:
			b.WriteString("  " + strconv.Quote(line) + "\n")
		}
	}
}

// parseText reads the text that starts with inline, the rest of its label's
// line, or stands in the lines below. It reports how many of those it took,
// which after an error is the way to the line at fault.
func parseText(inline string, below []string) (text string, taken int, err error) {
	if inline != "" {
		text, err = parseInline(inline)
		return text, 0, err
	}
	var lines []string
	for _, line := range below {
		line = strings.TrimLeft(line, " \t")
		if rest, ok := strings.CutPrefix(line, "|"); ok {
			line = strings.TrimPrefix(rest, " ")
		} else if !strings.HasPrefix(line, `"`) {
			break
		} else if line, err = unquote(strings.TrimRight(line, " \t")); err != nil {
			return "", len(lines) + 1, err
		}
		lines = append(lines, line)
	}
	return strings.Join(lines, "\n"), len(lines), nil
}
