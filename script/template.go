package script

import (
	"errors"
	"fmt"
	"iter"
	"maps"
	"slices"
	"strings"
	"unicode"

	"github.com/aldrinleal/garrascript/docopt"
)

// A template is a message split into literal text and placeholders. It is
// split once, before any value is known, so a value is never scanned.
type template struct {
	written passage
	nodes   []node
}

// A node is one part of a template. A placeholder knows its own position, so
// it can be reported without the template that holds it.
type node struct {
	text     string   // what it holds depends on the kind
	in       *passage // the text that a placeholder was read from
	at       int32    // the placeholder's byte offset in that text
	next     int32    // for {{#if}} and {{else}}, the index of the section's next tag
	word     int32    // for a wordNode, the position of its word, from 0
	kind     nodeKind
	isTested bool // an envNode stands in a section that tests its variable
}

type nodeKind uint8

const (
	literalNode   nodeKind = iota // text is sent as it is
	unknownNode                   // {{nothing}}; text is the placeholder, which is sent as it is
	paramNode                     // {{topic}}; text is the parameter's key
	fileNode                      // {{file.doc}}; text is the parameter's key
	envNode                       // {{env.HOME}}; text is the variable's name
	stdinNode                     // {{stdin}}
	argumentsNode                 // $ARGUMENTS
	wordNode                      // $ARGUMENTS[0] or $name; text is what is sent if there is no such word
	tagNode                       // {{#each x}}, or another tag of no section; text is the tag, which is sent as it is
	ifParamNode                   // {{#if topic}}; text is the parameter's key
	ifEnvNode                     // {{#if env.HOME}}; text is the variable's name
	ifStdinNode                   // {{#if stdin}}
	elseNode                      // {{else}}
	endIfNode                     // {{/if}}
)

// errorf returns an error that points at the placeholder n.
func (n node) errorf(format string, args ...any) *Error {
	return n.in.errorAt(int(n.at), format, args...)
}

// variableError reports why the variable of the envNode n cannot be used.
func (n node) variableError(err error) *Error {
	e := n.errorf("{{env.%s}}: %v", n.text, err)
	e.cause = err
	if errors.Is(err, ErrUnset) {
		e.Hint = fmt.Sprintf("set %[1]s, if only to nothing (%[1]s=), or put that part between {{#if env.%[1]s}} and {{/if}}", n.text)
	}
	return e
}

// messages holds the templates of a prompt. Either one may be empty.
type messages struct{ system, user template }

// placeholders yields the nodes of the given kinds, in order. Every question
// about what a script uses goes through it; only rendering also walks the nodes.
func (m messages) placeholders(kinds ...nodeKind) iter.Seq[node] {
	return func(yield func(node) bool) {
		wantsMore := walk(m.system.nodes, kinds, yield)
		if wantsMore {
			walk(m.user.nodes, kinds, yield)
		}
	}
}

// walk yields the nodes of the given kinds, and reports whether yield wants more.
func walk(nodes []node, kinds []nodeKind, yield func(node) bool) bool {
	for _, n := range nodes {
		if !slices.Contains(kinds, n.kind) {
			continue
		}
		if !yield(n) {
			return false
		}
	}
	return true
}

// has reports whether there is a placeholder of any of the given kinds.
func (m messages) has(kinds ...nodeKind) bool {
	for range m.placeholders(kinds...) {
		return true
	}
	return false
}

// names returns the keys or variables that placeholders of the given kinds use, each
// once, in order of first use.
func (m messages) names(kinds ...nodeKind) []string {
	var names []string
	seen := make(map[string]bool)
	for n := range m.placeholders(kinds...) {
		if !seen[n.text] {
			seen[n.text] = true
			names = append(names, n.text)
		}
	}
	return names
}

// takesArgs reports whether a placeholder puts any argument into the prompt.
func (m messages) takesArgs() bool { return m.has(paramNode, fileNode, argumentsNode) }

// ReadsStdin reports whether the script names {{stdin}}, or tests it in a section.
func (s *Script) ReadsStdin() bool { return s.messages.has(stdinNode, ifStdinNode) }

// ReadsFiles reports whether the script has a {{file.x}}.
func (s *Script) ReadsFiles() bool { return s.messages.has(fileNode) }

// Variables returns the names that the script's {{env.X}} placeholders use
// and its sections test, each once, in order of first use.
func (s *Script) Variables() []string { return s.messages.names(envNode, ifEnvNode) }

// CheckVariables fails as [Script.Render] would for a variable that every run
// needs: one that a placeholder uses outside any section. env is as in [Input].
func (s *Script) CheckVariables(env func(name string) (string, error)) error {
	for n := range s.messages.unconditional().placeholders(envNode) {
		_, err := env(n.text)
		mayBeUnset := s.plain && errors.Is(err, ErrUnset)
		if err != nil && !mayBeUnset {
			return n.variableError(err)
		}
	}
	return nil
}

