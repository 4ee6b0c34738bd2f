package mcp

import (
	"fmt"
	"maps"
	"runtime"
	"slices"
	"strings"
)

// maxExpansion is the most bytes that variables may add to one server.
const maxExpansion = 8 << 20

// An UnsetError names the variables that have neither a value nor a default.
type UnsetError struct {
	Names []string // sorted
}

func (e *UnsetError) Error() string {
	if len(e.Names) == 1 {
		return "variable " + e.Names[0] + " is not set"
	}
	return "variables " + strings.Join(e.Names, ", ") + " are not set"
}

// Variables returns, sorted, the names that [ServerConfig.Expand] may look up.
func (s ServerConfig) Variables() []string {
	names := make(map[string]bool)
	s.Expand(func(name string) (string, bool) {
		names[name] = true
		return "", true // empty, to reach the names within defaults
	})
	return slices.Sorted(maps.Keys(names))
}

// Expand returns a copy of s with these replaced in Command, Args, Dir, URL
// and the values of Env and Headers:
//
//	${NAME}, ${env:NAME}  the variable's value, which is not expanded again
//	${NAME:-default}      the same, or the default if it is unset or empty
//	${workspaceFolder}    "."
//	${userHome}           the variable that names the home folder
//	${input:id}           never set, as there is nobody to ask
//
// All else stays, $NAME too. Missing variables give an [*UnsetError].
func (s ServerConfig) Expand(lookup func(name string) (string, bool)) (ServerConfig, error) {
	e := expander{lookup: lookup}
	s.Command, s.Dir, s.URL = e.expand(s.Command), e.expand(s.Dir), e.expand(s.URL)
	s.Args, s.Env, s.Headers = slices.Clone(s.Args), maps.Clone(s.Env), maps.Clone(s.Headers)
	for i, arg := range s.Args {
		s.Args[i] = e.expand(arg)
	}
	for _, table := range []map[string]string{s.Env, s.Headers} {
		for key, value := range table {
			table[key] = e.expand(value)
		}
	}
	if len(e.unset) > 0 {
		slices.Sort(e.unset)
		return ServerConfig{}, &UnsetError{slices.Compact(e.unset)}
	}
	if e.added > maxExpansion {
		return ServerConfig{}, fmt.Errorf("variables expand to more than %d MiB", maxExpansion>>20)
	}
	return s, nil
}

type expander struct {
	lookup func(name string) (string, bool)
	unset  []string
	added  int64
}

func (e *expander) expand(text string) string {
	if !strings.Contains(text, "${") {
		return text
	}
	var out strings.Builder
	closers := matchBraces(text)
	dropped := make(map[int]bool) // the braces that end the defaults in use
	for i := 0; i < len(text); {
		end, closed := closers[i+1]
		var ref reference
		if text[i] == '$' && closed {
			ref = parseReference(text[i+2 : end])
		}
		if ref.name == "" {
			if !dropped[i] {
				out.WriteByte(text[i])
			}
			i++
			continue
		}
		value, set := e.value(ref)
		if value == "" && ref.hasDefault {
			i, dropped[end] = end-len(ref.fallback), true
			continue
		}
		if !set {
			e.unset = append(e.unset, ref.scope+ref.name)
		}
		if e.added += int64(len(value)); e.added <= maxExpansion {
			out.WriteString(value)
		}
		i = end + 1
	}
	return out.String()
}

func (e *expander) value(ref reference) (value string, set bool) {
	if ref.scope != "" {
		return "", false
	}
	if ref.name == "workspaceFolder" {
		return ".", true
	}
	return e.lookup(ref.name)
}

// matchBraces maps the offset of each { that is closed to that of its }.
func matchBraces(text string) map[int]int {
	closers := make(map[int]int)
	var open []int
	for i, r := range text {
		if last := len(open) - 1; r == '}' && last >= 0 {
			closers[open[last]], open = i, open[:last]
		} else if r == '{' {
			open = append(open, i)
		}
	}
	return closers
}

// A reference is what stands between ${ and }.
type reference struct {
	scope      string // "input:", or "" for the environment
	name       string // "" if this is no reference, such as a shell's ${1}
	fallback   string
	hasDefault bool
}

func parseReference(body string) (ref reference) {
	const word = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz_0123456789"
	var rest string
	if id, ok := strings.CutPrefix(body, "input:"); ok && !strings.HasPrefix(id, "-") {
		ref.scope, body, rest = "input:", id, strings.TrimLeft(id, word+"-. ")
	} else {
		if !strings.HasPrefix(body, "env:-") {
			body = strings.TrimPrefix(body, "env:")
		}
		if body == "" || '0' <= body[0] && body[0] <= '9' {
			return reference{}
		}
		rest = strings.TrimLeft(body, word)
	}
	ref.name = body[:len(body)-len(rest)]
	if ref.fallback, ref.hasDefault = strings.CutPrefix(rest, ":-"); rest != "" && !ref.hasDefault {
		return reference{}
	}
	if ref.name == "userHome" && ref.scope == "" {
		ref.name = "HOME"
		if runtime.GOOS == "windows" {
			ref.name = "USERPROFILE"
		}
	}
	return ref
}
