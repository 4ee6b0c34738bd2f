// Package script reads prompt scripts and fills them in. Every file layout,
// the classic one, SKILL.md, .llm and a plain prompt, yields the same immutable [Script].
//
// The package talks to no model, and of its own accord reads only scripts and the
// files that they include. It hands a script's settings on as written, for the
// caller to interpret.
package script

import (
	"crypto/sha256"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/aldrinleal/garrascript/docopt"
)

// MaxSize is the size of the largest script, in bytes. An included file counts each
// time that it is included.
const MaxSize = 8 << 20

const (
	skillFile     = "SKILL.md"
	byteOrderMark = "\uFEFF"
)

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
	// TopLevel holds the entries at the top level of a skill's front matter
	// that are settings if the caller knows their key.
	TopLevel []Setting
	Requires Requirements
	// WantsPrograms says that a skill expects to run programs. It grants nothing.
	WantsPrograms bool
	// NoTools says that the model is offered no tools, as for a .llm template.
	NoTools bool
	// Strays are entries that look like settings, but stand where none are
	// read. The caller, which knows the keys of settings, decides if they are.
	Strays []Setting

	src      *source
	included []*source // each file that it includes, once
	rawText  string    // the file as saved, with its byte order mark and line ends

	reader    argsReader
	params    []docopt.Param
	usage     *docopt.Usage // nil for a .llm template
	usageText excerpt       // where the usage is written

	messages  messages
	wholeBody template // a plain skill's body, which is all system message when there is input

	bare          bool // it is a plain prompt with no grsc shebang
	classic       bool // it starts with a docstring
	oneLiner      bool // its prompt was typed on the command line
	declaresName  bool // Name comes from its front matter
	namedByFolder bool // Load was given its folder
	plain         bool // it is a skill that was not written for grsc
	defaultUsage  bool // it declares no usage, so its arguments are free text
	appendsArgs   bool // no placeholder takes the arguments, so they end the user message
}

// Parse reads text as the contents of the file at path, telling the layout
// from the text unless path ends in .llm. It reads the files that the text
// includes. Every error is an [*Error].
func Parse(path, text string) (*Script, error) {
	if len(text) > MaxSize {
		return nil, tooLargeError(path)
	}
	src, err := newSource(path, text)
	if err != nil {
		return nil, err
	}
	isLLM := hasExtension(path, llmExtension)
	if isBlank(src.text) && !isLLM {
		return nil, &Error{File: path, Msg: "the file is empty"}
	}
	s := &Script{Path: path, src: src, rawText: text}

	rest := excerpt{text: src.text}.trimBlankLines()
	if line, after := rest.cutLine(); strings.HasPrefix(line, "#!") {
		s.Shebang = strings.TrimSpace(line[len("#!"):])
		rest = after.trimBlankLines()
	}
	first, after := rest.cutLine()
	first = strings.TrimLeft(first, blanks)
	switch {
	case isLLM:
		err = s.readLLM(rest)
	case strings.HasPrefix(first, docQuotes):
		err = s.readClassic(rest)
	case isSeparator(first):
		err = s.readSkill(after, rest.offset)
	case isSkillFile(path):
		err = s.readSkillBody(field{in: passage{rest, s.src}}, rest)
	case s.mayBePlainPrompt():
		err = s.readPlainPrompt(rest)
	case hasExtension(path, dotpromptExtension):
		err = s.dotpromptError(rest.offset)
	default:
		err = s.src.errorf(rest.offset, "not a script").
			hint(`a script starts with a """ docstring, front matter or a grsc shebang, or has a name that ends in .md or .grsc`)
	}
	if err != nil {
		return nil, err
	}
	return s, nil
}

// IsClassic reports whether the script starts with a docstring.
func (s *Script) IsClassic() bool { return s.classic }

// IsPlain reports whether the script is a skill or a plain prompt that was not
// written for grsc.
func (s *Script) IsPlain() bool { return s.plain }

// IsOpen reports whether the script declares no usage, and so takes any words
// together with stdin.
func (s *Script) IsOpen() bool { return s.defaultUsage }

// texts returns the text of the script's file, and of each file that it includes.
func (s *Script) texts() []string {
	texts := []string{s.src.text}
	for _, src := range s.included {
		texts = append(texts, src.text)
	}
	return texts
}

// Files returns the paths of the script's file, if it has one, and of each file
// that it includes.
func (s *Script) Files() (paths []string) {
	if s.Path != "" {
		paths = append(paths, s.Path)
	}
	for _, src := range s.included {
		paths = append(paths, src.file)
	}
	return paths
}

// Contains reports whether text occurs in the script's own file. Included files
// do not count, as they may be private where the script is not.
func (s *Script) Contains(text string) bool { return strings.Contains(s.src.text, text) }

// Digest returns a hash of the script's text, which changes with any edit to its
// file or an included one.
func (s *Script) Digest() string {
	return fmt.Sprintf("%x", sha256.Sum256([]byte(strings.Join(s.texts(), "\x00"))))
}

// defaultName is the name of a script that states none.
func (s *Script) defaultName() string {
	isFabricPattern := s.bare && filepath.Base(s.Path) == fabricPatternFile
	if isSkillFile(s.Path) || isFabricPattern {
		return filepath.Base(s.Dir())
	}
	base := filepath.Base(s.Path)
	return strings.TrimSuffix(base, filepath.Ext(base))
}

