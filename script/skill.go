package script

import (
	"cmp"
	"errors"
	"path/filepath"
	"slices"
	"strings"

	"github.com/aldrinleal/garrascript/docopt"
	"github.com/aldrinleal/garrascript/yamlfm"
)

// readSkill reads what follows the --- at offset: front matter, then Markdown.
func (s *Script) readSkill(e excerpt, offset int) *Error {
	header, body, found := cutHeader(e)
	if !found {
		return s.src.errorf(offset, "front matter is never closed").hint("add a --- line below it")
	}
	front := field{yamlfm.ParseLoose(header.text), passage{header, s.src}}
	if err := checkFrontMatter(front); err != nil {
		return err
	}
	return s.readSkillBody(front, body)
}

// readSkillBody reads a skill from its front matter, which may be absent, and its Markdown.
func (s *Script) readSkillBody(front field, body excerpt) *Error {
	s.Name = strings.TrimSpace(front.get("name").text().text)
	s.declaresName = s.Name != ""
	if !s.declaresName {
		s.Name = s.defaultName()
	}
	s.Description = strings.TrimSpace(front.get("description").text().text)
	s.Version = front.get("version").text().text

	metadata, err := readMetadata(front)
	if err != nil {
		return err
	}
	s.Requires = readRequirements(metadata)
	own := metadata.get("garrascript")
	if !own.absent() && own.Kind != yamlfm.Mapping {
		return own.errorf("garrascript must be a map of settings, not %v", own.Kind)
	}
	if at := findSettingsKey(front.in.excerpt); at >= 0 && own.Node == nil {
		return s.src.errorf(at, "these settings would not be read").
			hint("they go in the front matter, under metadata: and then, indented, garrascript:")
	}
	// An empty garrascript key suggests that its entries lack their indentation.
	if own.Node != nil && own.absent() {
		s.Strays = metadata.settings("version")
	}
	if err := s.readSettings(own, "usage", "user"); err != nil {
		return err
	}
	if err := s.readSkillUsage(own.get("usage"), front); err != nil {
		return err
	}
	declaresNothing := !s.hasGrscShebang() && own.Node == nil && s.defaultUsage
	if err := s.checkNotDotprompt(front, body, declaresNothing); err != nil {
		return err
	}
	if err := s.readSkillMessages(front, own, body); err != nil {
		return err
	}
	s.WantsPrograms = wantsPrograms(s.Requires, front.get("allowed-tools"), s.promptTexts())
	s.TopLevel = s.topLevelSettings(front)
	return nil
}

// topLevelSettings returns the entries of front that may be settings. The less a
// skill is written for grsc, the more of its keys belong to other tools. A predicate
// always counts, because without it a check that should fail would end with 0.
func (s *Script) topLevelSettings(front field) []Setting {
	except := []string{"name", "description", "version", "usage", "user", "metadata", "arguments", "argument-hint"}
	if !s.hasGrscShebang() {
		except = append(except, "model", "tools")
	}
	isForeign := func(setting Setting) bool { return s.plain && setting.Key != "predicate" }
	return slices.DeleteFunc(front.settings(except...), isForeign)
}

// readSkillMessages parses the body and the user setting, and works out from
// their placeholders how the skill takes its input.
func (s *Script) readSkillMessages(front, own field, body excerpt) *Error {
	sc := s.scope()
	sc.isSkill, sc.wordNames = true, readWordNames(front.get("arguments"))
	if !s.bare {
		sc.skillDir = s.Dir()
	}
	var err *Error
	declaresNothing := s.Shebang == "" && own.Node == nil && s.defaultUsage
	if s.bare || declaresNothing {
		plain := *sc
		plain.readsSections = false
		plain.readsVariable = func(name string) bool { return slices.Contains(s.Requires.Env, name) }
		s.wholeBody, err = plain.parseMessage(body)
		if err != nil {
			return err
		}
		s.plain = s.bare || !messages{system: s.wholeBody}.has(paramNode, fileNode, stdinNode)
		if s.plain {
			sc = &plain
		}
	}
	setting, err := s.findUser(front, own)
	if err != nil {
		return err
	}
	user, err := setting.scalar("user")
	if err != nil {
		return err
	}
	system := body
	if setting.absent() {
		system, user, _ = cutMarkdown(body)
	}
	s.messages, err = sc.parseMessages(s, system, user)
	if err != nil {
		return err
	}
	s.appendsArgs = !s.messages.takesArgs()
	return nil
}

// findUser returns the user setting, which a skill that is not plain may also
// have at its top level.
func (s *Script) findUser(front, own field) (field, *Error) {
	if s.plain || front.get("user").absent() {
		return own.get("user"), nil
	}
	first := front.Entries[slices.IndexFunc(front.Entries, func(e yamlfm.Entry) bool { return e.Key == "user" })]
	if !own.get("user").absent() {
		return field{}, front.in.errorAt(first.Offset, "user is given twice").hint("keep this one, or the one under metadata.garrascript")
	}
	return front.get("user"), front.entryError(first)
}

