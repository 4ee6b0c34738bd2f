package script

import (
	"slices"
	"strings"
	"unicode"

	"github.com/aldrinleal/garrascript/docopt"
)

// A template is a message split into literal text and placeholders. It is
// split once, before any value is known, so a value is never scanned.
type template struct {
	excerpt
	slots []slot
}

type slot struct {
	text string // literal text, a parameter's key or a variable's name
	at   int32  // where in the template a placeholder stands
	kind slotKind
}

type slotKind uint8

const (
	literalSlot   slotKind = iota
	paramSlot              // {{topic}}
	envSlot                // {{env.HOME}}
	stdinSlot              // {{stdin}}
	fileSlot               // {{file.doc}}
	argumentsSlot          // $ARGUMENTS
)

func (m messages) has(kind slotKind) bool {
	is := func(s slot) bool { return s.kind == kind }
	return slices.ContainsFunc(m.system.slots, is) || slices.ContainsFunc(m.user.slots, is)
}

func (m messages) takesArgs() bool {
	return m.has(paramSlot) || m.has(fileSlot) || m.has(argumentsSlot)
}

// A compiler makes templates of one script's messages.
type compiler struct {
	src      *source
	keys     map[string][]string // by placeholder name; several if it is ambiguous
	fileKeys map[string]bool     // it adds those that name files
	skillDir string              // empty unless the script is a skill
}

func (s *Script) compiler() *compiler {
	s.fileKeys = make(map[string]bool)
	return &compiler{src: s.src, keys: s.keysByName(), fileKeys: s.fileKeys}
}

func (s *Script) keysByName() map[string][]string {
	keys := make(map[string][]string)
	params := s.usage.Params()
	for _, p := range params {
		for _, name := range shortNames(p) {
			keys[name] = append(keys[name], p.Key)
		}
	}
	for _, p := range params {
		keys[p.Key] = []string{p.Key}
	}
	return keys
}

// shortNames returns the names that p has besides its key.
func shortNames(p docopt.Param) []string {
	bare := strings.TrimLeft(strings.Trim(p.Key, "<>"), "-")
	names := []string{bare, strings.ReplaceAll(bare, "-", "_")}
	if p.Role == docopt.Argument && bare == strings.ToUpper(bare) {
		names = append(names, strings.ToLower(names[0]), strings.ToLower(names[1]))
	}
	if p.Short != "" {
		names = append(names, p.Short)
	}
	slices.Sort(names)
	return slices.Compact(names)
}

func (c *compiler) messages(system, user excerpt) (m messages, err *Error) {
	if m.system, err = c.template(system); err == nil {
		m.user, err = c.template(user)
	}
	return m, err
}

func (c *compiler) template(e excerpt) (template, *Error) {
	e = e.trimBlankLines()
	slots := make([]slot, 0, 2*strings.Count(e.text, "}}")+1)
	done := 0
	for i := 0; i < len(e.text); i++ {
		if e.text[i] != '{' && e.text[i] != '$' {
			continue
		}
		s, width, err := c.placeholder(e, i)
		if err != nil {
			return template{}, err
		}
		if width > 0 {
			s.at = int32(i)
			slots = append(slots, slot{text: e.text[done:i]}, s)
			done = i + width
			i = done - 1
		}
	}
	return template{e, append(slots, slot{text: e.text[done:]})}, nil
}

// placeholder reads the placeholder at byte i of e. Its width is 0 if there is none.
func (c *compiler) placeholder(e excerpt, i int) (s slot, width int, err *Error) {
	before, rest := e.text[:i], e.text[i:]
	inner, ok := cutBraces(rest)
	if !ok {
		s, width = c.skillPlaceholder(before, rest)
		return s, width, nil
	}
	width = len("{{}}") + len(inner)
	name := strings.Trim(inner, blanks)
	if name == "stdin" {
		return slot{kind: stdinSlot}, width, nil
	}
	if variable, ok := strings.CutPrefix(name, "env."); ok && isIdentifier(variable) {
		if isGitHubExpression(before, inner) {
			return slot{}, 0, nil
		}
		return slot{kind: envSlot, text: variable}, width, nil
	}
	kind := paramSlot
	if param, ok := strings.CutPrefix(name, "file."); ok && c.keys[name] == nil {
		kind, name = fileSlot, param
	}
	switch keys := c.keys[name]; len(keys) {
	case 0:
		return slot{}, 0, nil
	case 1:
		c.fileKeys[keys[0]] = c.fileKeys[keys[0]] || kind == fileSlot
		return slot{kind: kind, text: keys[0]}, width, nil
	default:
		return slot{}, 0, c.src.errorf(c.src.locate(e, i), "{{%s}} could mean %s", name, strings.Join(keys, " or ")).
			hint("write {{" + strings.Join(keys, "}} or {{") + "}}")
	}
}

// isGitHubExpression tells ${{ spaced }} from a placeholder after a dollar sign.
func isGitHubExpression(before, inner string) bool {
	return strings.HasSuffix(before, "$") && inner != strings.Trim(inner, blanks)
}

// cutBraces returns what stands between {{ at the start of text and }}.
func cutBraces(text string) (inner string, ok bool) {
	text, ok = strings.CutPrefix(text, "{{")
	if !ok {
		return "", false
	}
	end := strings.IndexAny(text, "{}\n")
	if end < 0 || !strings.HasPrefix(text[end:], "}}") {
		return "", false
	}
	return text[:end], true
}

// skillPlaceholder reads the placeholders that other hosts of skills define.
func (c *compiler) skillPlaceholder(before, rest string) (s slot, width int) {
	if c.skillDir == "" {
		return slot{}, 0
	}
	if after, ok := strings.CutPrefix(rest, "$ARGUMENTS"); ok && !startsInWord(after) && !strings.HasPrefix(after, "[") {
		return slot{kind: argumentsSlot}, len(rest) - len(after)
	}
	for _, name := range []string{"{baseDir}", "${CLAUDE_SKILL_DIR}"} {
		if strings.HasPrefix(rest, name) && !strings.HasSuffix(before, "{") {
			return slot{text: c.skillDir}, len(name)
		}
	}
	return slot{}, 0
}

func isIdentifier(name string) bool {
	return name != "" && !unicode.IsDigit(rune(name[0])) &&
		!strings.ContainsFunc(name, func(r rune) bool { return r > unicode.MaxASCII || !isWordRune(r) })
}

func isWordRune(r rune) bool { return r == '_' || unicode.IsLetter(r) || unicode.IsDigit(r) }

// Variables returns the names that the script's {{env.X}} placeholders use,
// each once, in order of first use.
func (s *Script) Variables() []string {
	var names []string
	seen := make(map[string]bool)
	for _, p := range slices.Concat(s.messages.system.slots, s.messages.user.slots) {
		if p.kind == envSlot && !seen[p.text] {
			seen[p.text] = true
			names = append(names, p.text)
		}
	}
	return names
}
