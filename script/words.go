package script

import (
	"slices"
	"strconv"
	"strings"

	"github.com/aldrinleal/garrascript/yamlfm"
)

const argumentsPlaceholder = "$ARGUMENTS"

// readWordNames returns the position of each name under a skill's arguments key,
// which holds names with blanks between them, or a list.
func readWordNames(f field) map[string]int {
	var names []string
	if f.isScalar() {
		names = readNames(f)
	} else if !f.absent() {
		for _, item := range f.Items {
			if item.Kind == yamlfm.Mapping {
				item = item.Get("name")
			}
			names = append(names, f.child(item).text().text)
		}
	}
	positions := make(map[string]int)
	for i, name := range slices.Backward(names) { // the first of two equal names counts
		if isIdentifier(strings.ReplaceAll(name, "-", "_")) {
			positions[name] = i
		}
	}
	return positions
}

// readWordPlaceholder reads the $ARGUMENTS[n] or $name that text starts with.
// The width is 0 if there is none.
func (sc *scope) readWordPlaceholder(text string) (n node, width int) {
	if rest, ok := strings.CutPrefix(text, argumentsPlaceholder+"["); ok {
		after := strings.TrimLeft(rest, digits)
		index, err := strconv.ParseInt(rest[:len(rest)-len(after)], 10, 32)
		if err != nil || !strings.HasPrefix(after, "]") {
			return node{}, 0
		}
		width = len(text) - len(after) + len("]")
		return node{kind: wordNode, text: text[:width], word: int32(index)}, width
	}
	if !strings.HasPrefix(text, "$") || len(sc.wordNames) == 0 {
		return node{}, 0
	}
	// The longest name wins, as both from and from-branch may be declared.
	const longestName = 64
	head := text[1:min(len(text), longestName)]
	after := strings.TrimLeftFunc(head, func(r rune) bool { return r == '-' || isASCIIWordRune(r) })
	for width = len("$") + len(head) - len(after); width > 1; width-- {
		index, ok := sc.wordNames[text[1:width]]
		if ok && !startsInWord(text[width:]) {
			return node{kind: wordNode, word: int32(index)}, width
		}
	}
	return node{}, 0
}

// wordAt returns the word of the command line that the wordNode n takes.
func (r *renderer) wordAt(n node) (string, error) {
	if int(n.word) >= len(r.args.words) {
		return n.text, nil
	}
	return r.expandDash(r.args.words[n.word])
}

// expandDash returns stdin for the dash of an open script, and any other word as it is.
func (r *renderer) expandDash(word string) (string, error) {
	if r.defaultUsage && word == "-" {
		return r.requireStdin()
	}
	return word, nil
}

// withoutPlaced returns the words that no placeholder takes singly.
func (r *renderer) withoutPlaced(words []string) []string {
	isPlaced := make(map[int]bool)
	for n := range r.messages.placeholders(wordNode) {
		isPlaced[int(n.word)] = true
	}
	var rest []string
	for i, word := range words {
		if !isPlaced[i] {
			rest = append(rest, word)
		}
	}
	return rest
}

// joinInput returns words with spaces between them and then, below a blank line,
// the text of stdin. An empty pipe is no input.
func joinInput(words []string, piped string) []string {
	var pieces []string
	for i, word := range words {
		if i > 0 {
			pieces = append(pieces, " ")
		}
		pieces = append(pieces, word)
	}
	switch {
	case isBlank(piped):
		return pieces
	case allBlank(pieces):
		return []string{piped}
	}
	return append(pieces, "\n\n", piped)
}

// readArgumentHint returns a skill's argument-hint on one line, or "". It is often
// written as [file], which YAML takes for a list.
func readArgumentHint(front field) string {
	f := front.get("argument-hint")
	hint := f.text().text
	if !f.absent() && f.Kind == yamlfm.Sequence {
		line, _, _ := strings.Cut(f.in.text[f.Offset:], "\n")
		if strings.HasPrefix(line, "[") {
			hint = line[:strings.LastIndexByte(line, ']')+1]
		}
	}
	return strings.Join(strings.Fields(hint), " ")
}

// hasInlineCommand reports whether text has a !`command`, whose output other hosts
// put in its place. The mark must start a word: "Done!`x`" is prose.
func hasInlineCommand(text string) bool {
	for line := range strings.Lines(text) {
		_, command, found := strings.Cut(" "+strings.ReplaceAll(line, "\t", " "), " !`")
		if found && strings.Index(command, "`") > 0 {
			return true
		}
	}
	return false
}
