package mcptools

import (
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/aldrinleal/garrascript/internal/run"
	"github.com/aldrinleal/garrascript/internal/store"
)

const joiner = "__"

// Patterns are globs over <server>__<tool>, as the server spells it or as it
// is offered. Nil matches every tool.
type Patterns []string

func (ps Patterns) match(server, tool string) bool {
	return ps == nil || slices.ContainsFunc(ps, func(p string) bool { return matches(p, server+joiner+tool) })
}

// Filter returns those of the offered tools that match.
func (ps Patterns) Filter(offered []run.Tool) []run.Tool {
	if ps == nil {
		return offered
	}
	return slices.DeleteFunc(slices.Clone(offered), func(t run.Tool) bool {
		return !slices.ContainsFunc(ps, func(p string) bool { return matches(p, t.Name) || matches(strings.ReplaceAll(p, ".", "_"), t.Name) })
	})
}

// CanMatch reports whether any tool of the server could be offered.
func (ps Patterns) CanMatch(server string) bool {
	return ps == nil || slices.ContainsFunc(ps, func(p string) bool {
		for end := range len(p) {
			if matches(p[:end+1], server+joiner) {
				return true
			}
		}
		return false
	})
}

// name reports whether a pattern spells out the server's name.
func (ps Patterns) name(server string) bool {
	return slices.ContainsFunc(ps, func(p string) bool {
		literal, _, _ := strings.Cut(p, "*")
		return (strings.HasPrefix(literal, server) || strings.HasPrefix(literal, run.PortableName(server))) && Patterns{p}.CanMatch(server)
	})
}

func matches(pattern, name string) bool {
	asSpelled, _ := path.Match(pattern, name)
	asOffered, _ := path.Match(pattern, run.PortableName(name))
	return asSpelled || asOffered
}

// A namer gives tools names that providers accept and no two share. A tool
// keeps its own name beside the one it is offered under.
type namer map[string]bool

func (taken namer) name(server, tool string) string {
	base := run.PortableName(server + joiner + tool)
	name := base
	for try := 0; taken[name] || len(name) > run.MaxName; try++ {
		tag := "_" + store.Digest(server, tool, strconv.Itoa(try))[:8]
		name = base[:min(len(base), run.MaxName-len(tag))] + tag
	}
	taken[name] = true
	return name
}
