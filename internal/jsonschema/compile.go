package jsonschema

import (
	"errors"
	"fmt"
	"math"
	"math/big"
	"slices"
	"strconv"
	"strings"

	"github.com/aldrinleal/garrascript/internal/typo"
)

// A compiler turns a schema's document into rules.
type compiler struct {
	*document
	rules   []*rule // in the order found; the root is first
	byIndex map[index]*rule
	steps   map[index]map[string]index // the containers that references pass through
}

// A keyword is a name that a schema may use, with the kinds of its value.
type keyword struct {
	name  string
	takes kind
}

const (
	subschema = object | boolean
	anything  = object | array | text | number | boolean | null
)

var keywords = []keyword{
	{"type", text | array}, {"nullable", boolean}, {"enum", array}, {"const", anything},
	{"minimum", number}, {"maximum", number}, {"exclusiveMinimum", number}, {"exclusiveMaximum", number},
	{"multipleOf", number}, {"minLength", integer}, {"maxLength", integer}, {"pattern", text},
	{"items", subschema}, {"prefixItems", array}, {"uniqueItems", boolean}, {"minItems", integer}, {"maxItems", integer},
	{"properties", object}, {"required", array}, {"additionalProperties", subschema},
	{"minProperties", integer}, {"maxProperties", integer},
	{"anyOf", array}, {"oneOf", array}, {"allOf", array}, {"not", subschema},
	{"$ref", text}, {"$defs", object}, {"definitions", object},

	// Annotations.
	{"title", text}, {"description", text}, {"default", anything}, {"examples", array}, {"format", text},
	{"$schema", text}, {"$id", text}, {"$comment", text},
	{"deprecated", boolean}, {"readOnly", boolean}, {"writeOnly", boolean},
}

// rule returns the rule for the schema at v, to be filled in later.
func (c *compiler) rule(v index) *rule {
	r := c.byIndex[v]
	if r == nil {
		r = &rule{at: v}
		c.byIndex[v], c.rules = r, append(c.rules, r)
	}
	return r
}

func (c *compiler) fill(r *rule) error {
	if !c.is(r.at, subschema) {
		return fmt.Errorf("%s: a schema is an object or a boolean, not %s", c.path(r.at), c.describe(r.at))
	}
	if c.kind(r.at) == boolean {
		r.never = c.text(r.at) == "false"
		return nil
	}
	for _, key := range c.children(r.at) {
		if err := c.keyword(r, c.text(key), key+1); err != nil {
			return fmt.Errorf("%s: keyword %s %w", c.path(r.at), c.show(key), err)
		}
	}
	return nil
}

// keyword adds one keyword to r. Its errors go on from the keyword's name.
func (c *compiler) keyword(r *rule, name string, v index) error {
	switch i := slices.IndexFunc(keywords, func(k keyword) bool { return k.name == name }); {
	case strings.HasPrefix(name, "x-"):
		return nil
	case i < 0:
		var names []string
		for _, k := range keywords {
			names = append(names, k.name)
		}
		return fmt.Errorf("is not checked by grsc%s", suggest(name, names))
	case name == "items" && c.kind(v) == array:
		return fmt.Errorf("takes one schema; for a schema per position use %q", "prefixItems")
	case name == "$id" && r.at != 0:
		return fmt.Errorf("is allowed only at the root; refer to a subschema as in %q", "#/$defs/name")
	case !c.is(v, keywords[i].takes):
		return c.takes(keywords[i].takes.String(), v)
	}
	return c.set(r, name, v)
}

func suggest(word string, names []string) string {
	if near := typo.Nearest(clip(word), names); near != "" {
		return fmt.Sprintf("; did you mean %q?", near)
	}
	return ""
}

func (c *compiler) takes(what string, got index) error {
	return fmt.Errorf("takes %s, not %s", what, c.describe(got))
}

