package settings

import (
	"strings"

	"github.com/aldrinleal/garrascript/docopt"
	"github.com/aldrinleal/garrascript/internal/status"
)

// A User is the settings that grsc's user gives.
type User struct {
	Options Options
	Getenv  func(name string) string // for the GRSC_ variables
}

// given returns the values that the user gives a setting, and under which name.
func (u User) given(r *row) (name string, values []string) {
	if values, ok := u.Options[r.name]; ok {
		return r.option(), values
	}
	lines := []string{u.Getenv(r.variable())}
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

// applyTo gives s all of the user's settings that are right, and returns the first mistake.
func (u User) applyTo(s *Settings) (first error) {
	for i := range table {
		r := &table[i]
		if r.from&user == 0 {
			continue
		}
		name, values := u.given(r)
		for _, value := range values {
			want := r.apply(s, value)
			if want != nil && first == nil {
				first = status.Usage.Errorf("%s must be %v, not %q", name, want, value)
			}
		}
	}
	return first
}

// Recordable returns, as options, the user's settings that belong in a case.
func (u User) Recordable() []string {
	var words []string
	for i := range table {
		r := &table[i]
		if r.inCase == leftOut {
			continue
		}
		_, values := u.given(r)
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

// Replay replaces the user's choice of a model and its settings by the choice,
// or the lack of one, that a recorded run was made with.
func (u User) Replay(recorded User) {
	for i := range table {
		if r := &table[i]; r.inCase == replayed {
			_, u.Options[r.name] = recorded.given(r)
		}
	}
}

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
		taken := len(args) - len(rest)
		optionsEnded := taken > 0 && args[taken-1] == "--"
		if len(rest) == 0 || optionsEnded {
			return append(words, rest...), nil
		}
		words, args = append(words, rest[0]), rest[1:]
	}
	return words, nil
}