// A placeholderReader reads the placeholder that starts at byte i of p, and
// returns its node and its width in bytes. The width is 0 if none starts there.
type placeholderReader func(p *passage, i int) (n node, width int, err *Error)

// parseTemplate splits p into literal text and the placeholders that read finds.
func parseTemplate(p *passage, read placeholderReader) (template, *Error) {
	text := p.text
	nodes := make([]node, 0, 2*strings.Count(text, "}}")+1)
	literalStart := 0
	for i := range len(text) {
		mayStart := text[i] == '{' || text[i] == '$'
		if !mayStart || i < literalStart {
			continue
		}
		n, width, err := read(p, i)
		if err != nil {
			return template{}, err
		}
		if width > 0 {
			n.in, n.at = p, int32(i)
			nodes = append(nodes, node{text: text[literalStart:i]}, n)
			literalStart = i + width
		}
	}
	nodes = append(nodes, node{text: text[literalStart:]})
	return template{*p, nodes}, nil
}

// A scope holds what the placeholders of a script with a usage can refer to.
type scope struct {
	src       *source
	keys      map[string][]string // the parameters that each name could mean
	isSkill   bool
	skillDir  string         // empty unless the script is a skill that has a folder
	wordNames map[string]int // the position of the word that each $name takes
	isOpen    bool           // the script declares no usage

	readsSections bool
	includer      *includer // nil if include tags are text
	// readsVariable says which {{env.X}} are filled in. Text that was not written
	// as a script may quote one, and must not send its value.
	readsVariable func(name string) bool
}

func (s *Script) scope() *scope {
	keys := make(map[string][]string)
	for _, p := range s.params {
		for _, name := range aliases(p) {
			keys[name] = append(keys[name], p.Key)
		}
	}
	// A parameter's exact key is never ambiguous.
	for _, p := range s.params {
		keys[p.Key] = []string{p.Key}
	}
	return &scope{
		src:           s.src,
		keys:          keys,
		isOpen:        s.defaultUsage,
		readsSections: true,
		readsVariable: func(string) bool { return true },
	}
}

// names returns all that a placeholder may name, in order.
func (sc *scope) names() []string { return append(slices.Sorted(maps.Keys(sc.keys)), stdinKey) }

// variable returns the X of env.X, if name has that form and X is read.
func (sc *scope) variable(name string) (string, bool) {
	variable, ok := strings.CutPrefix(name, "env.")
	return variable, ok && isIdentifier(variable) && sc.readsVariable(variable)
}

