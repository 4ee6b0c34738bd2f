package script

import (
	"maps"
	"slices"
	"strings"

	"github.com/aldrinleal/garrascript/docopt"
	"github.com/aldrinleal/garrascript/internal/typo"
)

// Validate reports the first hole that the prompt would have whatever its
// arguments: a placeholder that is a near miss of a name that nothing else
// uses. A plain skill has no holes. The error is an [*Error].
func (s *Script) Validate() error {
	if s.plain || !s.messages.has(unknownNode) {
		return nil
	}
	unused := s.unusedNames()
	for n := range s.messages.placeholders(unknownNode) {
		name, _, _ := cutBraces(n.text)
		prefix, rest := cutFilePrefix(name)
		if meant := s.nearMiss(rest, unused); meant != "" {
			return n.errorf("{{%s}} names nothing; did you mean {{%s}}?", name, prefix+meant).
				hint("correct it; other braces are sent as written once the prompt uses {{" + meant + "}}")
		}
	}
	return nil
}

// usedKeys returns the parameters that the prompt names.
func (s *Script) usedKeys() map[string]bool {
	used := make(map[string]bool)
	for n := range s.messages.placeholders(paramNode, fileNode) {
		used[n.text] = true
	}
	return used
}

// unusedNames returns each name of the inputs that the prompt does not name.
func (s *Script) unusedNames() []string {
	used := s.usedKeys()
	names := make(map[string]bool)
	for _, p := range s.usage.Inputs() {
		if used[p.Key] || p.Role == docopt.Command || s.messages.has(argumentsNode) {
			continue
		}
		for _, name := range append(aliases(p), p.Key) {
			names[name] = true
		}
	}
	if !s.ReadsStdin() {
		names[stdinKey] = true
	}
	return slices.Sorted(maps.Keys(names))
}

// cutFilePrefix takes "file.", or a misspelling of it, off the start of name.
func cutFilePrefix(name string) (prefix, rest string) {
	i := strings.IndexAny(name, ".:")
	if i < 0 || typo.Nearest(name[:i], []string{"file"}) == "" {
		return "", name
	}
	return "file.", name[i+1:]
}

// nearMiss returns the one of names that name is a slip for, or "". The names
// that a script has without declaring them must be missed more narrowly, since
// any template that it quotes may have a {{string}} or {{inputs}}.
func (s *Script) nearMiss(name string, names []string) string {
	meant := typo.Nearest(name, names)
	isDeclared := meant != stdinKey && !s.defaultUsage
	if meant == "" || isDeclared {
		return meant
	}
	isOtherWord := slices.Contains([]string{"inputs", "stdio"}, strings.ToLower(name))
	isFarOff := len(name) > len(meant) && !hasOneExtraByte(strings.ToLower(name), meant)
	if isOtherWord || isFarOff {
		return ""
	}
	return meant
}

// hasOneExtraByte reports whether long is short with one byte put in.
func hasOneExtraByte(long, short string) bool {
	for i := range len(long) {
		if long[:i]+long[i+1:] == short {
			return true
		}
	}
	return false
}
