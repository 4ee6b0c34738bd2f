// Package settings holds the one table from which grsc's options, variables,
// script keys and help all come, and resolves them into a value.
package settings

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/aldrinleal/garrascript/docopt"
	"github.com/aldrinleal/garrascript/internal/provider"
	"github.com/aldrinleal/garrascript/internal/status"
	"github.com/aldrinleal/garrascript/script"
	"github.com/aldrinleal/garrascript/yamlfm"
)

func (r *row) option() string   { return "--" + r.name }
func (r *row) key() string      { return strings.ReplaceAll(r.name, "-", "_") }
func (r *row) variable() string { return "GRSC_" + strings.ToUpper(r.key()) }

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
	return nil, docopt.Nearest(name, names)
}

func didYouMean(nearest string) string {
	if nearest == "" {
		return ""
	}
	return "; did you mean " + nearest + "?"
}

// Resolve gives each setting its value from the first of these that has one:
// the options, the GRSC_ variables, the script and the default.
func Resolve(options Options, getenv func(string) string, sc *script.Script) (*Settings, error) {
	s := &Settings{Predicate: sc.AsksFor("exit")}
	for i := range table {
		if r := &table[i]; r.fallback != "" {
			if err := r.set(s, r.fallback); err != nil {
				return nil, err
			}
		}
	}
	if err := s.applyScript(sc); err != nil {
		return nil, err
	}
	if err := s.applyUserSettings(options, getenv); err != nil {
		return nil, err
	}
	s.NoTools = s.NoTools || sc.NoTools
	if s.Each == NoBatch && (s.Out != "" || options["jobs"] != nil) {
		return nil, status.Usage.Errorf("--jobs and --out go with --each")
	}
	return s, nil
}

// ResolveUsed is like Resolve, for a script that another uses. It keeps a model
// and provider of its own, and has no limits but those that it sets, as its
// caller's hold.
func ResolveUsed(options Options, getenv func(string) string, sc *script.Script, caller *Settings) (*Settings, error) {
	s, err := Resolve(options, getenv, sc)
	if err != nil {
		return nil, err
	}
	var own Settings
	err = own.applyScript(sc)
	s.Timeout, s.MaxTurns, s.MaxCost, s.Tools = own.Timeout, own.MaxTurns, own.MaxCost, own.Tools
	// What was meant for a local model must not go elsewhere unasked.
	s.Provider = cmp.Or(own.Provider, caller.Provider)
	switch {
	case own.Models != nil || s.Provider != caller.Provider:
		s.Models = own.Models
	case s.Provider.Name != provider.Default: // it has no default model
		s.Models = caller.Models
	}
	return s, err
}

// OfUser returns the settings that the options and variables alone give. If
// one is wrong, it still returns the others.
func OfUser(options Options, getenv func(string) string) (*Settings, error) {
	s := new(Settings)
	return s, s.applyUserSettings(options, getenv)
}

func (s *Settings) applyUserSettings(options Options, getenv func(string) string) (first error) {
	for i := range table {
		if r := &table[i]; r.from&user != 0 {
			first = cmp.Or(first, s.applyUser(r, options, getenv))
		}
	}
	return first
}

func (s *Settings) applyScript(sc *script.Script) error {
	for _, stray := range sc.Strays {
		if new(Settings).applyKey(stray, sc) == nil {
			err := stray.Errorf("%s is a setting, but none is read here", stray.Key)
			err.Hint = "settings go above a classic script's first ---, and in a skill's metadata.garrascript"
			return err
		}
	}
	for _, setting := range sc.Settings {
		if err := s.applyKey(setting, sc); err != nil {
			return err
		}
	}
	return nil
}

func (s *Settings) applyKey(setting script.Setting, sc *script.Script) error {
	r, nearest := find(author, (*row).key, setting.Key)
	if r == nil {
		if r, _ := find(user, (*row).key, strings.ReplaceAll(setting.Key, "-", "_")); r != nil && r.from == user {
			return setting.Errorf("%s is not a script's setting; its user gives %s or %s", setting.Key, r.option(), r.variable())
		}
		return setting.Errorf("unknown setting %q%s", setting.Key, didYouMean(nearest))
	}
	var want error
	value := setting.Value
	switch {
	case value.Kind == yamlfm.Null:
	case r.setNode != nil:
		if err := r.setNode(s, value, sc); err != nil {
			return setting.Errorf("%s: %v", setting.Key, err)
		}
	case isScalar(value):
		want = r.apply(s, value.Text)
	case value.Kind == yamlfm.Sequence && r.setList != nil:
		var items []string
		for _, item := range value.Items {
			if !isScalar(item) {
				return setting.Errorf("%s takes a list of single values, not one that holds %v", setting.Key, item.Kind)
			}
			items = append(items, item.Text)
		}
		if want := r.setList(s, items); want != nil {
			return setting.Errorf("%s must be %v, not %q", setting.Key, want, items)
		}
	default:
		return setting.Errorf("%s takes one value, not %v", setting.Key, value.Kind)
	}
	if want != nil {
		return setting.Errorf("%s must be %v, not %q", setting.Key, want, value.Text)
	}
	return nil
}

func isScalar(n *yamlfm.Node) bool {
	return n.Kind != yamlfm.Null && n.Kind != yamlfm.Sequence && n.Kind != yamlfm.Mapping
}

// apply gives the setting a value that is written as text.
func (r *row) apply(s *Settings, value string) error {
	if r.setList == nil {
		return r.set(s, value)
	}
	return r.setList(s, SplitList(value))
}

// SplitList returns the items of a list that is written with commas.
func SplitList(text string) []string {
	var items []string
	for item := range strings.SplitSeq(text, ",") {
		if item = strings.TrimSpace(item); item != "" && item != "[]" {
			items = append(items, item)
		}
	}
	return items
}

func (s *Settings) applyUser(r *row, options Options, getenv func(string) string) error {
	name, values := r.given(options, getenv)
	for _, value := range values {
		if want := r.apply(s, value); want != nil {
			return status.Usage.Errorf("%s must be %v, not %q", name, want, value)
		}
	}
	return nil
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

// Help describes the options, one a line.
func Help() string {
	var b strings.Builder
	for _, r := range table {
		if r.from&user == 0 {
			continue
		}
		option, help := r.option(), r.help
		if r.arg != "" {
			option += "=<" + r.arg + ">"
		}
		if r.repeats {
			help += " (repeats)"
		}
		if r.fallback != "" {
			help += " [default: " + r.fallback + "]"
		}
		fmt.Fprintf(&b, "  %-22s%s\n", option, help)
	}
	return b.String()
}
