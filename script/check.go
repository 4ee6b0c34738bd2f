package script

import (
	"maps"
	"slices"
	"strings"

	"github.com/aldrinleal/garrascript/docopt"
	"github.com/aldrinleal/garrascript/internal/typo"
)

// MaxFindings is the number of findings at which [Script.Check] stops.
const MaxFindings = 100

// Check returns what would fail in the script's text and what is probably a
// slip, in no order. Settings are the caller's to check; env is as in [Input].
func (s *Script) Check(env func(name string) (string, error)) []*Error {
	c := checker{Script: s, used: make(map[string]bool)}
	c.checkShebang()
	if s.isLLM { // its placeholders define its names, and it has no tools
		return c.found
	}
	c.keys = s.keysByName()
	c.names = append(slices.Sorted(maps.Keys(c.keys)), stdinKey)
	for _, t := range []template{s.messages.system, s.messages.user} {
		c.checkSlots(t, env)
		c.checkBraces(t)
		if !s.plain && !s.hasSetting("predicate") && !s.AsksFor("exit") {
			c.checkWording(t)
		}
	}
	if !s.defaultUsage && !s.appendsArgs && !s.messages.has(argumentsSlot) {
		c.checkUnused()
	}
	return c.found
}

type checker struct {
	*Script
	keys  map[string][]string // as in a compiler
	names []string            // all that a placeholder may name
	used  map[string]bool     // the keys that placeholders name, or are meant to
	found []*Error
}

func (c *checker) full() bool { return len(c.found) >= MaxFindings }

func (c *checker) report(e excerpt, i int, format string, args ...any) {
	if !c.full() {
		c.found = append(c.found, c.src.errorf(c.src.locate(e, i), format, args...))
	}
}

func (c *checker) checkShebang() {
	if c.Shebang == "" {
		return
	}
	at := strings.Index(c.src.text, "#!")
	if strings.HasPrefix(c.saved, "\uFEFF") {
		c.report(excerpt{}, 0, "a byte order mark hides the shebang; save the file as UTF-8 without BOM")
	}
	if at > 0 {
		c.report(excerpt{}, at, "a shebang works only at the very start of the file; remove the blanks before it")
	}
	_, line, _ := strings.Cut(c.saved, "#!")
	if end := strings.IndexAny(line, "\r\n"); end >= 0 && line[end] == '\r' {
		c.report(excerpt{}, at+len("#!")+end, "the shebang ends in a carriage return; save the file with LF line ends")
	}
}

func (c *checker) checkSlots(t template, env func(string) (string, error)) {
	isPathless := make(map[string]bool)
	for _, p := range c.usage.Params() {
		isPathless[p.Key] = p.Kind == docopt.Flag || p.Kind == docopt.Count
	}
	for _, s := range t.slots {
		switch s.kind {
		case paramSlot, fileSlot:
			c.used[s.text] = true
			if s.kind == fileSlot && isPathless[s.text] {
				c.report(t.excerpt, int(s.at), "%s takes no value, so it cannot name a file", s.text)
			}
		case envSlot:
			if _, err := env(s.text); err != nil && !c.full() {
				c.found = append(c.found, c.src.envError(t, s, err))
			}
		}
	}
}

// checkBraces looks at what is written as a placeholder, but stays as it is.
func (c *checker) checkBraces(t template) {
	filled := make(map[int]bool)
	for _, s := range t.slots {
		if s.kind != literalSlot {
			filled[int(s.at)] = true
		}
	}
	for i := range len(t.text) {
		inner, ok := cutBraces(t.text[i:])
		name := strings.Trim(inner, blanks)
		if !ok || filled[i] || c.full() || !isNameLike(name) || isGitHubExpression(t.text[:i], inner) {
			continue
		}
		meant := c.meaning(name)
		// Other tools' templates have such names as inputs, INPUT and file.name.
		if c.plain && (len(name) > len(meant) || name != strings.ToLower(name) || !isIdentifier(meant)) {
			continue
		}
		if meant == "" {
			c.report(t.excerpt, i, "{{%s}} names nothing, so it is sent as written", name)
		} else {
			c.report(t.excerpt, i, "{{%s}} names nothing; did you mean {{%s}}?", name, meant)
		}
	}
}

func isNameLike(name string) bool {
	return strings.IndexFunc(strings.TrimLeft(name, "<-"), isWordRune) == 0 && strings.Trim(name, "0123456789") != "" &&
		!strings.ContainsFunc(name, func(r rune) bool { return !isWordRune(r) && !strings.ContainsRune("<>-.:", r) })
}

// meaning returns the placeholder that name is close to, if any.
func (c *checker) meaning(name string) string {
	prefix := ""
	if i := strings.IndexAny(name, ".:"); i >= 0 {
		switch rest := name[i+1:]; typo.Nearest(name[:i], []string{"env", "file"}) {
		case "env":
			if isIdentifier(rest) {
				return "env." + rest
			}
		case "file":
			prefix, name = "file.", rest
		}
	}
	nearest := typo.Nearest(name, c.names)
	if nearest == "" || nearest == stdinKey {
		return nearest
	}
	for _, key := range c.keys[nearest] {
		c.used[key] = true // one slip makes one finding
	}
	return prefix + nearest
}

// checkWording reports the first mention of an exit status.
func (c *checker) checkWording(t template) {
	const word = "exit"
	for i := range len(t.text) - len(word) {
		if !strings.EqualFold(t.text[i:i+len(word)], word) || endsInWord(t.text[:i]) {
			continue
		}
		after := t.text[i+len(word):]
		next := strings.TrimLeft(after, wordGap)
		next = strings.ToLower(next[:min(len(next), len("non-zero."))])
		isStatus := func(w string) bool { return firstWordIs(next, w) }
		if !startsInWord(after) && (strings.IndexAny(next, "0123456789") == 0 || slices.ContainsFunc([]string{"code", "status", "zero", "nonzero", "non-zero"}, isStatus)) {
			c.report(t.excerpt, i, `this speaks of an exit status, but an answer in prose would end with 0; set predicate to true or false`)
			return
		}
	}
}

// checkUnused passes over commands, which may be there only to be read.
func (c *checker) checkUnused() {
	for _, p := range c.usage.Inputs() {
		if c.used[p.Key] || p.Role == docopt.Command || c.full() {
			continue
		}
		e := c.usageText
		i := indexKey(e.text, p.Key, max(strings.Index(e.text, c.Synopsis), 0))
		if i < 0 { // it is described above the usage
			e, i = excerpt{}, max(indexKey(c.src.text, p.Key, 0), 0)
		}
		c.report(e, i, "no placeholder uses %s, so the model never sees it", p.Key)
	}
}

// indexKey returns where key first stands whole in text, at or after from, or -1.
func indexKey(text, key string, from int) int {
	for i := from; i < len(text); i++ {
		after, ok := strings.CutPrefix(text[i:], key)
		if ok && !endsInWord(text[:i]) && !startsInWord(after) && !strings.HasPrefix(after, "-") && !strings.ContainsAny(text[max(i-1, 0):i], "-=") {
			return i
		}
	}
	return -1
}
