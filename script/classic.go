package script

import (
	"errors"
	"strings"

	"github.com/aldrinleal/garrascript/docopt"
	"github.com/aldrinleal/garrascript/yamlfm"
)

const docQuotes = `"""`

// readClassic reads a docstring, settings and one or two messages.
func (s *Script) readClassic(e excerpt) *Error {
	s.Name = s.defaultName()
	e = e.from(strings.Index(e.text, docQuotes))
	rest := e.from(len(docQuotes))
	end := strings.Index(rest.text, docQuotes)
	// Quotes below a separator belong to a message, unless they stand alone.
	if header, _, found := cutHeader(rest); end < 0 || found && end > len(header.text) && !closesDocstring(rest.from(end)) {
		return s.src.errorf(e.offset, "docstring is never closed").hint(`add """ above the first --- line`)
	}
	doc := rest.to(end).trimBlankLines()
	if err := s.readUsage(doc, doc.text); err != nil {
		return err
	}
	s.Help = doc.text
	description, _, _ := strings.Cut(doc.text, s.Synopsis)
	s.Description = strings.TrimSpace(description)

	header, body, found := cutHeader(rest.from(end + len(docQuotes)))
	if !found {
		return s.src.errorf(header.trimBlankLines().offset, "no --- line follows the docstring").
			hint("put --- on a line of its own, in column 1, above the prompt")
	}
	if err := s.readHeader(header); err != nil {
		return err
	}
	system, user, found := cutMarkdown(body)
	if !found {
		system, user = excerpt{}, body
	}
	// Those who know front matter put settings between two separators.
	const longestSettings = 4096
	if s.Settings == nil && len(system.text) < longestSettings {
		node, _ := yamlfm.Parse(system.text)
		s.Strays = field{node, system, s.src}.settings()
	}
	var err *Error
	s.messages, err = s.compiler().messages(system, user)
	return err
}

// closesDocstring reports whether only settings lie between the quotes at the
// start of e and a separator.
func closesDocstring(e excerpt) bool {
	header, _, found := cutHeader(e.from(len(docQuotes)))
	node, err := yamlfm.Parse(header.text)
	return found && err == nil && (node.Kind == yamlfm.Null || node.Kind == yamlfm.Mapping)
}

func (s *Script) readHeader(header excerpt) *Error {
	const hint = "only settings, as key: value, go above the first --- line"
	node, err := yamlfm.Parse(header.text)
	if err != nil {
		return s.src.yamlError(header, err).hint(hint)
	}
	settings := field{node, header, s.src}
	if !settings.absent() && node.Kind != yamlfm.Mapping {
		return settings.errorf("expected settings, found %v", node.Kind).hint(hint)
	}
	return s.readSettings(settings)
}

// readUsage parses doc, which is written with perhaps a heading before it and
// more text after.
func (s *Script) readUsage(written excerpt, doc string) *Error {
	usage, err := docopt.Parse(doc)
	var syntax *docopt.SyntaxError
	switch {
	case errors.Is(err, docopt.ErrNoUsage):
		return s.src.errorf(written.offset, "docstring has no usage section").hint("add a line such as: Usage: " + s.Name + " <topic>")
	case errors.As(err, &syntax):
		at := max(syntax.Offset-strings.Index(doc, written.text), 0)
		return s.src.errorf(s.src.locate(written, at), "%s", syntax.Msg)
	case err != nil:
		return s.src.errorf(written.offset, "%v", err)
	}
	s.usage, s.usageText, s.Synopsis = usage, written, strings.TrimSpace(usage.Section())
	return nil
}
