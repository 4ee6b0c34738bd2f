package script

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"math"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/aldrinleal/garrascript/docopt"
)

const (
	stdinKey    = "stdin"
	maxCount    = 1000 // each is a word of the command line
	maxNameStem = 40   // leaves room for suffixes within the 64 bytes that providers allow
)

// A property is a parameter under its name in JSON.
type property struct {
	docopt.Param
	name string
}

// properties returns what JSON arguments may hold, in order, and the
// properties that each accepted spelling could mean.
func (s *Script) properties() ([]*property, map[string][]*property) {
	var all []*property
	meanings := map[string][]*property{}
	for _, param := range s.usage.Inputs() {
		p := &property{Param: param}
		all = append(all, p)
		for _, name := range shortNames(param) {
			meanings[name] = append(meanings[name], p)
		}
	}
	for _, p := range all {
		meanings[p.Key] = []*property{p}
	}
	delete(meanings, stdinKey)
	for i, p := range all {
		role := [...]string{docopt.Argument: "argument", docopt.Option: "option", docopt.Command: "command"}[p.Role]
		stem := plainName(p.Param)
		for n := 0; p.name == ""; n++ {
			name := cmp.Or(stem, role)
			if n > 0 && stem != "" {
				name += "_" + role
			}
			if n > 1 {
				name += fmt.Sprint("_", i+n-1)
			}
			if name != stdinKey && !slices.ContainsFunc(meanings[name], func(other *property) bool { return other != p }) {
				p.name, meanings[name] = name, []*property{p}
			}
		}
	}
	if s.ReadsStdin() {
		p := &property{docopt.Param{Kind: docopt.Single, Required: true, Description: "The text to work on."}, stdinKey}
		all, meanings[stdinKey] = append(all, p), []*property{p}
	}
	return all, meanings
}

// plainName returns the ASCII words of p's key, joined by underscores.
func plainName(p docopt.Param) string {
	name := strings.Join(strings.FieldsFunc(p.Key, func(r rune) bool {
		return r > unicode.MaxASCII || r != '.' && !isWordRune(r)
	}), "_")
	if p.Role == docopt.Argument && name == strings.ToUpper(name) {
		name = strings.ToLower(name)
	}
	return name[:min(len(name), maxNameStem)]
}

// A schema is the part of JSON Schema that a usage needs.
type schema struct {
	Type                 string          `json:"type"`
	Description          string          `json:"description,omitempty"`
	Items                *schema         `json:"items,omitempty"`
	MinItems             int             `json:"minItems,omitempty"`
	Minimum              *int            `json:"minimum,omitempty"`
	Maximum              int             `json:"maximum,omitempty"`
	Default              any             `json:"default,omitempty"`
	Properties           json.RawMessage `json:"properties,omitempty"` // a map would lose their order
	Required             []string        `json:"required,omitempty"`
	AdditionalProperties *bool           `json:"additionalProperties,omitempty"`
}

// ArgsSchema returns the JSON Schema of what [Script.ParseJSONArgs] takes.
func (s *Script) ArgsSchema() json.RawMessage {
	object := schema{Type: "object", AdditionalProperties: new(bool)}
	if s.usage.Constrained() || s.appendsArgs && !s.defaultUsage {
		object.Description = "The arguments must fit a pattern of this command line.\n" + s.Synopsis
	}
	all, _ := s.properties()
	var members [][]byte
	for _, p := range all {
		members = append(members, fmt.Appendf(nil, "%q:%s", p.name, s.describe(p).encode()))
		if p.Required {
			object.Required = append(object.Required, p.name)
		}
	}
	object.Properties = fmt.Appendf(nil, "{%s}", bytes.Join(members, []byte(",")))
	return object.encode()
}

func (s *Script) describe(p *property) schema {
	d := schema{Description: p.Description}
	if p.name != stdinKey && p.name != p.Key && !slices.Contains(shortNames(p.Param), p.name) {
		d.Description = strings.TrimSuffix(p.Key+": "+d.Description, ": ")
	}
	note := ""
	switch p.Kind {
	case docopt.Flag:
		d.Type = "boolean"
	case docopt.Count:
		d.Type, d.Minimum, d.Maximum = "integer", new(int), maxCount
	case docopt.Single:
		d.Type, note = "string", "The path of a file."
		if len(p.Default) > 0 {
			d.Default = p.Default[0]
		}
	case docopt.List:
		d.Type, d.Items, note = "array", &schema{Type: "string"}, "The paths of files."
		if len(p.Default) > 0 {
			d.Default = p.Default
		}
		if p.Required {
			d.MinItems = 1
		}
	}
	if s.fileKeys[p.Key] {
		d.Description = strings.TrimSpace(d.Description + " " + note)
	}
	return d
}

func (d schema) encode() []byte {
	var b bytes.Buffer
	enc := json.NewEncoder(&b)
	enc.SetEscapeHTML(false) // usages are full of angle brackets
	enc.Encode(d)            // a schema holds nothing that can fail
	return bytes.TrimSpace(b.Bytes())
}

// ParseArgsWith is [Script.ParseArgs] with one more word, which can only be an
// argument, whatever it and argv hold.
func (s *Script) ParseArgsWith(argv []string, last string) (Args, error) {
	values, err := s.usage.MatchWith(argv, last)
	args := Args{values: values, words: slices.Concat(argv, []string{last})}
	if i := slices.Index(argv, "--"); i >= 0 {
		args.words = slices.Delete(args.words, i, i+1)
	}
	if s.defaultUsage && last == "-" {
		args.stdin = &last // so that the dash stands for itself
	}
	return args, err
}

// ParseJSONArgs reads an object that fits [Script.ArgsSchema], and returns what
// the matching command line would. Every error is a [*docopt.ArgError].
func (s *Script) ParseJSONArgs(data []byte) (Args, error) {
	members, err := readObject(bytes.TrimPrefix(data, []byte("\uFEFF")))
	if err != nil {
		return Args{}, err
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
	if near := docopt.Nearest(strings.Trim(key, "<->"), names); near != "" {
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
}

// readObject returns the members of an object in order, repeats included.
// A null has none.
func readObject(data []byte) ([]member, error) {
	if !utf8.Valid(data) {
		return nil, argErrorf("the arguments are not UTF-8 text")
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
		dec.Decode(&m.value)
		members = append(members, m)
	}
	return members, nil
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
