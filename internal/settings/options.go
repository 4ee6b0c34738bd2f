package settings

import (
	"slices"
	"strings"

	"github.com/aldrinleal/garrascript/docopt"
	"github.com/aldrinleal/garrascript/internal/status"
)

// Options are the values on grsc's command line, in order, by setting.
type Options map[string][]string

// ParseOptions reads the options that args starts with and returns the rest.
// With an error come the options before the mistake.
// For --help and --version it returns docopt.ErrHelp and docopt.ErrVersion.
func ParseOptions(args []string) (options Options, rest []string, err error) {
	options = make(Options)
	for len(args) > 0 && strings.HasPrefix(args[0], "-") && args[0] != "-" && args[0] != "-e" {
		name, value, hasValue := strings.Cut(args[0], "=")
		args = args[1:]
		switch name {
		case "--":
			return options, args, nil
		case "-h", "--help":
			return nil, nil, docopt.ErrHelp
		case "--version":
			return nil, nil, docopt.ErrVersion
		}
		r, nearest := find(user, (*row).option, name)
		switch {
		case r == nil:
			return options, nil, status.Usage.Errorf("unknown option %s%s", name, didYouMean(nearest)).
				WithHint("a script's own options go after its name; grsc --help lists grsc's")
		case hasValue:
		case r.arg == "":
			value = "true"
		case len(args) == 0 || strings.HasPrefix(args[0], "--"):
			return options, nil, status.Usage.Errorf("%s needs a value", name)
		default:
			value, args = args[0], args[1:]
		}
		options[r.name] = append(options[r.name], value)
	}
	return options, args, nil
}

// Extend adds the options that stand anywhere in args, and returns the other words.
func (o Options) Extend(args []string) (words []string, err error) {
	for len(args) > 0 {
		more, rest, err := ParseOptions(args)
		if err != nil {
			return nil, err
		}
		for name, values := range more {
			o[name] = append(o[name], values...)
		}
		if taken := len(args) - len(rest); len(rest) == 0 || taken > 0 && args[taken-1] == "--" {
			return append(words, rest...), nil
		}
		words, args = append(words, rest[0]), rest[1:]
	}
	return words, nil
}

// Recordable spells as options the user's settings that belong in a case.
func (o Options) Recordable(getenv func(string) string) []string {
	var words []string
	for i := range table {
		r := &table[i]
		if r.inCase == leftOut {
			continue
		}
		_, values := r.given(o, getenv)
		for _, value := range values {
			if r.arg == "" && value == "true" {
				words = append(words, r.option())
			} else {
				words = append(words, r.option()+"="+value)
			}
		}
	}
	return words
}

// AskAs makes o ask a model as a recorded run did: the user's choice of model
// and its settings becomes the one that was made then, or none.
func (o Options) AskAs(recorded Options, getenv func(string) string) {
	for i := range table {
		if r := &table[i]; r.inCase == binding {
			_, o[r.name] = r.given(recorded, getenv)
		}
	}
}

// IsOption reports whether name is one of grsc's options.
func IsOption(name string) bool {
	return slices.ContainsFunc(table[:], func(r row) bool { return r.from&user != 0 && r.option() == name })
}
