package tools

import (
	"fmt"
	"strconv"
	"strings"
	"unicode"
)

// A question must fit on a screen, or its start would scroll out of sight.
const (
	maxQuestion      = 1500 // bytes
	maxQuestionLines = 20
)

// question asks about the whole of a command, or fails if it is too long for that.
func (c command) question() (string, error) {
	var b strings.Builder
	fmt.Fprintf(&b, "the model wants to run this command:\n  %s\n", quoteWords(c.argv))
	if c.stdin != "" {
		b.WriteString("with this stdin:\n")
		for line := range strings.Lines(c.stdin) {
			fmt.Fprintf(&b, "  %s\n", quote(line))
		}
	}
	if b.Len() > maxQuestion || strings.Count(b.String(), "\n") > maxQuestionLines {
		return "", fmt.Errorf("the command and its stdin are too long to show to the user, who is asked about at most %d bytes in %d lines", maxQuestion, maxQuestionLines)
	}
	return b.String() + "Run it?", nil
}

// quoteWords joins words so that none can pose as several, or as anything else.
func quoteWords(words []string) string {
	quoted := make([]string, len(words))
	for i, word := range words {
		quoted[i] = word
		if word == "" || strings.ContainsFunc(word, needsQuotes) {
			quoted[i] = quote(word)
		}
	}
	return strings.Join(quoted, " ")
}

func needsQuotes(r rune) bool { return r <= ' ' || r > '~' || strings.ContainsRune(`"'\`, r) }

// quote is strconv.Quote, but escapes all that is not ASCII unless it is a
// letter of a left-to-right script in wide use. Unicode's printable characters
// include blanks, invisible marks, lookalikes of the quotation mark, and letters
// that reorder their neighbours.
func quote(text string) string {
	var b strings.Builder
	for _, r := range text {
		if unicode.IsLetter(r) && unicode.In(r, unicode.Latin, unicode.Greek, unicode.Cyrillic, unicode.Han, unicode.Hiragana, unicode.Katakana) {
			b.WriteRune(r)
			continue
		}
		escaped := strconv.QuoteToASCII(string(r))
		b.WriteString(escaped[1 : len(escaped)-1])
	}
	return `"` + b.String() + `"`
}
