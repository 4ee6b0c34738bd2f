package script

import (
	"errors"
	"path/filepath"
	"slices"
	"strings"

	"github.com/aldrinleal/garrascript/docopt"
	"github.com/aldrinleal/garrascript/yamlfm"
)

// inputKey is the one parameter of the default usage.
const inputKey = "<input>"

// readSkill reads what follows the --- at offset: front matter, then Markdown.
func (s *Script) readSkill(e excerpt, offset int) *Error {
	header, body, found := cutHeader(e)
	if !found {
		return s.src.errorf(offset, "front matter is never closed").hint("add a --- line below it")
	}
	front := field{yamlfm.ParseLoose(header.text), header, s.src}
	if err := checkFrontMatter(front); err != nil {
		return err
	}
	return s.readSkillBody(front, body)
}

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

func (s *Script) readSkillBody(front field, body excerpt) *Error {
	s.Name = strings.TrimSpace(front.get("name").text().text)
	if s.Name == "" {
		s.Name = s.defaultName()
	}
	s.Description = strings.TrimSpace(front.get("description").text().text)
	s.Version = front.get("version").text().text

	metadata, err := readMetadata(front)
	if err != nil {
		return err
	}
	s.Requires = readRequirements(metadata)
	s.WantsPrograms = wantsPrograms(s.Requires, front.get("allowed-tools"), body.text)
	own := metadata.get("garrascript")
	if !own.absent() && own.Kind != yamlfm.Mapping {
		return own.errorf("garrascript must be a map of settings, not %v", own.Kind)
	}
	if at := findSettingsKey(front.doc); at >= 0 && own.Node == nil {
		return s.src.errorf(at, "these settings would not be read").
			hint("they go in the front matter, under metadata: and then, indented, garrascript:")
	}
	if own.Node != nil && own.absent() {
		s.Strays = metadata.settings("version")
	}
	if err := s.readSettings(own, "usage", "user"); err != nil {
		return err
	}
	if err := s.readSkillUsage(own.get("usage"), front.get("usage")); err != nil {
		return err
	}
	err = s.readSkillMessages(own, body)
	// Other top-level keys belong to other tools; a lost predicate would open a gate.
	for _, setting := range front.settings() {
		if setting.Key == "predicate" && !s.plain {
			s.Strays = append(s.Strays, setting)
		}
	}
	return err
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

func (s *Script) readSkillMessages(own field, body excerpt) *Error {
	user, err := own.get("user").scalar("user")
	if err != nil {
		return err
	}
	system := body
	if own.get("user").absent() {
		system, user, _ = cutMarkdown(body)
	}
	c := s.compiler()
	c.skillDir = s.Dir()
	if s.messages, err = c.messages(system, user); err != nil {
		return err
	}
	s.appendsArgs = !s.messages.takesArgs()
	s.plain = s.Shebang == "" && s.defaultUsage && own.Node == nil && !s.messages.has(paramSlot) && !s.messages.has(fileSlot) && !s.ReadsStdin()
	// A script that places {{stdin}} itself would otherwise send it twice.
	s.takesPipe = s.defaultUsage && (s.plain || !s.appendsArgs && !s.ReadsStdin())
	if s.plain {
		s.unsplit, err = c.template(body)
	}
	return err
}
