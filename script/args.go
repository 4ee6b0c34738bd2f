package script

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/aldrinleal/garrascript/docopt"
	"github.com/aldrinleal/garrascript/internal/jsonscan"
	"github.com/aldrinleal/garrascript/internal/typo"
)

// Args are a command line that matches a script's usage.
type Args struct {
	values docopt.Values
	words  []string // the command line, for a script that takes it as text
	stdin  *string  // if set, it stands for standard input
}

// WithStdin returns a with text in the place of standard input.
func (a Args) WithStdin(text string) Args {
	a.stdin = &text
	return a
}

// Words returns every value that was given for an argument or option, in the
// order of their names. Defaults are not among them.
func (a Args) Words() []string {
	var words []string
	for _, key := range slices.Sorted(maps.Keys(a.values)) {
		if value := a.values[key]; value.IsGiven() {
			words = append(words, value.Words...)
		}
	}
	return words
}

// IsEmpty reports whether nothing at all was given: no argument, option or
// command, and no text in the place of standard input.
func (a Args) IsEmpty() bool { return len(a.words) == 0 && a.stdin == nil && a.Words() == nil }

// An argsReader reads a script's arguments in the way that its layout defines.
// Classic scripts and skills have a [usageReader], and .llm templates an [llmReader].
type argsReader interface {
	// readCommandLine reads argv. If last is not nil, it is one more word,
	// which can only be an argument.
	readCommandLine(argv []string, last *string) (Args, error)
	// readObject reads the members of a JSON object.
	readObject(members []jsonscan.Member) (Args, error)
	// schema returns the JSON Schema of the objects that readObject takes.
	schema() *jsonscan.Value
}

// Params returns the script's arguments, options and commands, each as it is
// spelled on a command line.
func (s *Script) Params() []docopt.Param {
	params := slices.Clone(s.params)
	for i := range params {
		params[i].Default = slices.Clone(params[i].Default)
	}
	return params
}

// ParseArgs matches argv against the script's usage. Its errors are those of
// [docopt.Usage.Match]. Except in a plain skill, a required value that is blank
// and any value that is not UTF-8 are a [*docopt.ArgError] too.
func (s *Script) ParseArgs(argv []string) (Args, error) {
	return s.checkValues(s.reader.readCommandLine(argv, nil))
}

// ParseArgsWith is [Script.ParseArgs] with one more word, which can only be an
// argument, whatever it and argv hold.
func (s *Script) ParseArgsWith(argv []string, last string) (Args, error) {
	return s.checkValues(s.reader.readCommandLine(argv, &last))
}

// ArgsSchema returns the JSON Schema of what [Script.ParseJSONArgs] takes.
func (s *Script) ArgsSchema() json.RawMessage { return s.reader.schema().AppendJSON(nil) }

// ParseJSONArgs reads an object that fits [Script.ArgsSchema], and returns what
// the matching command line would. A null counts as an empty object. Every
// error is a [*docopt.ArgError].
func (s *Script) ParseJSONArgs(data []byte) (Args, error) {
	data = bytes.TrimPrefix(data, []byte(byteOrderMark))
	if !utf8.Valid(data) {
		return Args{}, argErrorf("the arguments are not UTF-8 text")
	}
	root, err := jsonscan.Parse(data)
	switch {
	case errors.Is(err, jsonscan.ErrTooDeep):
		return Args{}, argErrorf("the arguments are nested more than %d levels deep", jsonscan.MaxDepth)
	case err != nil:
		// The message of encoding/json also says what was expected.
		return Args{}, argErrorf("the arguments are not valid JSON: %v", json.Unmarshal(data, new(json.RawMessage)))
	case root.Kind() != jsonscan.Object && root.Kind() != jsonscan.Null:
		return Args{}, argErrorf(`the arguments must be a JSON object, as in {"name":"value"}`)
	}
	return s.checkValues(s.reader.readObject(root.Members()))
}

func argErrorf(format string, args ...any) error {
	return &docopt.ArgError{Msg: fmt.Sprintf(format, args...)}
}

// A usageReader reads the arguments of a script that has a docopt usage.
type usageReader struct{ *Script }

func (r usageReader) readCommandLine(argv []string, last *string) (Args, error) {
	if last == nil {
		values, err := r.usage.Match(argv)
		return Args{values: values, words: withoutDashes(argv)}, err
	}
	values, err := r.usage.MatchWith(argv, *last)
	args := Args{values: values, words: slices.Concat(withoutDashes(argv), []string{*last})}
	if r.defaultUsage && *last == "-" {
		// A dash is replaced by stdin, but this one is data and must stay a dash.
		args = args.WithStdin("-")
	}
	return args, err
}

