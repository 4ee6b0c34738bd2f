// Package secret keeps credentials out of what grsc shows, stores and tells a
// model. One rule says what is a secret, and one marker takes its place.
package secret

import (
	"slices"
	"strings"
	"sync"

	"github.com/aldrinleal/garrascript/internal/jsonscan"
)

// Marker stands where a secret was.
const Marker = "[redacted]"

// A value counts as a secret from these lengths. A shorter one would be found
// in ordinary words, as "test" and "ollama", the keys of local servers, are.
const (
	minKey      = 8
	minNamed    = 5
	minVariable = 12
)

// A Set holds secrets. The zero value is empty, and it is safe for concurrent use.
type Set struct {
	mu     sync.RWMutex
	exempt func(value string) bool
	keys   []string
	forms  []string // every way in which a secret may appear, longest first, as one may hold another
}

// AddKey adds a key of grsc's own, such as a provider's. Unlike other secrets,
// it may not go into a prompt or to a child process; see [Set.HoldsKey].
func (s *Set) AddKey(key string) {
	if len(key) < minKey {
		return
	}
	s.mu.Lock()
	if !slices.Contains(s.keys, key) {
		s.keys = append(s.keys, key)
	}
	s.mu.Unlock()
	s.Add(key)
}

// AddVariable adds a variable's value if its name is that of a secret. A short
// value counts only if named is set, because a script or a server uses it.
func (s *Set) AddVariable(name, value string, named bool) {
	if IsSecretName(name) && (named || len(value) >= minVariable) {
		s.Add(value)
	}
}

// IsSecretName reports whether a variable, header or parameter of this name
// holds a secret.
func IsSecretName(name string) bool {
	name = strings.ToUpper(name)
	for _, word := range []string{"KEY", "TOKEN", "SECRET", "PASS", "CREDENTIAL"} {
		if strings.Contains(name, word) {
			return true
		}
	}
	return strings.HasSuffix(name, "_PAT")
}

// Add adds a value that is known to be a credential.
func (s *Set) Add(value string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	// A program's output is shown a line at a time, so each line counts alone.
	for line := range strings.Lines(value) {
		line = strings.TrimSpace(line)
		if len(line) < minNamed || s.isExempt(line) || slices.Contains(s.forms, line) {
			continue
		}
		s.forms = append(s.forms, line)
		quoted := jsonscan.AppendString(nil, line)
		if inJSON := string(quoted[1 : len(quoted)-1]); inJSON != line {
			s.forms = append(s.forms, inJSON)
		}
	}
	slices.SortStableFunc(s.forms, func(a, b string) int { return len(b) - len(a) })
}

// Exempt takes the values that are public out of the set, and keeps them out.
// Keys stay.
func (s *Set) Exempt(isPublic func(value string) bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.exempt = isPublic
	s.forms = slices.DeleteFunc(s.forms, s.isExempt)
}

func (s *Set) isExempt(value string) bool {
	if value == "false" { // the value of a switch, such as USE_TOKEN
		return true
	}
	return s.exempt != nil && !slices.Contains(s.keys, value) && s.exempt(value)
}

// HoldsKey reports whether text contains a key that [Set.AddKey] added.
func (s *Set) HoldsKey(text string) bool {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return slices.ContainsFunc(s.keys, func(key string) bool { return strings.Contains(text, key) })
}

// Redact returns text with the marker in the place of each secret.
func (s *Set) Redact(text string) string {
	s.mu.RLock()
	defer s.mu.RUnlock()
	for _, form := range s.forms {
		text = strings.ReplaceAll(text, form, Marker)
	}
	return text
}