// set stores a keyword whose value is of the right kind.
func (c *compiler) set(r *rule, name string, v index) (err error) {
	switch name {
	case "type":
		r.types, err = c.types(v)
	case "nullable":
		r.nullable = c.text(v) == "true"
	case "enum":
		r.choices = append(r.choices, c.choice(v, "one of ", c.list(v)))
	case "const":
		r.choices = append(r.choices, c.choice(v, "", []index{v}))
	case "minimum":
		r.bounds = append(r.bounds, bound{v, parseDecimal(c.text(v)), +1, false, "at least"})
	case "maximum":
		r.bounds = append(r.bounds, bound{v, parseDecimal(c.text(v)), -1, false, "at most"})
	case "exclusiveMinimum":
		r.bounds = append(r.bounds, bound{v, parseDecimal(c.text(v)), +1, true, "more than"})
	case "exclusiveMaximum":
		r.bounds = append(r.bounds, bound{v, parseDecimal(c.text(v)), -1, true, "less than"})
	case "multipleOf":
		r.multipleOf, err = c.divisor(v)
	case "minLength", "maxLength":
		err = c.addLimit(r, text, name, v)
	case "minItems", "maxItems":
		err = c.addLimit(r, array, name, v)
	case "minProperties", "maxProperties":
		err = c.addLimit(r, object, name, v)
	case "pattern":
		r.patternAt = v
		r.pattern, err = compilePattern(c.text(v))
	case "items":
		r.items = c.rule(v)
	case "prefixItems":
		r.prefixItems, err = c.ruleList(v)
	case "uniqueItems":
		r.uniqueItems = c.text(v) == "true"
	case "properties":
		r.properties = c.ruleMap(v)
	case "required":
		r.requiredAt = v
		r.required, err = c.nameSet(v)
	case "additionalProperties":
		r.additional = c.rule(v)
	case "anyOf":
		r.anyOf, err = c.ruleList(v)
	case "oneOf":
		r.oneOf, err = c.ruleList(v)
	case "allOf":
		r.allOf, err = c.ruleList(v)
	case "not":
		r.not = c.rule(v)
	case "$ref":
		r.ref, err = c.resolve(c.text(v))
	case "$defs", "definitions":
		c.ruleMap(v)
	}
	return err
}

// list returns the items of an array; any other value is a list of one.
func (c *compiler) list(v index) (items []index) {
	if c.kind(v) != array {
		return []index{v}
	}
	for _, item := range c.children(v) {
		items = append(items, item)
	}
	return items
}

func (c *compiler) types(v index) (types kind, err error) {
	for _, name := range c.list(v) {
		if c.kind(name) != text {
			return 0, c.takes("names in quotes", name)
		}
		i := slices.Index(typeNames, c.text(name))
		if i < 0 {
			return 0, fmt.Errorf("%w%s", c.takes("one of "+strings.Join(typeNames, ", "), name), suggest(c.text(name), typeNames))
		}
		types |= 1 << i
	}
	if types == 0 {
		return 0, errEmptyList
	}
	return types, nil
}

// choice hashes the values now, so that Validate never writes to the schema.
func (c *compiler) choice(at index, lead string, values []index) choice {
	set := newValueSet(len(values), nil)
	for _, v := range values {
		set.find(c.document, c.document, v, true)
	}
	return choice{at, lead, set}
}

func (c *compiler) divisor(v index) (*divisor, error) {
	d := parseDecimal(c.text(v))
	if d.sign <= 0 || len(d.digits) > maxDivisorDigits {
		return nil, c.takes(fmt.Sprintf("a number above 0 of at most %d digits", maxDivisorDigits), v)
	}
	digits, _ := new(big.Int).SetString(d.digits, 10)
	return &divisor{v, digits, d.scale()}, nil
}

func (c *compiler) addLimit(r *rule, of kind, name string, v index) error {
	d := parseDecimal(c.text(v))
	if d.sign < 0 {
		return c.takes("0 or more", v)
	}
	size := int64(math.MaxInt64)
	if d.point <= maxDigits {
		size, _ = strconv.ParseInt("0"+d.digits+strings.Repeat("0", int(d.scale())), 10, 64)
	}
	r.limits = append(r.limits, limit{of, size, strings.HasPrefix(name, "max")})
	return nil
}

func (c *compiler) nameSet(v index) (map[string]bool, error) {
	names := map[string]bool{}
	for _, name := range c.list(v) {
		if c.kind(name) != text {
			return nil, c.takes("names in quotes", name)
		}
		names[c.text(name)] = true
	}
	return names, nil
}

func (c *compiler) ruleList(v index) (rules []*rule, err error) {
	for _, item := range c.list(v) {
		rules = append(rules, c.rule(item))
	}
	if rules == nil {
		return nil, errEmptyList
	}
	return rules, nil
}

func (c *compiler) ruleMap(v index) map[string]*rule {
	rules := make(map[string]*rule, c.size(v))
	for _, key := range c.children(v) {
		rules[c.text(key)] = c.rule(key + 1)
	}
	return rules
}

var errEmptyList = errors.New("takes at least one entry")
