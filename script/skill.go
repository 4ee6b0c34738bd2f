package script

import (
	"strings"

	"github.com/aldrinleal/garrascript/yamlfm"
)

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
