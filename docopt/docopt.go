// Package docopt matches a command line against the usage text that describes it.
//
// It reads the language of docopt.org. Unlike the original it backtracks, so
// that "<src>... <dst>" matches, and it says what is wrong with a command line
// that does not. It never prints or exits, and every value stays text.
package docopt

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

var (
	// ErrNoUsage is what a [SyntaxError] wraps when there is no usage section.
	ErrNoUsage = errors.New(`no "Usage:" section`)
	// ErrHelp reports that the command line asks for help.
	ErrHelp = errors.New("help requested")
	// ErrVersion reports that the command line asks for the version.
	ErrVersion = errors.New("version requested")
)

// A SyntaxError is a mistake in a docstring.
type SyntaxError struct {
	Offset int    // in bytes, from the start of the docstring
	Msg    string // holds no position
	cause  error
}

func (e *SyntaxError) Error() string { return e.Msg }
func (e *SyntaxError) Unwrap() error { return e.cause }

func syntaxErrorf(offset int, format string, args ...any) error {
	return &SyntaxError{Offset: offset, Msg: fmt.Sprintf(format, args...)}
}

// An ArgError is a mistake in a command line. It does not quote the usage.
type ArgError struct{ Msg string }

func (e *ArgError) Error() string { return e.Msg }

func argErrorf(format string, args ...any) error {
	return &ArgError{Msg: fmt.Sprintf(format, args...)}
}

// A Role says how a parameter is written on the command line.
type Role int

const (
	Argument Role = iota // <topic> or FILE
	Option               // --tone or -v
	Command              // add, and also - and --
)

// A Kind is the shape of a parameter's value.
type Kind int

const (
	Flag   Kind = iota // given or not
	Count              // given some number of times
	Single             // at most one word
	List               // any number of words
)

// A Param is one argument, option or command of a usage.
type Param struct {
	Key         string // "<topic>", "FILE", "--tone", "-v" or "add"
	Short       string // "-t", when Key is the long form
	Role        Role
	Kind        Kind
	Description string // on one line, with its default as written
	Default     []string
	Required    bool // in every pattern, those for help and the version aside
}

// Values holds one entry for each [Param], by Key.
type Values map[string]Value

// A Value is what a command line, or else a default, gives a parameter.
type Value struct {
	Kind  Kind
	Count int      // Flag: 0 or 1; Count: how often
	Words []string // Single: none or one; List: any number
}

// String returns true or false for a Flag, a number for a Count, and otherwise
// the words joined with spaces.
func (v Value) String() string {
	switch v.Kind {
	case Flag:
		return strconv.FormatBool(v.Count > 0)
	case Count:
		return strconv.Itoa(v.Count)
	}
	return strings.Join(v.Words, " ")
}

// A Usage is a parsed docstring. It is immutable and safe for concurrent use.
type Usage struct {
	section  string
	params   []*param
	byName   map[string]*param // by every spelling
	patterns []*pattern
}

type param struct {
	Param
	names  []string // every spelling of an option
	valued bool     // takes a word
	equals bool     // the short form is written -t=<tone>
	preset *piece   // the default as written
}

// Section returns the usage section as written, heading included.
func (u *Usage) Section() string { return u.section }

// Params returns the parameters in order of first appearance.
func (u *Usage) Params() []Param {
	params := make([]Param, len(u.params))
	for i, p := range u.params {
		params[i] = p.Param
		params[i].Default = slices.Clone(p.Default)
	}
	return params
}

// Match returns the values that argv, which lacks the program's name, gives.
// The error is [ErrHelp], [ErrVersion] or an [*ArgError]. Help and the version
// can be asked for whether or not the usage lists them, and whatever else is wrong.
func (u *Usage) Match(argv []string) (Values, error) { return u.match(argv, true) }

// MatchWith is [Usage.Match] with one more word, which can only be an
// argument: never an option, an option's value, a command or "--".
func (u *Usage) MatchWith(argv []string, last string) (Values, error) {
	return u.match(argv, true, last)
}

// MatchPlain is [Usage.Match] with no special meaning for -h, --help and --version.
func (u *Usage) MatchPlain(argv []string) (Values, error) { return u.match(argv, false) }

func (u *Usage) match(argv []string, automatic bool, arguments ...string) (Values, error) {
	c, err := u.scan(argv, automatic)
	if err != nil {
		return nil, err
	}
	readings := []words{c.words}
	if c.dashes >= 0 && u.byName["--"] != nil {
		marked := slices.Insert(slices.Clone(c.words.list), c.dashes, "--")
		readings = []words{{list: marked, dashes: c.dashes}, c.words}
	}
	for i := range readings {
		for _, word := range arguments {
			readings[i].add(word, Argument)
		}
	}
	gaveUp := false
	for _, w := range readings {
		for _, p := range u.patterns {
			r := p.match(c, w)
			if r.matched {
				return u.values(c, w, r.bound), nil
			}
			gaveUp = gaveUp || r.gaveUp
		}
	}
	return nil, u.explain(c, readings, gaveUp)
}

// values collects the result. Word i of w belongs to bound[i].
func (u *Usage) values(c *commandLine, w words, bound []*param) Values {
	given := make(map[*param][]string, len(u.params))
	for i, p := range bound {
		given[p] = append(given[p], w.list[i])
	}
	for _, o := range c.options {
		given[o.param] = o.values
	}
	if p := u.byName["--"]; p != nil && c.dashes >= 0 {
		given[p] = []string{"--"}
	}
	values := make(Values, len(u.params))
	for _, p := range u.params {
		v := Value{Kind: p.Kind}
		switch {
		case !p.valued:
			v.Count = len(given[p])
		case len(given[p]) > 0:
			v.Words = given[p]
		default:
			v.Words = slices.Clone(p.Default)
		}
		values[p.Key] = v
	}
	return values
}