// aliases returns the names that p has besides its key, such as dry_run for --dry-run.
func aliases(p docopt.Param) []string {
	bare := strings.TrimLeft(strings.Trim(p.Key, "<>"), "-")
	underscored := strings.ReplaceAll(bare, "-", "_")
	names := []string{bare, underscored}
	if p.Role == docopt.Argument && bare == strings.ToUpper(bare) {
		names = append(names, strings.ToLower(bare), strings.ToLower(underscored))
	}
	if p.Short != "" {
		names = append(names, p.Short)
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// parseMessages reads the messages of s, and the files that they include.
func (sc *scope) parseMessages(s *Script, system, user excerpt) (m messages, err *Error) {
	if !s.plain {
		sc.includer = &includer{script: s, files: make(map[string]*fragment), size: len(s.src.text)}
	}
	m.system, err = sc.parseMessage(system)
	if err != nil {
		return messages{}, err
	}
	m.user, err = sc.parseMessage(user)
	if err != nil {
		return messages{}, err
	}
	return m, sc.readSections(m)
}

func (sc *scope) parseMessage(e excerpt) (template, *Error) {
	message := passage{e.trimBlankLines(), sc.src}
	if sc.includer == nil {
		return parseTemplate(&message, sc.readPlaceholder)
	}
	message, err := sc.includer.splice(message)
	if err != nil {
		return template{}, err
	}
	if err := checkIncludeSlips(message); err != nil {
		return template{}, err
	}
	return parseTemplate(&message, sc.readPlaceholder)
}

// readPlaceholder is the [placeholderReader] of classic scripts and skills.
func (sc *scope) readPlaceholder(p *passage, i int) (n node, width int, err *Error) {
	before, rest := p.text[:i], p.text[i:]
	name, written, ok := cutBraces(rest)
	if !ok {
		n, width = sc.readSkillPlaceholder(before, rest)
		return n, width, nil
	}
	if name == stdinKey {
		return node{kind: stdinNode}, len(written), nil
	}
	// A prompt may quote GitHub Actions, whose expressions are ${{ padded }}.
	isPadded := written != "{{"+name+"}}"
	isGitHubExpression := isPadded && strings.HasSuffix(before, "$")

	if tag, ok := readTag(name, written); ok && sc.readsSections && sc.keys[name] == nil {
		return tag, len(written), nil
	}
	if variable, ok := strings.CutPrefix(name, "env."); ok && isIdentifier(variable) {
		if isGitHubExpression || !sc.readsVariable(variable) {
			return node{}, 0, nil
		}
		return node{kind: envNode, text: variable}, len(written), nil
	}
	kind, param := paramNode, name
	if after, ok := strings.CutPrefix(name, "file."); ok && sc.keys[name] == nil {
		kind, param = fileNode, after
	}
	switch keys := sc.keys[param]; {
	case len(keys) == 1:
		return node{kind: kind, text: keys[0]}, len(written), nil
	case len(keys) > 1:
		return node{}, 0, p.errorAt(i, "{{%s}} could mean %s", param, strings.Join(keys, " or ")).
			hint("write {{" + strings.Join(keys, "}} or {{") + "}}")
	case isNameLike(name) && !isGitHubExpression:
		return node{kind: unknownNode, text: written}, len(written), nil
	}
	return node{}, 0, nil
}

// readSkillPlaceholder reads the placeholders that other hosts of skills define.
func (sc *scope) readSkillPlaceholder(before, rest string) (n node, width int) {
	if !sc.isSkill {
		return node{}, 0
	}
	if after, ok := strings.CutPrefix(rest, argumentsPlaceholder); ok && !startsInWord(after) && !strings.HasPrefix(after, "[") {
		return node{kind: argumentsNode}, len(argumentsPlaceholder)
	}
	for _, name := range []string{"{baseDir}", "${CLAUDE_SKILL_DIR}"} {
		if sc.skillDir != "" && strings.HasPrefix(rest, name) && !strings.HasSuffix(before, "{") {
			return node{text: sc.skillDir}, len(name)
		}
	}
	return sc.readWordPlaceholder(rest)
}

// cutBraces reads the {{ name }} that text starts with. It returns the name
// without the spaces round it, and the whole placeholder as written. Any space
// counts, as some keyboards give a no-break one after a brace or a #.
func cutBraces(text string) (name, written string, ok bool) {
	rest, ok := strings.CutPrefix(text, "{{")
	if !ok {
		return "", "", false
	}
	end := strings.IndexAny(rest, "{}\n")
	if end < 0 || !strings.HasPrefix(rest[end:], "}}") {
		return "", "", false
	}
	return strings.TrimSpace(rest[:end]), text[:end+len("{{}}")], true
}

// bracesInProse yields the place and the name of each {{ name }} of p that stands
// outside code fences.
func bracesInProse(p passage) iter.Seq2[span, string] {
	return func(yield func(span, string) bool) {
		if !strings.Contains(p.text, "{{") {
			return
		}
		for _, prose := range outside(p.codeBlocks(), len(p.text)) {
			for at := prose.start; at < prose.end; at++ {
				name, written, ok := cutBraces(p.text[at:prose.end])
				if ok && !yield(span{at, at + len(written)}, name) {
					return
				}
			}
		}
	}
}

// cutWord returns the first word of text, and the rest without the spaces round it.
func cutWord(text string) (word, rest string) {
	text = strings.TrimSpace(text)
	end := strings.IndexFunc(text, unicode.IsSpace)
	if end < 0 {
		return text, ""
	}
	return text[:end], strings.TrimSpace(text[end:])
}

// isNameLike reports whether what stands between braces looks like a name,
// rather than like a number or an expression of another template language.
func isNameLike(name string) bool {
	isForeign := func(r rune) bool { return !isWordRune(r) && !strings.ContainsRune("<>-.:", r) }
	startsWithWord := strings.IndexFunc(strings.TrimLeft(name, "<-"), isWordRune) == 0
	isNumber := strings.Trim(name, digits) == ""
	return startsWithWord && !isNumber && !strings.ContainsFunc(name, isForeign)
}

// isIdentifier reports whether name is made of ASCII letters, digits and
// underscores, and does not start with a digit.
func isIdentifier(name string) bool {
	isForeign := func(r rune) bool { return !isASCIIWordRune(r) }
	return name != "" && !startsWithAny(name, digits) && !strings.ContainsFunc(name, isForeign)
}

func isWordRune(r rune) bool { return r == '_' || unicode.IsLetter(r) || unicode.IsDigit(r) }

func isASCIIWordRune(r rune) bool { return r <= unicode.MaxASCII && isWordRune(r) }
