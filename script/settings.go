package script

import (
	"slices"
	"strings"

	"github.com/aldrinleal/garrascript/yamlfm"
)

// A Setting is one entry of a script's settings. This package acts only on the
// key version. The caller interprets or refuses every other key.
type Setting struct {
	Key   string
	Value *yamlfm.Node
	// Err is an [*Error] if the entry is not valid YAML or is given twice. Only
	// an entry of [Script.TopLevel] can have one.
	Err error

	in     passage
	offset int // of the key, in that passage
}

// Errorf returns an error that points at the setting.
func (s Setting) Errorf(format string, args ...any) *Error {
	return s.in.errorAt(s.offset, format, args...)
}

// settings returns the entries of a mapping, except those with the given keys.
func (f field) settings(except ...string) []Setting {
	if f.absent() {
		return nil
	}
	var settings []Setting
	for _, entry := range f.Entries {
		if slices.Contains(except, entry.Key) {
			continue
		}
		setting := Setting{Key: entry.Key, Value: entry.Value, in: f.in, offset: entry.Offset}
		if err := f.entryError(entry); err != nil {
			setting.Err = err
		}
		settings = append(settings, setting)
	}
	return settings
}

// entryError reports an entry of f that is not valid YAML, or is given again below.
func (f field) entryError(entry yamlfm.Entry) *Error {
	if entry.Err != nil {
		return f.in.yamlError(entry.Err)
	}
	if entry.Value != f.Get(entry.Key) {
		return f.in.errorAt(entry.Offset, "%s is given twice", entry.Key)
	}
	return nil
}

// readSettings makes the entries of f the script's settings, except those with
// the given keys.
func (s *Script) readSettings(f field, except ...string) *Error {
	s.Settings = f.settings(except...)
	version, err := f.get("version").scalar("version")
	if version.text != "" {
		s.Version = version.text
	}
	return err
}

func (s *Script) hasSetting(key string) bool {
	return slices.ContainsFunc(s.Settings, func(setting Setting) bool { return setting.Key == key })
}

// A field is a YAML node, nil if it is missing, and the text it was read from.
type field struct {
	*yamlfm.Node
	in passage
}

func (f field) absent() bool { return f.Node == nil || f.Kind == yamlfm.Null }

func (f field) get(key string) field { return f.child(f.Get(key)) }

func (f field) child(n *yamlfm.Node) field { return field{n, f.in} }

func (f field) isScalar() bool {
	return !f.absent() && f.Kind != yamlfm.Mapping && f.Kind != yamlfm.Sequence
}

// text returns a scalar as written. Anything else is empty.
func (f field) text() excerpt {
	if !f.isScalar() {
		return excerpt{}
	}
	return excerpt{text: f.Text, offset: f.in.locate(f.Offset), decoded: true}
}

// scalar is like text, but a collection is an error.
func (f field) scalar(name string) (excerpt, *Error) {
	if !f.absent() && !f.isScalar() {
		return excerpt{}, f.errorf("%s must be text, not %v", name, f.Kind).hint("put it in quotes")
	}
	return f.text(), nil
}

func (f field) errorf(format string, args ...any) *Error {
	return f.in.errorAt(f.Offset, format, args...)
}

// clawNamespaces are the keys under metadata that may hold requirements:
// openclaw and its earlier names.
var clawNamespaces = [...]string{"openclaw", "clawdbot", "clawdis", "moltbot"}

// Requirements are what a skill needs of the machine.
type Requirements struct {
	Env     []string // variables, all of which must be set
	Bins    []string // programs, all of which must be installed
	AnyBins []string // programs, one of which must be installed
	OS      []string // systems as written, one of which must be running
}

// A Machine is what requirements are checked against. A nil function means that
// the machine has no variables, or no programs.
type Machine struct {
	GOOS       string
	HasEnv     func(name string) bool
	HasProgram func(name string) bool
}

