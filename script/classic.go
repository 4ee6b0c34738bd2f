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
	s.Name, s.classic = s.defaultName(), true
	e = e.from(strings.Index(e.text, docQuotes))
	rest := e.from(len(docQuotes))
	end := findDocstringEnd(rest)
	if end < 0 {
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
	// Someone who is used to front matter may put settings between two
	// separators, where they would be sent as the system message.
	if s.Settings == nil {
		s.Strays = s.findStrays(system)
	}
	var err *Error
	s.messages, err = s.scope().parseMessages(s, system, user)
	return err
}

// findDocstringEnd returns the index in e of the quotes that close a docstring,
// or -1. Quotes below a separator may belong to a message instead, so they
// count only if nothing but settings lies between them and another separator.
func findDocstringEnd(e excerpt) int {
	end := strings.Index(e.text, docQuotes)
	above, _, _ := cutHeader(e)
	if end <= len(above.text) {
		return end
	}
	between, _, found := cutHeader(e.from(end + len(docQuotes)))
	root, err := yamlfm.Parse(between.text)
	if !found || err != nil {
		return -1
	}
	if root.Kind != yamlfm.Null && root.Kind != yamlfm.Mapping {
		return -1
	}
	return end
}

// readHeader reads the settings between the docstring and the first separator.
func (s *Script) readHeader(header excerpt) *Error {
	const hint = "only settings, as key: value, go above the first --- line"
	in := passage{header, s.src}
	root, err := yamlfm.Parse(header.text)
	if err != nil {
		return in.yamlError(err).hint(hint)
	}
	settings := field{root, in}
	if !settings.absent() && root.Kind != yamlfm.Mapping {
		return settings.errorf("expected settings, found %v", root.Kind).hint(hint)
	}
	return s.readSettings(settings)
}

// readUsage parses the docopt text doc. The part of it that stands in the file is
// written; a caller may have put a heading before that part, and more text after it.
func (s *Script) readUsage(written excerpt, doc string) *Error {
	usage, err := docopt.Parse(doc)
	var syntax *docopt.SyntaxError
	switch {
	case errors.Is(err, docopt.ErrNoUsage):
		return s.src.errorf(written.offset, "docstring has no usage section").hint("add a line such as: Usage: " + s.Name + " <topic>")
	case errors.As(err, &syntax):
		at := max(syntax.Offset-strings.Index(doc, written.text), 0)
		return passage{written, s.src}.errorAt(at, "%s", syntax.Msg)
	case err != nil:
		return s.src.errorf(written.offset, "%v", err)
	}
	s.usage, s.usageText = usage, written
	s.params = usage.Params()
	s.reader = usageReader{s}
	s.Synopsis = strings.TrimSpace(usage.Section())
	return nil
}
