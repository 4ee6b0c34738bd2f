package docopt

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// An entry is the description of one parameter, with its continuation lines.
type entry struct {
	piece
	listed bool // in an options section
}

// OptionSections returns the "Options:" sections of free prose, and nothing
// else of it. The result can be appended to a usage section, after a blank line.
func OptionSections(text string) string {
	_, sections := findEntries(text, splitLines(text), nil)
	parts := make([]string, len(sections))
	for i, s := range sections {
		parts[i] = s.text
	}
	return strings.Join(parts, "\n\n")
}

// findEntries returns the descriptions among lines, and the options sections.
// Only a word in mentioned can start the description of an argument or command.
func findEntries(doc string, lines []line, mentioned map[string][]string) (entries []entry, sections []piece) {
	var (
		listed, open   bool // within an options section; within an entry
		headingIndent  int
		indent, column int // of the open entry, and of its text
	)
	for i, l := range lines {
		if l.text == "" {
			continue
		}
		adjacent := i > 0 && lines[i-1].text != ""
		if rest, ok := cutOptionsHeading(l.piece); ok && !(open && l.indent >= column) {
			listed, open, headingIndent = true, false, l.indent
			sections = append(sections, piece{at: l.start})
			l.piece, l.indent = rest, advance(0, doc[l.start:rest.at])
		}
		deeper := open && l.indent > indent
		wrapped := open && l.indent >= column
		flush := open && adjacent && !isOption(l.text) && !isHeading(l.piece) && // as when indentation is lost
			(l.indent == indent || l.indent > headingIndent)
		switch {
		case l.text == "":
		case !wrapped && startsOption(l.text), !deeper && startsPositional(l.text, mentioned):
			entries = append(entries, entry{l.piece, listed})
			open, indent, column = true, l.indent, textColumn(l)
		case deeper, flush, open && startsDefault(l.piece):
			last := &entries[len(entries)-1]
			last.text = doc[last.at:l.end()]
		default:
			open, listed = false, listed && l.indent > headingIndent
			if listed || startsDefault(l.piece) {
				entries = append(entries, entry{l.piece, listed}) // describes nothing, so must hold no default
			}
		}
		if listed {
			last := &sections[len(sections)-1]
			last.text = doc[last.at:l.end()]
		}
	}
	return entries, sections
}

// textColumn returns the column from which a line is too deep to start the
// entry after l: that of l's description, if a gap sets it off.
func textColumn(l line) int {
	if _, after := cutGap(l.text); after != "" {
		return max(l.indent+5, advance(l.indent, l.text[:len(l.text)-len(after)]))
	}
	return l.indent + 12
}

func startsDefault(p piece) bool {
	_, ok := cutDefaultLabel(piece{text: strings.TrimLeft(p.text, "[【 ")})
	return ok && strings.IndexAny(p.text, "[【") == 0
}

// optionName returns the option that s starts with, or "".
func optionName(s string) string {
	if !isOption(s) {
		return ""
	}
	if isLong(s) {
		name, _, _ := strings.Cut(s[:wordLen(s, ",=[|/:：，")], "<")
		if r, _ := utf8.DecodeRuneInString(name[2:]); unicode.IsLetter(r) || unicode.IsDigit(r) {
			return name
		}
		return ""
	}
	r, size := utf8.DecodeRuneInString(s[1:])
	name, rest := s[:1+size], s[1+size:]
	attached := rest[:wordLen(rest, ",=[|/:：，")]
	if !unicode.IsLetter(r) && !unicode.IsDigit(r) && r != '?' || attached != "" && !isArgument(attached) {
		return ""
	}
	return name
}

func startsOption(s string) bool { return optionName(s) != "" }

// cutPositional splits "<name>  text" or "FILE...: text".
func cutPositional(s string) (key, text string) {
	n := wordLen(s, ":：")
	return s[:n], trimSeparator(strings.TrimPrefix(s[n:], "..."))
}

