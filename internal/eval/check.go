package eval

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/aldrinleal/garrascript/internal/jsonscan"
	"github.com/aldrinleal/garrascript/internal/jsonschema"
	"github.com/aldrinleal/garrascript/internal/typo"
)

// A kind is a way to check an answer, under the name of its column.
type kind string

const (
	equals    kind = "expect"
	matches   kind = "expect_match"
	endsWith  kind = "expect_status"
	satisfies kind = "expect_that"
)

// A column of expectations.
type column struct {
	name string // in lower case, with any field as the user wrote it
	kind kind
	path []string // for equals, the field of the value; empty for all of it
}

// parseColumn returns what a column checks, or nil if it is an ordinary one.
// A name that only nearly checks something is an error, as its cells would
// check nothing and might be sent to the model. schema is nil for none.
func parseColumn(name string, schema *jsonscan.Value) (*column, error) {
	stem, field, hasField := strings.Cut(strings.TrimSpace(name), ".")
	stem = strings.ToLower(stem)
	kinds := []string{string(equals), string(matches), string(endsWith), string(satisfies)}
	switch k := kind(stem); {
	case k == equals && hasField:
		c := &column{name: stem + "." + field, kind: k, path: strings.Split(field, ".")}
		return c, c.checkPath(schema)
	case !hasField && (k == equals || k == matches || k == endsWith || k == satisfies):
		return &column{name: stem, kind: k}, nil
	case strings.HasPrefix(stem, string(equals)) || typo.Nearest(stem, kinds) != "":
		return nil, fmt.Errorf("the column %q checks nothing; those that do are expect, expect.<field>, expect_match, expect_status and expect_that", name)
	}
	return nil, nil
}

// checkPath fails if the schema shows that no value has c's field.
func (c *column) checkPath(schema *jsonscan.Value) error {
	if schema == nil {
		return fmt.Errorf("the column %s needs a schema, and the script has none", c.name)
	}
	for _, step := range c.path {
		properties := schema.Get("properties")
		if len(properties.Members()) == 0 {
			return nil
		}
		schema = member(properties, step)
		if schema == nil {
			var names []string
			for _, m := range properties.Members() {
				names = append(names, m.Key)
			}
			return fmt.Errorf("the column %s names no field of the schema, which has %s", c.name, strings.Join(names, ", "))
		}
	}
	return nil
}

// member returns what an object has under a key in any letter case, or an
// array at an index. It returns nil if there is nothing.
func member(v *jsonscan.Value, step string) *jsonscan.Value {
	if i, err := strconv.Atoi(step); err == nil && 0 <= i && i < len(v.Items()) {
		return v.Items()[i]
	}
	if exact := v.Get(step); exact != nil {
		return exact
	}
	for _, m := range v.Members() {
		if strings.EqualFold(m.Key, step) {
			return m.Value
		}
	}
	return nil
}

// A check is one thing that a case expects.
type check struct {
	*column
	want    string             // as the cell has it
	value   *jsonschema.Schema // for equals, what want is as JSON; nil if it is not JSON
	pattern *regexp.Regexp     // for matches
}

// newCheck returns the check of a cell that is not blank.
func (c *column) newCheck(cell string, schema *jsonscan.Value) (check, error) {
	k := check{column: c, want: strings.TrimSpace(cell)}
	var err error
	switch c.kind {
	case matches:
		k.pattern, err = regexp.Compile(k.want)
	case endsWith:
		code, parseErr := strconv.ParseUint(strings.TrimSuffix(k.want, ".0"), 10, 8)
		k.want = strconv.FormatUint(code, 10)
		if parseErr != nil {
			err = errors.New("it must be a whole number from 0 to 255")
		}
	case equals:
		if schema != nil && jsonscan.Valid([]byte(k.want)) {
			k.value, err = jsonschema.Compile([]byte(`{"const":` + k.want + "}"))
		}
		isObject := schema.Get("type").Text() == "object"
		if isObject && c.path == nil && !strings.HasPrefix(k.want, "{") {
			err = errors.New("the script's answer is a JSON object; give all of it, or name the column expect.<field>")
		}
	}
	if err != nil {
		return k, fmt.Errorf("%s: %w", c.name, err)
	}
	return k, nil
}

// An answer is what a run gave.
type answer struct {
	text  string
	value *jsonscan.Value // nil without a schema
	code  int
}

// test applies a check that needs no judge, and returns what it looked at.
func (k check) test(a answer) (got string, passes bool) {
	switch {
	case k.kind == endsWith:
		got = strconv.Itoa(a.code)
		return got, got == k.want
	case k.kind == matches:
		return a.text, k.pattern.MatchString(a.text)
	case a.value == nil:
		return a.text, sameText(a.text, k.want)
	}
	field := a.value
	for _, step := range k.path {
		field = member(field, step)
	}
	if field == nil {
		return "", false
	}
	data := field.AppendJSON(nil)
	if k.value != nil && k.value.Validate(data) == nil {
		return string(data), true
	}
	// A cell has no types, and a spreadsheet writes true as TRUE.
	got = string(data)
	if field.Kind() == jsonscan.String {
		got = cmp.Or(field.Text(), got)
	}
	return got, sameText(got, k.want)
}

// sameText ignores letter case, white space at the ends, and the kind of line end.
func sameText(a, b string) bool {
	plain := func(text string) string { return strings.ReplaceAll(strings.TrimSpace(text), "\r\n", "\n") }
	return strings.EqualFold(plain(a), plain(b))
}
