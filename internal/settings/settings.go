// Package settings holds the one table from which grsc's options, variables,
// script keys and help all come, and resolves them into a value.
package settings

import (
	"cmp"

	"github.com/aldrinleal/garrascript/internal/provider"
	"github.com/aldrinleal/garrascript/internal/status"
	"github.com/aldrinleal/garrascript/script"
)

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
	s := &Settings{Predicate: sc.AsksFor("exit")}
	if err := s.applyScript(sc); err != nil {
		return nil, err
	}
	own := *s
	err := s.applyUserSettings(options, getenv)
	s.NoTools = s.NoTools || sc.NoTools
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

func (s *Settings) applyUser(r *row, options Options, getenv func(string) string) error {
	name, values := r.given(options, getenv)
	for _, value := range values {
		if want := r.apply(s, value); want != nil {
			return status.Usage.Errorf("%s must be %v, not %q", name, want, value)
		}
	}
	return nil
}
