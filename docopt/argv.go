package docopt

import (
	"cmp"
	"slices"
	"strings"
	"unicode"

	"github.com/aldrinleal/garrascript/internal/typo"
)

// A commandLine is argv sorted into options and other words.
type commandLine struct {
	options []given // in order of first use
	slots   map[*param]int
	words   words
	dashes  int // how many words precede the first "--", or -1
}

// given holds the uses of one option. A flag's values are empty strings.
type given struct {
	param  *param
	name   string // as first spelled
	values []string
}

// words are the arguments and commands of a command line.
type words struct {
	list   []string
	dashes int          // where list holds the "--" that ended the options, or -1
	roles  map[int]Role // by index, of the words whose role is settled
}

// add appends a word that only a parameter of the given role can take.
func (w *words) add(word string, role Role) {
	if w.roles == nil {
		w.roles = map[int]Role{}
	}
	w.roles[len(w.list)], w.list = role, append(w.list, word)
}

// fits reports whether there is a word i that p can take.
func (w words) fits(i int, p *param) bool {
	if i >= len(w.list) || (i == w.dashes) != (p.Key == "--") {
		return false
	}
	if role, settled := w.roles[i]; settled && role != p.Role {
		return false
	}
	return p.Role == Argument || p.Key == w.list[i]
}

// A use is one option within a word of argv.
type use struct {
	name     string
	value    string
	attached bool // the value is in the same word
}

// request returns ErrHelp or ErrVersion if that is what word asks for.
func (u *Usage) request(word string) error {
	p := u.byName[word]
	switch {
	case word == "--help", word == "-h" && (p == nil || p.meansHelp()):
		return ErrHelp
	case word == "--version" && (p == nil || !p.valued):
		return ErrVersion
	}
	return nil
}

// meansHelp reports whether p, which -h spells, is not described as something else.
func (p *param) meansHelp() bool {
	if p.valued || p.Key != "-h" {
		return p.Key == "--help"
	}
	text := strings.ToLower(p.Description)
	signs := []string{"help", "帮助", "this screen", "this message", "this text", "this usage", "the usage", "show usage", "print usage"}
	return text == "" || slices.ContainsFunc(signs, func(s string) bool { return strings.Contains(text, s) })
}

// scan sorts argv. It reads on after a mistake, as a request for help overrides it.
func (u *Usage) scan(argv []string, automatic bool) (*commandLine, error) {
	c := &commandLine{slots: map[*param]int{}, words: words{list: make([]string, 0, len(argv)), dashes: -1}, dashes: -1}
	var version, mistake error
	for i := 0; i < len(argv); i++ {
		word := argv[i]
		if word == "--" {
			c.dashes = len(c.words.list)
			c.words.list = append(c.words.list, argv[i+1:]...)
			break
		}
		if !isOption(word) {
			c.words.list = append(c.words.list, word)
			continue
		}
		if request := u.request(word); automatic && request == ErrHelp {
			return nil, request
		} else if automatic && request != nil {
			version = request
			continue
		}
		uses, err := u.split(word, automatic)
		if mistake = cmp.Or(mistake, err); len(uses) == 0 {
			c.words.list = append(c.words.list, word)
		}
		for _, o := range uses {
			p := u.byName[o.name]
			switch {
			case o.attached && !p.valued:
				mistake = cmp.Or(mistake, argErrorf("%s takes no value", o.name))
			case automatic && !p.valued && u.request(p.Key) == ErrHelp && word != o.name:
				mistake = cmp.Or(mistake, unknownOption(word, p.Key))
			case automatic && !p.valued && u.request(p.Key) != nil:
				version = u.request(p.Key) // by another spelling, such as -V
			case o.attached || !p.valued:
			case i+1 == len(argv) || argv[i+1] == "--":
				mistake = cmp.Or(mistake, argErrorf("%s needs a value", o.name))
			default:
				i++
				o.value = argv[i]
			}
			c.add(p, o)
		}
	}
	return c, cmp.Or(version, mistake)
}

func (c *commandLine) add(p *param, o use) {
	slot, ok := c.slots[p]
	if !ok {
		slot = len(c.options)
		c.slots[p], c.options = slot, append(c.options, given{param: p, name: o.name})
	}
	c.options[slot].values = append(c.options[slot].values, o.value)
}

// split returns the options in a word that starts with a dash: none if it is
// a word that cannot be an option.
func (u *Usage) split(word string, automatic bool) ([]use, error) {
	if isLong(word) {
		return u.splitLong(word, automatic)
	}
	var uses []use
	for i, r := range word[1:] {
		name := "-" + string(r)
		p := u.byName[name]
		switch {
		case p != nil && p.valued:
			_, value, _ := strings.Cut(word[1+i:], string(r))
			attached := value != ""
			if p.equals {
				value = strings.TrimPrefix(value, "=")
			}
			return append(uses, use{name, value, attached}), nil
		case p != nil && p.Role == Option:
			uses = append(uses, use{name: name})
		case hasSpace(word) || !isLetter(word[1]):
			return nil, nil
		case r == '=':
			uses[len(uses)-1].attached = true
			return uses, nil
		default:
			return nil, u.unknownShort(name, word, automatic)
		}
	}
	return uses, nil
}

func (u *Usage) unknownShort(name, word string, automatic bool) error {
	head, _, _ := strings.Cut(word, "=")
	if head == name {
		for _, other := range []string{strings.ToLower(name), strings.ToUpper(name)} {
			if u.byName[other] != nil {
				return unknownOption(name, other)
			}
		}
		return unknownOption(name, "")
	}
	if near := typo.Nearest("-"+head, u.longNames(automatic)); near != "" {
		return unknownOption(head, near)
	}
	return argErrorf("unknown option %s in %s", name, word)
}

func (u *Usage) splitLong(word string, automatic bool) ([]use, error) {
	name, value, attached := strings.Cut(word, "=")
	if optionName(name) != name {
		return nil, nil
	}
	if u.byName[name] != nil {
		return []use{{name, value, attached}}, nil
	}
	if automatic && u.request(name) != nil {
		return nil, argErrorf("%s takes no value", name)
	}
	var longer []string
	for _, p := range u.params {
		if i := slices.IndexFunc(p.names, func(s string) bool { return strings.HasPrefix(s, name) }); i >= 0 {
			longer = append(longer, p.names[i])
		}
	}
	switch len(longer) {
	case 0:
		near := typo.Nearest(name, u.longNames(automatic))
		if near == "" && hasSpace(word) {
			return nil, nil
		}
		return nil, unknownOption(name, near)
	case 1:
		return []use{{longer[0], value, attached}}, nil
	}
	return nil, argErrorf("ambiguous option %s; did you mean %s?", name, list(longer))
}

func (u *Usage) longNames(automatic bool) []string {
	var names []string
	for _, p := range u.params {
		if p.Role == Option && isLong(p.Key) {
			names = append(names, p.Key)
		}
	}
	if automatic {
		names = append(names, "--help", "--version")
	}
	return names
}

func unknownOption(name, near string) error {
	if near == "" {
		return argErrorf("unknown option %s", name)
	}
	return argErrorf("unknown option %s; did you mean %s?", name, near)
}

func hasSpace(s string) bool { return strings.ContainsFunc(s, unicode.IsSpace) }

func isLetter(b byte) bool { return 'a' <= b && b <= 'z' || 'A' <= b && b <= 'Z' }
