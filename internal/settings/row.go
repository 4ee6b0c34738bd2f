package settings

import (
	"strings"

	"github.com/aldrinleal/garrascript/internal/typo"
	"github.com/aldrinleal/garrascript/script"
	"github.com/aldrinleal/garrascript/yamlfm"
)

// A row is one setting. Named max-turns, it is the option --max-turns, the
// variable GRSC_MAX_TURNS and the script key max_turns.
type row struct {
	name     string
	arg      string // empty for a flag
	from     source
	help     string
	fallback string // the default, as a user would write it
	inCase   inCase
	repeats  bool

	// One of these is set. A list is a script's sequence, or has commas.
	set     func(s *Settings, value string) error
	setNode func(s *Settings, n *yamlfm.Node, in *script.Script) error
	setList func(s *Settings, values []string) error
}

// An inCase says what a recording makes of a setting that its user gave.
type inCase int

const (
	leftOut inCase = iota // it belongs to the machine or the moment
	kept                  // grsc test gives it again
	binding               // a replay takes it from the case too, as the replies came of it
)

// A source says who may give a setting.
type source int

const (
	user   source = 1 << iota // as an option or a variable
	author                    // as a script key
)

func (r *row) option() string   { return "--" + r.name }
func (r *row) key() string      { return strings.ReplaceAll(r.name, "-", "_") }
func (r *row) variable() string { return "GRSC_" + strings.ToUpper(r.key()) }

// apply gives the setting a value that is written as text.
func (r *row) apply(s *Settings, value string) error {
	if r.setList == nil {
		return r.set(s, value)
	}
	return r.setList(s, SplitList(value))
}

// given returns the values that the user gives the setting, and under which name.
func (r *row) given(options Options, getenv func(string) string) (name string, values []string) {
	if values, ok := options[r.name]; ok {
		return r.option(), values
	}
	lines := []string{getenv(r.variable())}
	if r.repeats {
		lines = strings.Split(lines[0], "\n")
	}
	for _, line := range lines {
		if line = strings.TrimSpace(line); line != "" {
			values = append(values, line)
		}
	}
	return r.variable(), values
}

// find returns the row that from may set and that spell calls name.
func find(from source, spell func(*row) string, name string) (r *row, nearest string) {
	var names []string
	for i := range table {
		if r := &table[i]; r.from&from != 0 {
			if spell(r) == name {
				return r, ""
			}
			names = append(names, spell(r))
		}
	}
	return nil, typo.Nearest(name, names)
}

func didYouMean(nearest string) string {
	if nearest == "" {
		return ""
	}
	return "; did you mean " + nearest + "?"
}
