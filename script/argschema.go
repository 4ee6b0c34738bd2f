package script

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"unicode"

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
	if s.isLLM {
		return s.llmProperties(), nil
	}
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
	object := schema{Type: "object"}
	if !s.isLLM {
		object.AdditionalProperties = new(bool)
	}
	if !s.isLLM && (s.usage.Constrained() || s.appendsArgs && !s.defaultUsage) {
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