// inputKey is the one parameter of the default usage.
const inputKey = "<input>"

// readSkillUsage reads the usage under grsc's own key, or else the one at the top
// level. A skill that has neither gets the default usage, which takes any words.
func (s *Script) readSkillUsage(own, front field) *Error {
	topLevel := front.get("usage")
	written, err := own.scalar("usage")
	if err != nil {
		return err
	}
	if isBlank(written.text) && s.looksLikeDocopt(topLevel.text().text) {
		written = topLevel.text()
	}
	written = written.trimBlankLines()

	shown := written.text
	s.defaultUsage = shown == ""
	if s.defaultUsage {
		// The real name stays out of the pattern, where its punctuation would be syntax.
		err = s.readUsage(written, "Usage: skill ["+inputKey+"...]")
		s.Synopsis = "Usage: " + s.Name + " " + cmp.Or(readArgumentHint(front), "["+inputKey+"...]")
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
	line := firstPattern(text)
	words := strings.Fields(line)
	endsInFullStop := strings.HasSuffix(line, ".") && !strings.HasSuffix(line, "...")
	if len(words) == 0 || endsInFullStop {
		return false
	}
	program := strings.TrimSuffix(filepath.Base(words[0]), ".grsc")
	if strings.EqualFold(program, s.Name) || strings.EqualFold(program, s.defaultName()) {
		return len(words) <= 2 || slices.ContainsFunc(words[1:], looksLikeParam)
	}
	return len(words) > 1 && looksLikeParam(words[1])
}

// firstPattern returns the line of text that would be its first usage pattern,
// without any heading before it or remark after it.
func firstPattern(text string) string {
	usage, err := docopt.Parse(text)
	if err == nil {
		text = usage.Section()
	}
	if !errors.Is(err, docopt.ErrNoUsage) {
		colon := max(strings.IndexAny(text, ":："), 0)
		text = strings.TrimPrefix(text[colon:], "：")
	}
	line, _, _ := strings.Cut(strings.TrimLeft(text, ":\n"+blanks), "\n")
	line, _, _ = strings.Cut(line, "  ")
	return line
}

// looksLikeParam reports whether word is written as <this>, [this], (this), -t or THIS.
func looksLikeParam(word string) bool {
	isUpperCase := len(word) > 1 && word == strings.ToUpper(word) && word != strings.ToLower(word)
	return startsWithAny(word, "<[(-") || isUpperCase
}

// checkFrontMatter reports the mistakes that cannot be ignored: a broken or
// repeated entry that affects the run, and a prompt in the place of front matter.
func checkFrontMatter(front field) *Error {
	if len(front.Entries) == 0 {
		if root, err := yamlfm.Parse(front.in.text); err != nil || root.Kind != yamlfm.Null {
			return front.in.src.errorf(front.in.trimBlankLines().offset, "front matter holds no key: value entries").
				hint(`a script with no front matter starts with a """ docstring`)
		}
	}
	for _, entry := range front.Entries {
		if !affectsRun(entry) {
			continue
		}
		if err := front.entryError(entry); err != nil {
			return err
		}
	}
	return nil
}

// affectsRun reports whether an entry holds a usage, settings or requirements.
func affectsRun(entry yamlfm.Entry) bool {
	if entry.Key != "metadata" {
		return entry.Key == "usage"
	}
	if entry.Err != nil {
		return mentionsSettings(entry.Source)
	}
	hasRequirements := func(namespace string) bool { return entry.Value.Get(namespace).Get("requires") != nil }
	return entry.Value.Get("garrascript") != nil || slices.ContainsFunc(clawNamespaces[:], hasRequirements)
}

// mentionsSettings reports whether the text of a metadata entry seems to hold
// settings or requirements.
func mentionsSettings(metadata string) bool {
	words := strings.FieldsFunc(metadata, func(r rune) bool { return !isWordRune(r) })
	has := func(keys ...string) bool {
		return slices.ContainsFunc(words, func(word string) bool { return slices.Contains(keys, word) })
	}
	if has("garrascript") {
		return true
	}
	if !has(clawNamespaces[:]...) {
		return false
	}
	listsRequirements := has("requires") && has("env", "bins", "anyBins")
	return has("os") || listsRequirements
}

// readMetadata returns the metadata entry, which may be JSON in a string.
func readMetadata(front field) (field, *Error) {
	metadata := front.get("metadata")
	if !metadata.isScalar() {
		return metadata, nil
	}
	in := passage{metadata.text(), front.in.src}
	root, err := yamlfm.Parse(in.text)
	if err != nil && mentionsSettings(in.text) {
		return field{}, in.yamlError(err)
	}
	return field{root, in}, nil
}

// findSettingsKey returns the offset of the first line that seems to start with
// the garrascript key, wherever it is nested and in any letter case, or -1.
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