// OneLiner makes a script whose user message is prompt, and which takes input
// as a skill does. It has no Path, and so can include no file. Every
// error is an [*Error].
func OneLiner(prompt string) (*Script, error) {
	s := &Script{Name: "grsc -e <prompt>", src: &source{file: "-e", text: prompt}, oneLiner: true}
	if isBlank(prompt) {
		return nil, &Error{File: s.src.file, Msg: "the prompt is empty"}
	}
	err := s.readSkillUsage(field{}, field{})
	if err != nil {
		return nil, err
	}
	sc := s.scope()
	sc.readsVariable = func(string) bool { return false }
	s.messages, err = sc.parseMessages(s, excerpt{}, excerpt{text: prompt})
	if err != nil {
		return nil, err
	}
	s.appendsArgs = !s.messages.takesArgs()
	return s, nil
}

// Load reads the script at path, which may be a folder that holds a SKILL.md.
// Every error is an [*Error].
func Load(path string) (*Script, error) {
	info, err := os.Stat(path)
	isFolder := err == nil && info.IsDir()
	if isFolder {
		path, err = findSkill(path)
		if err != nil {
			return nil, err
		}
	}
	text, readErr := readText(path)
	if readErr != nil {
		return nil, readErr
	}
	s, err := Parse(path, text)
	if err != nil {
		return nil, err
	}
	s.namedByFolder = isFolder
	return s, nil
}

// readText returns the file at path, unless it is too large for a script.
func readText(path string) (string, *Error) {
	f, err := os.Open(path)
	if err != nil {
		return "", fileError(path, err)
	}
	defer f.Close()
	data, err := io.ReadAll(io.LimitReader(f, MaxSize+1))
	if err != nil {
		return "", fileError(path, err)
	}
	if len(data) > MaxSize {
		return "", tooLargeError(path)
	}
	return string(data), nil
}

func tooLargeError(path string) *Error {
	return &Error{File: path, Msg: fmt.Sprintf("is larger than %d MiB, the limit for a script", MaxSize>>20)}
}

// Dir returns the absolute path of the script's folder, with links resolved.
func (s *Script) Dir() string { return filepath.Dir(resolveLinks(s.Path)) }

// resolveLinks returns path as an absolute path, with links resolved if it exists.
func resolveLinks(path string) string {
	// filepath.Abs would resolve .. by the text alone, which goes wrong if the
	// working directory was reached through a symbolic link.
	if dir, err := os.Getwd(); err == nil && !filepath.IsAbs(path) {
		path = dir + string(filepath.Separator) + path
	}
	if real, err := filepath.EvalSymlinks(path); err == nil {
		path = real
	}
	return path
}

// Resolve returns a path that the script names as an absolute path. A relative
// one starts at [Script.Dir].
func (s *Script) Resolve(path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(s.Dir(), path)
}

// HasFolder reports whether the script is a SKILL.md, whose folder is part of
// the skill. A link named SKILL.md that leads to a file of another name is not.
func (s *Script) HasFolder() bool {
	if !isSkillFile(s.Path) {
		return false
	}
	target, err := filepath.EvalSymlinks(s.Path)
	return err == nil && isSkillFile(target)
}

// OwnsFolder reports whether all of the skill's folder belongs to it: [Load] was
// given the folder, or the folder has the name that the front matter declares.
// A SKILL.md may also lie among unrelated files, as after a download.
func (s *Script) OwnsFolder() bool {
	if !s.HasFolder() {
		return false
	}
	hasItsName := s.declaresName && s.Name == filepath.Base(s.Dir())
	return s.namedByFolder || hasItsName
}

// Names reports whether the skill's text names entry, a file or folder at the top
// of the skill's folder. The name must start a path, or be a file name with an
// extension: a word of prose, such as "notes", names nothing.
func (s *Script) Names(entry string) bool {
	return entry != "" && slices.ContainsFunc(s.texts(), func(text string) bool { return namesEntry(text, entry) })
}

func namesEntry(text, entry string) bool {
	for at := 0; ; at += len(entry) {
		i := strings.Index(text[at:], entry)
		if i < 0 {
			return false
		}
		at += i
		lead := text[len(strings.TrimRightFunc(text[:at], isPathRune)):at]
		after := text[at+len(entry):]
		tail := after[:len(after)-len(strings.TrimLeftFunc(after, isPathRune))]
		if startsPath(text[:at-len(lead)], lead, entry, strings.TrimRight(tail, ".")) {
			return true
		}
		at += max(len(tail)-1, 0) // the rest of this path cannot start another
	}
}

// startsPath reports whether lead, entry and tail make up a path that starts
// with entry in the skill's folder. before is the text that precedes them.
func startsPath(before, lead, entry, tail string) bool {
	goesDeeper := strings.HasPrefix(tail, "/")
	if tail != "" && !goesDeeper {
		return false
	}
	followsFolder := strings.HasSuffix(before, "{baseDir}") || strings.HasSuffix(before, "${CLAUDE_SKILL_DIR}")
	if lead == "/" {
		return followsFolder
	}
	if lead != "" {
		return lead == "./"
	}
	hasExtension := strings.LastIndexByte(entry, '.') > 0
	isLinkTarget := strings.HasSuffix(before, "](")
	return goesDeeper || hasExtension || isLinkTarget
}

// isPathRune reports whether r would continue a path. Only ASCII does, because
// Chinese puts no space round one.
func isPathRune(r rune) bool { return isASCIIWordRune(r) || strings.ContainsRune("./-", r) }