// Missing describes each requirement that m does not meet.
func (r Requirements) Missing(m Machine) []string {
	hasEnv := func(name string) bool { return m.HasEnv != nil && m.HasEnv(name) }
	hasProgram := func(name string) bool { return m.HasProgram != nil && m.HasProgram(name) }
	var missing []string
	if len(r.OS) > 0 && !slices.ContainsFunc(r.OS, func(os string) bool { return goos(os) == m.GOOS }) {
		missing = append(missing, "the system "+strings.Join(r.OS, " or "))
	}
	for _, name := range r.Env {
		if !hasEnv(name) {
			missing = append(missing, "the variable "+name)
		}
	}
	for _, name := range r.Bins {
		if !hasProgram(name) {
			missing = append(missing, "the program "+name)
		}
	}
	if len(r.AnyBins) > 0 && !slices.ContainsFunc(r.AnyBins, hasProgram) {
		missing = append(missing, "the program "+strings.Join(r.AnyBins, " or "))
	}
	return missing
}

// goos returns Go's name for an operating system that a skill names.
func goos(system string) string {
	system = strings.ToLower(system)
	switch system {
	case "macos", "mac", "osx":
		return "darwin"
	case "win32", "win":
		return "windows"
	}
	return system
}

// wantsPrograms reports whether a skill requires programs, asks other hosts
// for a shell, or has shell commands in its messages.
func wantsPrograms(r Requirements, allowedTools field, messages []string) bool {
	isShellTool := func(name string) bool { return strings.HasPrefix(strings.ToLower(name), "bash") }
	return len(r.Bins)+len(r.AnyBins) > 0 ||
		slices.ContainsFunc(readNames(allowedTools), isShellTool) ||
		slices.ContainsFunc(messages, hasShellFence) ||
		slices.ContainsFunc(messages, hasInlineCommand)
}

// hasShellFence reports whether text has a block of shell code. A block whose
// language is ! is the long form of an inline command.
func hasShellFence(text string) bool {
	return slices.ContainsFunc(findMarks(text), func(m mark) bool {
		language := strings.ToLower(strings.Trim(text[m.start:m.end], "`~\n"+blanks))
		return slices.Contains([]string{"sh", "bash", "shell", "zsh", "console", "powershell", "!"}, language)
	})
}

func readRequirements(metadata field) Requirements {
	var r Requirements
	// A skill may repeat a requirement under several namespaces. The first one counts.
	fill := func(names *[]string, f field) {
		if len(*names) == 0 {
			*names = readNames(f)
		}
	}
	for _, namespace := range clawNamespaces {
		claw := metadata.get(namespace)
		fill(&r.OS, claw.get("os"))
		if requires := claw.get("requires"); !claw.Get("always").IsTrue() {
			fill(&r.Env, requires.get("env"))
			fill(&r.Bins, requires.get("bins"))
			fill(&r.AnyBins, requires.get("anyBins"))
		}
	}
	return r
}

// readNames reads a list of names in any of the shapes that public skills
// give it: a list, one string, a map by name, or a list of maps with a name.
func readNames(f field) (names []string) {
	switch {
	case f.absent():
	case f.isScalar():
		names = strings.Fields(strings.ReplaceAll(f.Text, ",", " "))
	case f.Kind == yamlfm.Sequence:
		for _, item := range f.Items {
			names = append(names, readNames(f.child(item))...)
		}
	case f.get("name").isScalar():
		if !isOptional(f.Node) {
			names = []string{f.Get("name").Text}
		}
	default:
		for _, entry := range f.Entries {
			if entry.Key == "required" {
				return readNames(f.child(entry.Value))
			}
			if entry.Key != "optional" && !isOptional(entry.Value) {
				names = append(names, entry.Key)
			}
		}
	}
	return names
}

func isOptional(n *yamlfm.Node) bool {
	required := n.Get("required")
	requiredIsFalse := required != nil && required.Kind == yamlfm.Bool && !required.IsTrue()
	return n.Get("optional").IsTrue() || requiredIsFalse
}
