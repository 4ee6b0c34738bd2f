package script

import (
	"slices"
	"strings"

	"github.com/aldrinleal/garrascript/yamlfm"
)

// checkFrontMatter refuses what would be wrong to pass over: a broken or
// repeated entry that bears on the run, and a prompt in the wrong place.
func checkFrontMatter(front field) *Error {
	if len(front.Entries) == 0 {
		if node, err := yamlfm.Parse(front.doc.text); err != nil || node.Kind != yamlfm.Null {
			return front.src.errorf(front.doc.trimBlankLines().offset, "front matter holds no key: value entries").
				hint(`a script with no front matter starts with a """ docstring`)
		}
	}
	for _, entry := range front.Entries {
		switch {
		case !bearsOnRun(entry):
		case entry.Err != nil:
			return front.src.yamlError(front.doc, entry.Err)
		case entry.Value != front.Get(entry.Key):
			return front.errorAt(entry.Offset, "%s is given twice", entry.Key)
		}
	}
	return nil
}

func bearsOnRun(entry yamlfm.Entry) bool {
	if entry.Key != "metadata" {
		return entry.Key == "usage"
	}
	if entry.Err != nil {
		return mentionsSettings(entry.Source)
	}
	return entry.Value.Get("garrascript") != nil ||
		slices.ContainsFunc(clawNamespaces[:], func(name string) bool { return entry.Value.Get(name).Get("requires") != nil })
}

// mentionsSettings reports whether the text of a metadata entry seems to hold
// settings or requirements.
func mentionsSettings(metadata string) bool {
	words := strings.FieldsFunc(metadata, func(r rune) bool { return !isWordRune(r) })
	has := func(keys ...string) bool {
		return slices.ContainsFunc(words, func(word string) bool { return slices.Contains(keys, word) })
	}
	return has("garrascript") || has(clawNamespaces[:]...) && (has("os") || has("requires") && has("env", "bins", "anyBins"))
}

// readMetadata returns the metadata entry, which may be JSON in a string.
func readMetadata(front field) (field, *Error) {
	metadata := front.get("metadata")
	if !metadata.isScalar() {
		return metadata, nil
	}
	text := metadata.text()
	node, err := yamlfm.Parse(text.text)
	if err != nil && mentionsSettings(text.text) {
		return field{}, front.src.yamlError(text, err)
	}
	return field{node, text, front.src}, nil
}

// findSettingsKey returns the offset of a line that starts as the key of
// grsc's settings does, or -1.
func findSettingsKey(e excerpt) int {
	const key = "garrascript:"
	at := e.offset
	for line := range strings.Lines(e.text) {
		start := strings.TrimPrefix(strings.TrimLeft(line, blanks+"-"), "metadata.")
		if len(start) >= len(key) && strings.EqualFold(start[:len(key)], key) {
			return at
		}
		at += len(line)
	}
	return -1
}
