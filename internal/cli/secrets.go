package cli

import (
	"errors"
	"slices"
	"strings"

	"github.com/aldrinleal/garrascript/internal/environ"
	"github.com/aldrinleal/garrascript/internal/files"
	"github.com/aldrinleal/garrascript/internal/provider"
	"github.com/aldrinleal/garrascript/internal/replay"
	"github.com/aldrinleal/garrascript/internal/status"
	"github.com/aldrinleal/garrascript/script"
)

// A keyring is a set of keys to keep from where they do not belong.
type keyring []string

// add passes over a short key, which is a local server's stand-in, such as
// "ollama", and an ordinary word.
func (k *keyring) add(keys ...string) {
	for _, key := range keys {
		if len(key) >= 8 && !slices.Contains(*k, key) {
			*k = append(*k, key)
			slices.SortFunc(*k, func(a, b string) int { return len(b) - len(a) }) // one may hold another
		}
	}
}

func (k keyring) occursIn(text string) bool {
	return slices.ContainsFunc(k, func(key string) bool { return strings.Contains(text, key) })
}

func (k keyring) redact(text string) string {
	for _, key := range k {
		text = strings.ReplaceAll(text, key, "[redacted]")
	}
	return text
}

// guard keeps keys out of diagnostics, children, prompts and tools' results.
func (h *host) guard(keys ...string) {
	h.keys.add(keys...)
	for _, key := range h.keys {
		h.console.Hide(key)
	}
}

// promptVariable gives the value of an {{env.X}}.
func (s *session) promptVariable(name string) (string, error) {
	value := s.env.Get(name)
	if provider.IsKey(s.env, name) || s.keys.occursIn(value) {
		return "", errors.New("a provider's key cannot go into a prompt")
	}
	if value == "" && s.player != nil {
		return replay.Placeholder(name), nil // the prompt was not empty when it was recorded
	}
	return value, nil
}

// fileReader returns what reads a run's files. The session's own secrets are
// not for a model or a remote client to choose.
func (s *session) fileReader(source *files.Source) func(string) (script.File, error) {
	return func(path string) (script.File, error) {
		f, err := source.File(path)
		isEnvFile := slices.ContainsFunc(s.env.Files, func(env *environ.File) bool { return env.Text == f.Text })
		if source.Confined && f.Text != "" && (isEnvFile || s.keys.occursIn(f.Text)) {
			return script.File{}, status.BadInput.Errorf("cannot read %q: it holds secrets", path)
		}
		return script.File(f), err
	}
}

// childEnviron is the real environment without what is grsc's alone.
func (s *session) childEnviron() environ.Real {
	return slices.DeleteFunc(slices.Clone(s.Env), func(entry string) bool {
		name, value, _ := strings.Cut(entry, "=")
		return provider.IsKey(s.env, name) || provider.IsKeyFile(s.env, name) || s.keys.occursIn(value) || isOwnVariable(name)
	})
}

// commandEnviron is a child's environment plus the variables that a skill
// requires, which may be any key but one that the session uses.
func (s *session) commandEnviron(required []string) []string {
	vars := s.childEnviron()
	for _, name := range required {
		value := s.env.Get(name)
		_, inherited := vars.Lookup(name)
		isInUse := s.keysInUse.occursIn(value) || slices.ContainsFunc(s.programs, func(p *program) bool { return p.settings.Provider.Owns(name) })
		if !inherited && !isInUse && !isOwnVariable(name) {
			vars = append(vars, name+"="+value)
		}
	}
	return vars
}

func isOwnVariable(name string) bool {
	return strings.HasPrefix(strings.ToUpper(name), "GRSC_") || name == "_"
}
