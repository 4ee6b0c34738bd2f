package jsonschema

import (
	"crypto/sha256"
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/aldrinleal/garrascript/internal/jsonscan"
)

// A typeSet is a set of the types that JSON Schema knows.
type typeSet uint8

const (
	object typeSet = 1 << iota
	array
	text
	number
	integer
	boolean
	null

	anySchema = object | boolean
	anything  = object | array | text | number | boolean | null
)

// typeNames is in the order of the bits of a typeSet.
var typeNames = []string{"object", "array", "string", "number", "integer", "boolean", "null"}

var typeOfKind = [...]typeSet{
	jsonscan.Object: object,
	jsonscan.Array:  array,
	jsonscan.String: text,
	jsonscan.Number: number,
	jsonscan.Bool:   boolean,
	jsonscan.Null:   null,
}

// admits reports whether v has one of the types.
func (t typeSet) admits(v *jsonscan.Value) bool {
	if t&typeOfKind[v.Kind()] != 0 {
		return true
	}
	return t&integer != 0 && v.Kind() == jsonscan.Number && isInteger(v.Raw())
}

// String gives the types as prose: "a string or null".
func (t typeSet) String() string {
	var names []string
	for i, article := range []string{"an ", "an ", "a ", "a ", "an ", "a ", ""} {
		if t&(1<<i) != 0 {
			names = append(names, article+typeNames[i])
		}
	}
	return strings.Join(names, " or ")
}

// A shape is the way in which a keyword's argument holds subschemas.
type shape int

const (
	noSchemas    shape = iota
	oneSchema          // the argument is a schema
	schemaList         // an array of schemas
	schemaOrList       // either of those
	namedSchemas       // an object whose values are schemas
)

// shapeOf knows the keywords of every draft, also those that Compile refuses,
// because Mend meets them all.
func shapeOf(keyword string) shape {
	switch keyword {
	case "additionalProperties", "additionalItems", "unevaluatedProperties", "unevaluatedItems",
		"propertyNames", "contains", "contentSchema", "not", "if", "then", "else":
		return oneSchema
	case "allOf", "anyOf", "oneOf", "prefixItems":
		return schemaList
	case "items":
		return schemaOrList
	case "properties", "patternProperties", "dependentSchemas", "dependencies", "$defs", "definitions":
		return namedSchemas
	}
	return noSchemas
}

// subschemas returns the values that stand in the place of a schema directly
// within a keyword's argument, whether or not they are valid schemas.
func subschemas(keyword string, arg *jsonscan.Value) []*jsonscan.Value {
	var found []*jsonscan.Value
	switch shapeOf(keyword) {
	case oneSchema:
		found = append(found, arg)
	case schemaList:
		found = arg.Items()
	case schemaOrList:
		found = arg.Items()
		if arg.Kind() != jsonscan.Array {
			found = append(found, arg)
		}
	case namedSchemas:
		for _, m := range arg.Members() {
			listsNames := keyword == "dependencies" && m.Value.Kind() == jsonscan.Array
			if !listsNames {
				found = append(found, m.Value)
			}
		}
	}
	return found
}

// resolve follows a reference within root, which is a JSON pointer in a URL
// fragment. The text of an error continues a sentence about "$ref".
func resolve(root *jsonscan.Value, ref string) (*jsonscan.Value, error) {
	if ref != "#" && !strings.HasPrefix(ref, "#/") {
		return nil, fmt.Errorf(`must point into this schema, as "#/$defs/name" does, not to %s`, quote(ref))
	}
	pointer, err := url.PathUnescape(ref)
	if err != nil {
		return nil, fmt.Errorf("has an %w; write %% as %%25", err)
	}
	v := root
	for _, step := range strings.Split(pointer, "/")[1:] {
		step = strings.ReplaceAll(step, "~1", "/")
		step = strings.ReplaceAll(step, "~0", "~")
		v = child(v, step)
		if v == nil {
			return nil, fmt.Errorf("points to %s, but there is no %s", quote(ref), quote(step))
		}
	}
	return v, nil
}

// child returns the member or item of v that a step of a pointer names, or nil.
func child(v *jsonscan.Value, step string) *jsonscan.Value {
	i, _ := strconv.Atoi(step)
	isIndex := i >= 0 && strconv.Itoa(i) == step
	if isIndex && i < len(v.Items()) {
		return v.Items()[i]
	}
	return v.Get(step)
}

// A canonicalizer writes values in a form that two of them share only if JSON
// Schema takes them as equal: 1 equals 1.0, and the order of keys is ignored.
//
// A long form is replaced by its digest, which is remembered. Otherwise nested
// uses of "uniqueItems" or "enum" would go over the same data at every level.
type canonicalizer struct {
	buf     []byte
	digests map[*jsonscan.Value][sha256.Size]byte
}

// maxFormLen is the length above which a form is replaced by its digest.
const maxFormLen = 256

// form returns the canonical form of v, which is valid until the next call.
func (c *canonicalizer) form(v *jsonscan.Value) []byte {
	c.buf = c.buf[:0]
	c.write(v)
	return c.buf
}

func (c *canonicalizer) write(v *jsonscan.Value) {
	start := len(c.buf)
	digest, found := c.digests[v]
	if !found {
		c.writeInFull(v)
		if len(c.buf)-start <= maxFormLen {
			return
		}
		digest = sha256.Sum256(c.buf[start:])
		if c.digests == nil {
			c.digests = map[*jsonscan.Value][sha256.Size]byte{}
		}
		c.digests[v] = digest
	}
	c.buf = append(c.buf[:start], '#')
	c.buf = append(c.buf, digest[:]...)
}

func (c *canonicalizer) writeInFull(v *jsonscan.Value) {
	switch v.Kind() {
	case jsonscan.String:
		c.buf = jsonscan.AppendString(c.buf, v.Text())
	case jsonscan.Number:
		c.buf = parseDecimal(v.Raw()).appendTo(c.buf)
	case jsonscan.Array:
		c.buf = append(c.buf, '[')
		for _, item := range v.Items() {
			c.write(item)
			c.buf = append(c.buf, ',')
		}
		c.buf = append(c.buf, ']')
	case jsonscan.Object:
		members := slices.Clone(v.Members())
		slices.SortFunc(members, func(a, b jsonscan.Member) int { return strings.Compare(a.Key, b.Key) })
		c.buf = append(c.buf, '{')
		for _, m := range members {
			c.buf = jsonscan.AppendString(c.buf, m.Key)
			c.write(m.Value)
			c.buf = append(c.buf, ',')
		}
		c.buf = append(c.buf, '}')
	default:
		c.buf = append(c.buf, v.Raw()...)
	}
}

func isTrue(v *jsonscan.Value) bool  { return v.Raw() == "true" }
func isFalse(v *jsonscan.Value) bool { return v.Raw() == "false" }

// stringOf returns the text of a string, and "" for any other value.
func stringOf(v *jsonscan.Value) string {
	if v.Kind() != jsonscan.String {
		return ""
	}
	return v.Text()
}

// stringsIn returns the strings among the items of an array.
func stringsIn(v *jsonscan.Value) []string {
	var texts []string
	for _, item := range v.Items() {
		if item.Kind() == jsonscan.String {
			texts = append(texts, item.Text())
		}
	}
	return texts
}

// distinct returns the names in order, without repeats.
func distinct(names []string) []string {
	var kept []string
	seen := make(map[string]bool, len(names))
	for _, name := range names {
		if !seen[name] {
			seen[name] = true
			kept = append(kept, name)
		}
	}
	return kept
}
