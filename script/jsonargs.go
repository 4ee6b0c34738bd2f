package script

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"math"
	"strings"
	"unicode/utf8"

	"github.com/aldrinleal/garrascript/docopt"
	"github.com/aldrinleal/garrascript/internal/typo"
)

// ParseJSONArgs reads an object that fits [Script.ArgsSchema], and returns what
// the matching command line would. Every error is a [*docopt.ArgError].
func (s *Script) ParseJSONArgs(data []byte) (Args, error) {
	members, err := readObject(bytes.TrimPrefix(data, []byte("\uFEFF")))
	if err != nil {
		return Args{}, err
	}
	if s.isLLM {
		return s.bindLLM(members, "%q")
	}
	all, meanings := s.properties()
	var args Args
	named, spelled := docopt.Values{}, map[*property]string{}
	for _, m := range members {
		p, err := findProperty(m.key, all, meanings)
		if err != nil {
			return Args{}, err
		}
		if first, again := spelled[p]; again && first == m.key {
			return Args{}, argErrorf("%q is given twice", m.key)
		} else if again {
			return Args{}, argErrorf("%q is given twice, the second time as %q", first, m.key)
		}
		spelled[p] = m.key
		switch v, err := m.as(p.Kind); {
		case err != nil:
			return Args{}, err
		case p.name != stdinKey:
			named[p.Key] = v
		case m.value != nil:
			args.stdin = &v.Words[0]
		}
	}
	call, err := s.usage.Bind(named)
	if err != nil {
		return Args{}, err
	}
	if call.Ambiguous && s.appendsArgs {
		return Args{}, argErrorf("the script takes its arguments by position, where these would be mistaken for others; give the earlier ones too")
	}
	args.values, args.words = call.Values, call.Words
	return args, nil
}

func findProperty(key string, all []*property, meanings map[string][]*property) (*property, error) {
	found := meanings[key]
	if len(found) == 1 {
		return found[0], nil
	}
	if len(found) > 1 {
		return nil, argErrorf("%q could mean %s", key, strings.Join(propertyNames(found), " or "))
	}
	names := propertyNames(all)
	if near := typo.Nearest(strings.Trim(key, "<->"), names); near != "" {
		return nil, argErrorf("unknown key %.60q; did you mean %q?", key, near)
	}
	return nil, argErrorf("unknown key %.60q; the script takes %s", key, cmp.Or(strings.Join(names, ", "), "no arguments"))
}

func propertyNames(properties []*property) []string {
	names := make([]string, len(properties))
	for i, p := range properties {
		names[i] = p.name
	}
	return names
}

// A member is one entry of a JSON object. Its numbers are [json.Number]s.
type member struct {
	key   string
	value any
	raw   json.RawMessage // the value as written
}

// readObject returns the members of an object in order, repeats included.
// A null has none.
func readObject(data []byte) ([]member, error) {
	if !utf8.Valid(data) {
		return nil, argErrorf("the arguments are not UTF-8 text")
	}
	if nestsTooDeep(data) {
		return nil, argErrorf("the arguments are nested more than %d levels deep", maxNesting)
	}
	if err := json.Unmarshal(data, new(json.RawMessage)); err != nil {
		return nil, argErrorf("the arguments are not valid JSON: %v", err)
	}
	dec := json.NewDecoder(bytes.NewReader(data))
	dec.UseNumber()
	if open, _ := dec.Token(); open != nil && open != json.Delim('{') {
		return nil, argErrorf(`the arguments must be a JSON object, as in {"name":"value"}`)
	}
	var members []member
	for dec.More() {
		key, _ := dec.Token() // the text is known to be valid
		m := member{key: key.(string)}
		start := dec.InputOffset()
		dec.Decode(&m.value)
		m.raw = bytes.TrimLeft(data[start:dec.InputOffset()], ": \t\r\n")
		members = append(members, m)
	}
	return members, nil
}

const maxNesting = 200

func nestsTooDeep(data []byte) bool {
	depth, quoted := 0, false
	for i := 0; i < len(data) && depth <= maxNesting; i++ {
		switch c := data[i]; {
		case c == '\\':
			i++
		case c == '"':
			quoted = !quoted
		case quoted:
		case c == '[' || c == '{':
			depth++
		case c == ']' || c == '}':
			depth--
		}
	}
	return depth > maxNesting
}

// as returns the member's value for a parameter of the given kind.
func (m member) as(kind docopt.Kind) (v docopt.Value, err error) {
	if m.value == nil {
		return v, nil
	}
	switch kind {
	case docopt.Flag:
		on, ok := m.value.(bool)
		if !ok {
			return v, argErrorf("%q must be true or false", m.key)
		}
		if on {
			v.Count = 1
		}
		return v, nil
	case docopt.Count:
		number, _ := m.value.(json.Number)
		n, err := number.Float64()
		if err != nil || n < 0 || n > maxCount || n != math.Trunc(n) {
			return v, argErrorf("%q must be a whole number from 0 to %d", m.key, maxCount)
		}
		return docopt.Value{Count: int(n)}, nil
	}
	items, want := []any{m.value}, "a string"
	if kind == docopt.List {
		want = "an array of strings"
		if array, ok := m.value.([]any); ok {
			items = array
		}
	}
	for _, item := range items {
		switch item := item.(type) {
		case string:
			v.Words = append(v.Words, item)
		case json.Number:
			v.Words = append(v.Words, item.String())
		default:
			return v, argErrorf("%q must be %s", m.key, want)
		}
	}
	return v, nil
}

func argErrorf(format string, args ...any) error {
	return &docopt.ArgError{Msg: fmt.Sprintf(format, args...)}
}
