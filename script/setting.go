package script

import (
	"slices"

	"github.com/aldrinleal/garrascript/yamlfm"
)

// A Setting is one entry of a script's settings. The script has acted on
// version already; any other key is the caller's to know or to refuse.
type Setting struct {
	Key   string
	Value *yamlfm.Node

	in     field
	offset int
}

// Errorf returns an error that points at the setting.
func (s Setting) Errorf(format string, args ...any) *Error {
	return s.in.errorAt(s.offset, format, args...)
}

// settings returns the entries of a mapping, but for those named.
func (f field) settings(except ...string) []Setting {
	if f.absent() {
		return nil
	}
	var settings []Setting
	for _, entry := range f.Entries {
		if !slices.Contains(except, entry.Key) {
			settings = append(settings, Setting{entry.Key, entry.Value, f, entry.Offset})
		}
	}
	return settings
}

func (s *Script) readSettings(f field, except ...string) *Error {
	s.Settings = f.settings(except...)
	version, err := f.get("version").scalar("version")
	if version.text != "" {
		s.Version = version.text
	}
	return err
}

// A field is a YAML node, nil if it is missing, and the text it was read from.
type field struct {
	*yamlfm.Node
	doc excerpt
	src *source
}

func (f field) absent() bool { return f.Node == nil || f.Kind == yamlfm.Null }

func (f field) get(key string) field { return f.child(f.Get(key)) }

func (f field) child(n *yamlfm.Node) field { return field{n, f.doc, f.src} }

func (f field) isScalar() bool {
	return !f.absent() && f.Kind != yamlfm.Mapping && f.Kind != yamlfm.Sequence
}

// text returns a scalar as written. Anything else is empty.
func (f field) text() excerpt {
	if !f.isScalar() {
		return excerpt{}
	}
	return excerpt{text: f.Text, offset: f.src.locate(f.doc, f.Offset), decoded: true}
}

// scalar is like text, but a collection is an error.
func (f field) scalar(name string) (excerpt, *Error) {
	if !f.absent() && !f.isScalar() {
		return excerpt{}, f.errorf("%s must be text, not %v", name, f.Kind).hint("put it in quotes")
	}
	return f.text(), nil
}

func (f field) errorf(format string, args ...any) *Error {
	return f.errorAt(f.Offset, format, args...)
}

func (f field) errorAt(offset int, format string, args ...any) *Error {
	return f.src.errorf(f.src.locate(f.doc, offset), format, args...)
}
