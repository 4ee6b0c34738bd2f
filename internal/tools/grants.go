package tools

import (
	"slices"
	"strings"

	"github.com/aldrinleal/garrascript/internal/console"
)

// Grants are the commands that may run unasked, each a prefix of whole words.
// The single word "sh" grants everything, as a shell could run anything anyway.
type Grants [][]string

// ParseGrants splits each of allow into words, and drops the blank ones.
func ParseGrants(allow []string) Grants {
	var grants Grants
	for _, text := range allow {
		if words := strings.Fields(text); len(words) > 0 {
			grants = append(grants, words)
		}
	}
	return grants
}

func (g Grants) unlimited() bool {
	return slices.ContainsFunc(g, func(grant []string) bool { return slices.Equal(grant, []string{"sh"}) })
}

func (g Grants) cover(argv []string) bool {
	return g.unlimited() || slices.ContainsFunc(g, func(grant []string) bool {
		return len(grant) > 0 && len(grant) <= len(argv) && slices.Equal(grant, argv[:len(grant)])
	})
}

// describe tells the model what is granted.
func (g Grants) describe() string {
	var prefixes []string
	for _, grant := range g {
		if len(grant) > 0 {
			prefixes = append(prefixes, "`"+console.Words(grant...)+"`")
		}
	}
	switch {
	case g.unlimited():
		return "Every command is allowed."
	case len(prefixes) == 0:
		return "No command is allowed in advance."
	}
	return "A command is allowed if argv starts with exactly these words, one to an element: " + strings.Join(prefixes, " or ") + "."
}
