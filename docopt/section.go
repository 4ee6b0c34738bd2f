package docopt

import (
	"slices"
	"strings"
)

// A usageSection is the lines [first, end) of a docstring, and their patterns.
type usageSection struct {
	first, end int
	patterns   [][]piece // the tokens of each, less the program's name
}

// findUsageHeading returns the line of the heading and what follows its colon.
// A plain "Usage:" wins over "Program usage:", which may well be prose.
func findUsageHeading(lines []line) (index int, rest piece, err error) {
	index = -1
	plain := false
	for i, l := range lines {
		label, after := cutLabel(l.piece)
		before, ok := strings.CutSuffix(label, "usage")
		if !ok {
			before, ok = strings.CutSuffix(label, "用法")
		}
		switch {
		case !ok:
		case before == "" && plain:
			if l.indent <= lines[index].indent {
				return 0, rest, syntaxErrorf(l.at, "second usage section; list every pattern under the first")
			}
		case before == "":
			index, rest, plain = i, after, true
		case index < 0 && (len(strings.Fields(before)) == 1 || strings.HasSuffix(before, ". ")):
			index, rest = i, after
		}
	}
	if index < 0 {
		return 0, rest, &SyntaxError{Msg: ErrNoUsage.Error(), cause: ErrNoUsage}
	}
	return index, rest, nil
}

func findUsage(lines []line) (*usageSection, error) {
	first, rest, err := findUsageHeading(lines)
	if err != nil {
		return nil, err
	}
	heading, i := lines[first], first
	for rest.text == "" && i+1 < len(lines) {
		i++
		rest = lines[i].piece
	}
	if rest.text == "" || isHeading(rest) {
		return nil, syntaxErrorf(heading.at, "the usage section has no pattern")
	}
	program := firstWord(rest.text)
	if strings.ContainsAny(program[:1], "<[(-") {
		return nil, syntaxErrorf(rest.at, "a usage pattern starts with the program's name, not with %s", program)
	}
	s := &usageSection{first, i + 1, [][]piece{tokenize(rest.from(len(program)))}}
	indent := lines[i].indent // of the line on which the latest pattern starts
	for i++; i < len(lines); i++ {
		l := lines[i]
		if l.text == "" {
			continue
		}
		name := firstWord(l.text)
		tokens, args := tokenize(l.piece), tokenize(l.from(len(name)))
		adjacent, nested := i == s.end, l.indent > heading.indent
		aligned := nested && l.indent == indent
		switch {
		case isHeading(l.piece):
			return s, nil
		case name == program && (adjacent || aligned):
			if isProse(args) && !(adjacent && nested) || !nested && isSentence(args) {
				return s, nil
			}
			s.patterns, indent = append(s.patterns, args), l.indent
		case !adjacent || isProse(tokens):
			return s, nil
		case continuesPattern(l, tokens, l.indent > indent):
			last := &s.patterns[len(s.patterns)-1]
			*last = append(*last, tokens...)
		case aligned && !isOption(name) && !isArgument(name) && slices.ContainsFunc(args, isSyntax):
			s.patterns = append(s.patterns, args) // the program goes by a second name
		default:
			return s, nil
		}
		s.end = i + 1
	}
	return s, nil
}

// continuesPattern reports whether l, which lacks the program's name, is the
// rest of a wrapped pattern rather than prose or a description.
func continuesPattern(l line, tokens []piece, deeper bool) bool {
	if len(tokens) == 0 {
		return true
	}
	if preset, _ := findDefault(l.piece); preset != nil {
		return false
	}
	if strings.ContainsAny(l.text[:1], "[(|)]") {
		return deeper || l.text[0] != '(' || strings.ContainsAny(l.text, "<|-")
	}
	_, after := cutGap(l.text)
	if more := tokenize(piece{text: after}); len(more) > 0 && isPlain(more[0]) {
		return false
	}
	if deeper {
		return len(tokens) == 1 || !isSentence(tokens) && slices.ContainsFunc(tokens, func(t piece) bool { return !isPlain(t) })
	}
	return !slices.ContainsFunc(tokens, isPlain) && slices.ContainsFunc(tokens, isSyntax)
}

// isSyntax reports whether a token is one that prose seldom has.
func isSyntax(t piece) bool { return t.text == "..." || strings.ContainsAny(t.text[:1], "[]()|<-") }

// isPlain reports whether a token could be a command or a word of prose.
func isPlain(t piece) bool { return !isSyntax(t) && !isArgument(t.text) }

// isProse reports whether tokens have a sentence's punctuation or capital.
func isProse(tokens []piece) bool {
	if len(tokens) > 1 && isCapitalized(tokens[0].text) {
		return true
	}
	return slices.ContainsFunc(tokens, func(t piece) bool { return isPunctuated(t.text) })
}

// isSentence reports whether tokens have more bare words in a row than
// commands are likely to.
func isSentence(tokens []piece) bool {
	run := 0
	for _, t := range tokens {
		if run++; !isPlain(t) {
			run = 0
		}
		if run > 3 {
			return true
		}
	}
	return false
}

// tokenize splits one line of a pattern, leaving out a remark at its end.
// That starts with "#", or after a gap with a capital or three bare words.
func tokenize(p piece) []piece {
	var tokens []piece
	bare := p.at + strings.LastIndexAny(p.text, "[]()|<>=") + 1 // no syntax from here on
	for gap := false; p.text != ""; {
		n := wordLen(p.text, "[]()|…")
		word := p.text[:n]
		switch {
		case word == "#", gap && isCapitalized(word) && n < len(p.text) && p.text[n] == ' ':
			return tokens
		case gap && p.at >= bare && word != "" && isPlain(piece{text: word}) && len(strings.Fields(p.text)) >= 3:
			return tokens
		case strings.HasPrefix(p.text, "..."), strings.HasPrefix(p.text, "…"):
			n, word = 3, "..." // either is three bytes
		case n == 0:
			n, word = 1, p.text[:1]
		}
		tokens = append(tokens, piece{word, p.at})
		next := p.from(n)
		space := p.text[n : next.at-p.at]
		gap = strings.TrimPrefix(space, " ") != ""
		p = next
	}
	return tokens
}