// withoutDashes returns argv without the "--" that ends its options.
func withoutDashes(argv []string) []string {
	if i := slices.Index(argv, "--"); i >= 0 {
		return slices.Concat(argv[:i], argv[i+1:])
	}
	return argv
}

func (r usageReader) readObject(members []jsonscan.Member) (Args, error) {
	properties := r.properties()
	var args Args
	named := docopt.Values{}
	givenAs := map[*property]string{}
	for _, m := range members {
		p, err := properties.find(m.Key)
		if err != nil {
			return Args{}, err
		}
		switch first, again := givenAs[p]; {
		case again && first == m.Key:
			return Args{}, argErrorf("%q is given twice", m.Key)
		case again:
			return Args{}, argErrorf("%q is given twice, the second time as %q", first, m.Key)
		}
		givenAs[p] = m.Key
		if m.Value.Kind() == jsonscan.Null {
			continue
		}
		value, err := readValue(m, p.Kind)
		if err != nil {
			return Args{}, err
		}
		if p.name == stdinKey {
			args = args.WithStdin(value.Words[0])
		} else {
			named[p.Key] = value
		}
	}
	call, err := r.usage.Bind(named)
	if err != nil {
		return Args{}, err
	}
	if call.Ambiguous && r.appendsArgs {
		return Args{}, argErrorf("the script takes its arguments by position, where these would be mistaken for others; give the earlier ones too")
	}
	args.values, args.words = call.Values, call.Words
	return args, nil
}

// readValue returns the value that m gives a parameter of the given kind. A
// number counts as a string, and a lone string as a list of one.
func readValue(m jsonscan.Member, kind docopt.Kind) (docopt.Value, error) {
	var value docopt.Value
	switch kind {
	case docopt.Flag:
		if m.Value.Kind() != jsonscan.Bool {
			return value, argErrorf("%q must be true or false", m.Key)
		}
		if m.Value.Text() == "true" {
			value.Count = 1
		}
		return value, nil
	case docopt.Count:
		n, err := strconv.ParseFloat(m.Value.Raw(), 64)
		if err != nil || n < 0 || n > maxCount || n != math.Trunc(n) {
			return value, argErrorf("%q must be a whole number from 0 to %d", m.Key, maxCount)
		}
		value.Count = int(n)
		return value, nil
	}
	items, want := []*jsonscan.Value{m.Value}, "a string"
	if kind == docopt.List {
		want = "an array of strings"
		if m.Value.Kind() == jsonscan.Array {
			items = m.Value.Items()
		}
	}
	for _, item := range items {
		if item.Kind() != jsonscan.String && item.Kind() != jsonscan.Number {
			return value, argErrorf("%q must be %s", m.Key, want)
		}
		value.Words = append(value.Words, item.Text())
	}
	return value, nil
}

const (
	stdinKey    = "stdin"
	maxCount    = 1000 // bounds a counted flag, as each use becomes a word of the command line
	maxNameStem = 40   // leaves room for suffixes within the 64 bytes that providers allow
)

// A property is a parameter under its name in JSON.
type property struct {
	docopt.Param
	name string
}

// A propertySet holds what a script's JSON arguments may contain.
type propertySet struct {
	all      []*property            // in the order of the usage
	meanings map[string][]*property // the properties that each accepted key could mean
}

// properties returns one property for each input of the usage, and one for
// stdin if the script reads it. An open script takes stdin without listing it.
func (r usageReader) properties() propertySet {
	set := propertySet{meanings: map[string][]*property{}}
	for _, param := range r.usage.Inputs() {
		p := &property{Param: param}
		set.all = append(set.all, p)
		for _, name := range aliases(param) {
			set.meanings[name] = append(set.meanings[name], p)
		}
	}
	for _, p := range set.all {
		set.meanings[p.Key] = []*property{p}
	}
	delete(set.meanings, stdinKey)
	for i, p := range set.all {
		p.name = set.freeName(p, i+1)
		set.meanings[p.name] = []*property{p}
	}
	stdin := &property{docopt.Param{Kind: docopt.Single, Description: "The text to work on."}, stdinKey}
	if r.ReadsStdin() {
		stdin.Required = !r.messages.has(ifStdinNode) && r.messages.unconditional().has(stdinNode)
		set.all = append(set.all, stdin)
	}
	if r.ReadsStdin() || r.defaultUsage {
		set.meanings[stdinKey] = []*property{stdin}
	}
	return set
}

var roleNames = [...]string{docopt.Argument: "argument", docopt.Option: "option", docopt.Command: "command"}

