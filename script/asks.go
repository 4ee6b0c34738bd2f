package script

import (
	"strings"
	"unicode/utf8"
)

// AsksFor reports whether the script's own text tells the model to use the
// named tool: "call exit", "the `write` tool", and for exit also "exit with".
// A skill that was not written for grsc means something else by such words.
func (s *Script) AsksFor(tool string) bool {
	if s.plain || s.NoTools {
		return false
	}
	return asksFor(s.Help, tool) || asksFor(s.messages.system.text, tool) || asksFor(s.messages.user.text, tool)
}

// asksFor looks at the words on either side of each mention of tool.
func asksFor(text, tool string) bool {
	text = strings.ToLower(text)
	for at := 0; ; at += len(tool) {
		i := strings.Index(text[at:], tool)
		if i < 0 {
			return false
		}
		at += i
		before, after := text[:at], text[at+len(tool):]
		if endsInWord(before) || startsInWord(after) {
			continue
		}
		before, _ = cutLastWord(before, "the")
		if _, ok := cutLastWord(before, "call"); ok || firstWordIs(after, "tool") || tool == "exit" && firstWordIs(after, "with") {
			return true
		}
	}
}

// wordGap is what may stand between the words of a phrase in Markdown.
const wordGap = " \t\n`*\"'“”‘’"

func cutLastWord(text, word string) (string, bool) {
	if rest, ok := strings.CutSuffix(strings.TrimRight(text, wordGap), word); ok && !endsInWord(rest) {
		return rest, true
	}
	return text, false
}

func firstWordIs(text, word string) bool {
	rest, ok := strings.CutPrefix(strings.TrimLeft(text, wordGap), word)
	return ok && !startsInWord(rest)
}

// Only ASCII continues a word: Chinese runs on with no space after one.
func startsInWord(text string) bool {
	return text != "" && text[0] < utf8.RuneSelf && isWordRune(rune(text[0]))
}

func endsInWord(text string) bool { return text != "" && startsInWord(text[len(text)-1:]) }
