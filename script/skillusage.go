package script

import (
	"errors"
	"path/filepath"
	"slices"
	"strings"

	"github.com/aldrinleal/garrascript/docopt"
)

// inputKey is the one parameter of the default usage.
const inputKey = "<input>"

func (s *Script) readSkillUsage(own, topLevel field) *Error {
	written, err := own.scalar("usage")
	if err != nil {
		return err
	}
	if isBlank(written.text) && s.looksLikeDocopt(topLevel.text().text) {
		written = topLevel.text()
	}
	written = written.trimBlankLines()

	shown := written.text
	if s.defaultUsage = shown == ""; s.defaultUsage {
		// The name stays out of the pattern, where its punctuation would count.
		err = s.readUsage(written, "Usage: skill ["+inputKey+"...]")
		s.Synopsis = "Usage: " + s.Name + " [" + inputKey + "...]"
		shown = s.Synopsis
	} else {
		if _, err := docopt.Parse(shown); errors.Is(err, docopt.ErrNoUsage) {
			shown = "Usage: " + shown
		}
		err = s.readUsage(written, shown+"\n\n"+docopt.OptionSections(s.Description))
	}
	s.Help = strings.TrimSpace(s.Description + "\n\n" + shown)
	return err
}

// looksLikeDocopt tells a top-level usage from the prose that other tools'
// skills keep under that key, which would parse as a row of commands.
func (s *Script) looksLikeDocopt(text string) bool {
	if usage, err := docopt.Parse(text); !errors.Is(err, docopt.ErrNoUsage) {
		if err == nil {
			text = usage.Section()
		}
		text = strings.TrimPrefix(text[max(strings.IndexAny(text, ":："), 0):], "：")
	}
	line, _, _ := strings.Cut(strings.TrimLeft(text, ":\n"+blanks), "\n")
	line, _, _ = strings.Cut(line, "  ") // a remark may follow
	words := strings.Fields(line)
	if len(words) == 0 || strings.HasSuffix(line, ".") && !strings.HasSuffix(line, "...") {
		return false
	}
	isParam := func(word string) bool {
		return strings.ContainsAny(word[:1], "<[(-") || len(word) > 1 && word == strings.ToUpper(word) && word != strings.ToLower(word)
	}
	program := strings.TrimSuffix(filepath.Base(words[0]), ".grsc")
	if strings.EqualFold(program, s.Name) || strings.EqualFold(program, s.defaultName()) {
		return len(words) <= 2 || slices.ContainsFunc(words[1:], isParam)
	}
	return len(words) > 1 && isParam(words[1])
}