// freeName returns a name for p that means no other property. It tries "file",
// then "file_option", then "file_option_3" and so on, counting from position.
func (set propertySet) freeName(p *property, position int) string {
	isOther := func(other *property) bool { return other != p }
	isFree := func(name string) bool {
		return name != stdinKey && !slices.ContainsFunc(set.meanings[name], isOther)
	}
	withRole := roleNames[p.Role]
	if stem := nameStem(p.Param); stem != "" {
		if isFree(stem) {
			return stem
		}
		withRole = stem + "_" + withRole
	}
	name := withRole
	for n := position; !isFree(name); n++ {
		name = fmt.Sprintf("%s_%d", withRole, n)
	}
	return name
}

// nameStem returns the ASCII words of p's key, joined by underscores.
func nameStem(p docopt.Param) string {
	words := strings.FieldsFunc(p.Key, func(r rune) bool { return r != '.' && !isASCIIWordRune(r) })
	name := strings.Join(words, "_")
	if p.Role == docopt.Argument && name == strings.ToUpper(name) {
		name = strings.ToLower(name)
	}
	return name[:min(len(name), maxNameStem)]
}

// find returns the one property that a key of a JSON object means.
func (set propertySet) find(key string) (*property, error) {
	found := set.meanings[key]
	if len(found) == 1 {
		return found[0], nil
	}
	if len(found) > 1 {
		return nil, argErrorf("%q could mean %s", key, strings.Join(propertyNames(found), " or "))
	}
	names := propertyNames(set.all)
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

func (r usageReader) schema() *jsonscan.Value {
	isPath := make(map[string]bool)
	for n := range r.messages.placeholders(fileNode) {
		isPath[n.text] = true
	}
	properties := jsonscan.NewObject()
	var required []string
	for _, p := range r.properties().all {
		properties.Set(p.name, p.schema(isPath[p.Key]))
		if p.Required {
			required = append(required, p.name)
		}
	}
	// The schema cannot express every rule of a usage, so it may quote the usage.
	description := ""
	orderMatters := r.appendsArgs && !r.defaultUsage
	if r.usage.Constrained() || orderMatters {
		description = "The arguments must fit a pattern of this command line.\n" + r.Synopsis
	}
	schema := objectSchema(description, properties, required)
	schema.Set("additionalProperties", jsonLiteral(false))
	return schema
}

// schema returns the JSON Schema of p's value. isPath says that it names files.
func (p *property) schema(isPath bool) *jsonscan.Value {
	description := p.Description
	nameShowsKey := p.name == stdinKey || p.name == p.Key || slices.Contains(aliases(p.Param), p.name)
	if !nameShowsKey {
		description = strings.TrimSuffix(p.Key+": "+description, ": ")
	}
	withNote := func(note string) string {
		if !isPath {
			return description
		}
		return strings.TrimSpace(description + " " + note)
	}
	var schema *jsonscan.Value
	switch p.Kind {
	case docopt.Flag:
		schema = newSchema("boolean", description)
	case docopt.Count:
		schema = newSchema("integer", description)
		schema.Set("minimum", jsonLiteral(0))
		schema.Set("maximum", jsonLiteral(maxCount))
	case docopt.Single:
		schema = newSchema("string", withNote("The path of a file."))
		if len(p.Default) > 0 {
			schema.Set("default", jsonscan.NewString(p.Default[0]))
		}
	case docopt.List:
		schema = newSchema("array", withNote("The paths of files."))
		schema.Set("items", newSchema("string", ""))
		if p.Required {
			schema.Set("minItems", jsonLiteral(1))
		}
		if len(p.Default) > 0 {
			schema.Set("default", jsonStrings(p.Default))
		}
	}
	return schema
}

// newSchema returns the schema of a JSON type. The description may be empty.
func newSchema(jsonType, description string) *jsonscan.Value {
	schema := jsonscan.NewObject()
	schema.Set("type", jsonscan.NewString(jsonType))
	if description != "" {
		schema.Set("description", jsonscan.NewString(description))
	}
	return schema
}

func objectSchema(description string, properties *jsonscan.Value, required []string) *jsonscan.Value {
	schema := newSchema("object", description)
	schema.Set("properties", properties)
	if len(required) > 0 {
		schema.Set("required", jsonStrings(required))
	}
	return schema
}

func jsonStrings(texts []string) *jsonscan.Value {
	items := make([]*jsonscan.Value, len(texts))
	for i, text := range texts {
		items[i] = jsonscan.NewString(text)
	}
	return jsonscan.NewArray(items...)
}

func jsonLiteral[T int | bool](value T) *jsonscan.Value {
	literal, _ := jsonscan.Parse(fmt.Append(nil, value)) // Go prints both types as valid JSON
	return literal
}
