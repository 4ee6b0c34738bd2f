// Package script reads prompt scripts and fills them in. Every file layout,
// the classic one, SKILL.md and .llm, yields the same immutable [Script].
//
// The package talks to no model and reads no input of its own accord. It
// hands a script's settings on as written, for the caller to interpret.
package script

import (
	"fmt"
	"path/filepath"
	"strings"
	"unicode/utf8"

	"github.com/aldrinleal/garrascript/docopt"
)

// MaxSize is the size of the largest script, in bytes.
const MaxSize = 8 << 20

// A Script is a command-line interface and a prompt. It does not change once
// it is parsed, so any number of runs may share it.
type Script struct {
	Path        string // as given to Parse
	Name        string
	Description string
	Version     string // as written; empty if there is none
	Shebang     string // the first line without its #!, if it has one
	Help        string // what --help shows
	Synopsis    string // the usage patterns, to show after a mistake
	Settings    []Setting
	Requires    Requirements
	// WantsPrograms says that a skill expects to run programs. It grants nothing.
	WantsPrograms bool
	// NoTools says that the model is offered no tools, as for a .llm template.
	NoTools bool
	// Strays may be settings that were put where none are read. The caller
	// knows which keys those are.
	Strays []Setting

	src       *source
	saved     string        // the file's text with its BOM and line ends
	usage     *docopt.Usage // nil for a .llm template
	usageText excerpt

	messages     messages
	fileKeys     map[string]bool // the parameters that name files
	unsplit      template        // a plain skill's body, which is not split when there is input
	isLLM        bool            // a .llm template
	llmNames     []string        // its names, in order of first use
	plain        bool            // a skill that was not written for grsc
	defaultUsage bool            // the arguments are free text: [<input>...]
	takesPipe    bool            // with no arguments, stdin takes their place
	appendsArgs  bool            // no placeholder takes the arguments
}

type messages struct{ system, user template }

// Parse reads text as the contents of the file at path, telling the layout
// from the text unless path ends in .llm. Every error is an [*Error].
func Parse(path, text string) (*Script, error) {
	if len(text) > MaxSize {
		return nil, &Error{File: path, Msg: fmt.Sprintf("is larger than %d MiB, the limit for a script", MaxSize>>20)}
	}
	saved := text
	text = strings.ReplaceAll(strings.TrimPrefix(text, "\uFEFF"), "\r\n", "\n")
	text = strings.ReplaceAll(text, "\r", "\n")
	isLLM := hasExtension(path, llmExtension)
	if isBlank(text) && !isLLM {
		return nil, &Error{File: path, Msg: "the file is empty"}
	}
	s := &Script{Path: path, src: &source{path, text}, saved: saved, isLLM: isLLM}
	if strings.Contains(text, "\x00") || !utf8.ValidString(text) {
		at := strings.IndexAny(text, "\x00\uFFFD")
		return nil, s.src.errorf(at, "the file is not UTF-8 text").hint("save it as UTF-8")
	}

	rest := excerpt{text: text}.trimBlankLines()
	if line, after := rest.cutLine(); strings.HasPrefix(line, "#!") {
		s.Shebang = strings.TrimSpace(line[len("#!"):])
		rest = after.trimBlankLines()
	}
	var err *Error
	switch first, after := rest.cutLine(); {
	case isLLM:
		err = s.readLLM(rest)
	case strings.HasPrefix(strings.TrimLeft(first, blanks), docQuotes):
		err = s.readClassic(rest)
	case isSeparator(strings.TrimLeft(first, blanks)):
		err = s.readSkill(after, rest.offset)
	case isSkillFile(path):
		err = s.readSkillBody(field{doc: rest, src: s.src}, rest)
	default:
		err = s.src.errorf(rest.offset, "not a script").
			hint(`a script starts with a """ docstring, or with front matter between two --- lines`)
	}
	if err != nil {
		return nil, err
	}
	return s, nil
}

// Contains reports whether text occurs in the script's file.
func (s *Script) Contains(text string) bool { return strings.Contains(s.src.text, text) }

// defaultName is the name of a script that states none.
func (s *Script) defaultName() string {
	if isSkillFile(s.Path) {
		return filepath.Base(s.Dir())
	}
	base := filepath.Base(s.Path)
	return strings.TrimSuffix(base, filepath.Ext(base))
}