func trimSeparator(text string) string {
	return strings.TrimPrefix(strings.TrimSpace(strings.TrimLeft(text, ":：")), "- ")
}

func startsPositional(s string, mentioned map[string][]string) bool {
	key, _ := cutPositional(s)
	head, after := cutGap(s)
	if _, ok := mentioned[key]; !ok {
		return strings.HasPrefix(key, "<") && head == key && after != ""
	}
	return isArgument(key) || after != "" && strings.TrimRight(head, ":") == key
}

// readOption reads an entry such as "-t, --tone=<tone>  How it should feel."
// Where one space leaves it unclear whether a word is a value or starts the
// description, mentioned decides.
func readOption(e entry, mentioned map[string][]string) (*param, error) {
	preset, err := findDefault(e.piece)
	if err != nil {
		return nil, err
	}
	p := &param{Param: Param{Role: Option}, preset: preset}
	first, _, _ := strings.Cut(e.text, "\n")
	rest := piece{strings.TrimSpace(first), e.at}
	for name := optionName(rest.text); name != ""; name = optionName(rest.text) {
		p.names = append(p.names, name)
		s := rest.text[len(name):]
		if strings.HasPrefix(s, "[=") {
			return nil, optionalValueError(rest.at + len(name))
		}
		n := 0
		switch word := s[min(1, len(s)):]; {
		case strings.HasPrefix(s, "="):
			n, p.equals = 1+wordLen(word, ""), p.equals || !isLong(name)
		case strings.HasPrefix(s, " ") && p.takes(word, mentioned):
			n = 1 + wordLen(word, "")
		default:
			n = wordLen(s, ",|/:：，")
		}
		p.valued = p.valued || n > 0
		rest = rest.from(len(rest.text) - len(strings.TrimLeft(strings.TrimPrefix(s[n:], "..."), ",|/，")))
		if gap := e.text[:rest.at-e.at]; strings.HasSuffix(gap, "  ") && slices.ContainsFunc(p.names, isLong) {
			break
		}
	}
	p.Description = trimSeparator(unwrap(e.text[rest.at-e.at:]))
	p.Key = p.names[0]
	if i := slices.IndexFunc(p.names, isLong); i >= 0 {
		p.Key = p.names[i]
		if i := slices.IndexFunc(p.names, func(s string) bool { return !isLong(s) }); i >= 0 {
			p.Short = p.names[i]
		}
	}
	return p, nil
}

func optionalValueError(at int) error {
	return syntaxErrorf(at, "an option's value cannot be optional; write --name=<value> and give it a default")
}

// takes reports whether s, which follows one of p's names after a single space,
// starts with the name of a value.
func (p *param) takes(s string, mentioned map[string][]string) bool {
	n := wordLen(s, "")
	word, after := strings.TrimSuffix(s[:n], ","), s[n:]
	if word == "" || strings.ContainsAny(word[:1], "-[(|/") || isPunctuated(word) {
		return false
	}
	gap := strings.HasPrefix(after, "  ") || strings.HasPrefix(after, "\t")
	if gap || strings.ContainsAny(word[:1], "<{") || startsOption(strings.TrimSpace(after)) {
		return true
	}
	followers := slices.Concat(mentioned[p.names[0]], mentioned[p.names[len(p.names)-1]])
	switch {
	case slices.Contains(followers, word):
		return true
	case !isUpper(word):
		return false
	case after == "" || p.preset != nil || slices.Contains(followers, "="):
		return true
	}
	// "-f FILE input file", but "--json JSON output" and "-q A quiet run".
	next, _ := utf8.DecodeRuneInString(strings.TrimSpace(after))
	ordinary := []string{"A", "I", "ASCII", "CSV", "HTML", "JSON", "TSV", "XML", "YAML"}
	return !unicode.IsLower(next) || len(followers) == 0 && !slices.Contains(ordinary, word)
}
