package jsonschema

import (
	"bytes"
	"encoding/json"
	"slices"
	"strconv"
	"strings"

	"github.com/aldrinleal/garrascript/internal/jsonscan"
)

const anyObject = `{"type":"object","properties":{}}`

// Mend rewrites the schema of a tool's arguments, because one schema that a
// provider dislikes fails the whole request. It returns a compact object schema
// in which
//
//   - every object has "properties", and every array has "items";
//   - there is no "$schema";
//   - the root's "$ref", "allOf", "anyOf" and "oneOf" are folded into it;
//   - every "pattern" is anchored, or else told in the description.
//
// The result may allow more than the original, which is safe because the tool
// checks its arguments. Properties are never renamed, and nothing is fetched.
// Key order, numbers and data such as defaults stay as they are. Input that is
// not a JSON object, or is nested too deep, becomes the schema of any object.
func Mend(schema json.RawMessage) json.RawMessage {
	root, err := jsonscan.Parse(bytes.ToValidUTF8(schema, []byte("\uFFFD")))
	if err != nil || root.Kind() != jsonscan.Object {
		return json.RawMessage(anyObject)
	}
	m := mender{root: root, isSchema: map[*jsonscan.Value]bool{}}
	m.mend(root, false)
	root.Set("type", jsonscan.NewString("object"))
	addMissingKeywords(root)
	m.fold()
	mended := root.AppendJSON(make([]byte, 0, len(schema)+len(anyObject)))
	if !jsonscan.Valid(mended) { // mending took it past the nesting limit
		return json.RawMessage(anyObject)
	}
	return mended
}

// A mender rewrites one schema in place.
type mender struct {
	root      *jsonscan.Value
	isSchema  map[*jsonscan.Value]bool // false for other objects, such as defaults
	referrers []*jsonscan.Value        // the schemas that have a "$ref"
}

// mend rewrites a schema and its subschemas. Anything but an object or a boolean
// becomes the empty schema. Exact means that the schema must not be loosened,
// because that would make the whole stricter, as it does under "not".
func (m *mender) mend(schema *jsonscan.Value, exact bool) {
	if schema.Kind() == jsonscan.Bool {
		return
	}
	mended := jsonscan.NewObject()
	for _, member := range schema.Members() {
		keyword, arg := member.Key, member.Value
		if keyword == "$schema" || isMalformed(keyword, arg) {
			continue
		}
		for _, sub := range subschemas(keyword, arg) {
			m.mend(sub, exact || keyword == "not" || keyword == "if")
		}
		if shapeOf(keyword) == namedSchemas {
			arg = withoutDuplicateKeys(arg)
		}
		mended.Set(keyword, arg)
	}
	addMissingKeywords(mended)
	mendPattern(mended, exact)
	*schema = *mended

	m.isSchema[schema] = true
	if schema.Get("$ref") != nil {
		m.referrers = append(m.referrers, schema)
	}
}

// isMalformed reports whether a keyword needs an array or an object and has something else.
func isMalformed(keyword string, arg *jsonscan.Value) bool {
	switch {
	case shapeOf(keyword) == schemaList || keyword == "required":
		return arg.Kind() != jsonscan.Array
	case shapeOf(keyword) == namedSchemas:
		return arg.Kind() != jsonscan.Object
	}
	return false
}

// withoutDuplicateKeys returns an object with the last value of each key of v.
func withoutDuplicateKeys(v *jsonscan.Value) *jsonscan.Value {
	unique := jsonscan.NewObject()
	for _, m := range v.Members() {
		unique.Set(m.Key, m.Value)
	}
	return unique
}

// addMissingKeywords gives an object its "properties" and an array its "items".
func addMissingKeywords(schema *jsonscan.Value) {
	if hasType(schema, "object") && schema.Get("properties") == nil {
		schema.Set("properties", jsonscan.NewObject())
	}
	items := schema.Get("items")
	takesAnyItem := items == nil || isTrue(items)
	if hasType(schema, "array") && takesAnyItem {
		schema.Set("items", jsonscan.NewObject())
	}
}

func hasType(schema *jsonscan.Value, name string) bool {
	types := schema.Get("type")
	return stringOf(types) == name || slices.Contains(stringsIn(types), name)
}

// mendPattern gets rid of an unanchored pattern, which llama.cpp refuses. It
// moves the pattern to the description unless the schema must stay exact, since
// the anchored equivalent uses syntax that not every provider can compile.
func mendPattern(schema *jsonscan.Value, exact bool) {
	switch pattern := stringOf(schema.Get("pattern")); {
	case pattern == "":
		schema.Delete("pattern")
	case strings.HasPrefix(pattern, "^") && strings.HasSuffix(pattern, "$"):
	case exact:
		schema.Set("pattern", jsonscan.NewString(`^[\s\S]*(?:`+pattern+`)[\s\S]*$`))
	default:
		schema.Delete("pattern")
		note := "Must contain a match of the regular expression: " + pattern
		if description := stringOf(schema.Get("description")); description != "" {
			note = description + "\n" + note
		}
		schema.Set("description", jsonscan.NewString(note))
	}
}

// fold replaces the root's "$ref", "allOf", "anyOf" and "oneOf" with the
// properties that they describe. Of the alternatives' properties, those are
// required that every alternative requires.
func (m *mender) fold() {
	root := m.root
	folded := []string{"$ref", "allOf", "anyOf", "oneOf"}
	if !slices.ContainsFunc(folded, func(keyword string) bool { return root.Get(keyword) != nil }) {
		return
	}
	c := collector{mender: m, variants: map[string][]*jsonscan.Value{}, required: map[*jsonscan.Value][]string{}}
	var required []*jsonscan.Value
	for _, name := range c.collect(root, 0) {
		required = append(required, jsonscan.NewString(name))
	}
	properties := root.Get("properties")
	for _, name := range c.names {
		if hasNoKeywords(properties.Get(name)) {
			properties.Set(name, union(c.variants[name]))
		}
	}
	if len(required) > 0 {
		root.Set("required", jsonscan.NewArray(required...))
	}
	for _, keyword := range folded {
		m.keepIfReferenced(keyword)
		root.Delete(keyword)
	}
}

// These limits keep the time of folding linear, whatever the references do.
const (
	maxFoldDepth     = 32 // of schemas within schemas
	maxRequiredAgain = 64 // names that a schema requires when it is reached a second time
)

// A collector gathers the properties of the schemas that are folded into the root.
type collector struct {
	*mender
	names    []string                     // of the properties, in the order found
	variants map[string][]*jsonscan.Value // the schemas of each property
	required map[*jsonscan.Value][]string // by each schema visited
}

// collect gathers a schema's properties and returns the names that it requires.
func (c *collector) collect(schema *jsonscan.Value, depth int) []string {
	required, visited := c.required[schema]
	if visited || !c.isSchema[schema] || depth > maxFoldDepth {
		return required[:min(len(required), maxRequiredAgain)]
	}
	c.required[schema] = nil
	for _, property := range schema.Get("properties").Members() {
		if c.variants[property.Key] == nil {
			c.names = append(c.names, property.Key)
		}
		c.variants[property.Key] = append(c.variants[property.Key], property.Value)
	}

	target := c.target(schema)
	if schema == c.root && schema.Get("description") == nil && target.Get("description") != nil {
		schema.Set("description", target.Get("description"))
	}
	required = stringsIn(schema.Get("required"))
	required = append(required, c.collect(target, depth+1)...)
	for _, part := range schema.Get("allOf").Items() {
		required = append(required, c.collect(part, depth+1)...)
	}
	required = append(required, c.collectAlternatives(schema.Get("anyOf"), depth+1)...)
	required = append(required, c.collectAlternatives(schema.Get("oneOf"), depth+1)...)
	c.required[schema] = distinct(required)
	return c.required[schema]
}

// collectAlternatives is collect for a list. It returns the names that all require.
func (c *collector) collectAlternatives(alternatives *jsonscan.Value, depth int) []string {
	var required []string
	requiredBy, total := map[string]int{}, 0
	for _, alternative := range alternatives.Items() {
		typeName := stringOf(alternative.Get("type"))
		if typeName != "" && typeName != "object" {
			continue // arguments are always an object
		}
		total++
		required = c.collect(alternative, depth)
		for _, name := range required {
			requiredBy[name]++
		}
	}
	return slices.DeleteFunc(slices.Clone(required), func(name string) bool { return requiredBy[name] < total })
}

// target returns the subschema that a schema's "$ref" points to, or nil.
func (m *mender) target(schema *jsonscan.Value) *jsonscan.Value {
	target, err := resolve(m.root, stringOf(schema.Get("$ref")))
	if err != nil || !m.isSchema[target] {
		return nil
	}
	return target
}

// union returns a schema that allows what any of the variants does.
func union(variants []*jsonscan.Value) *jsonscan.Value {
	var kept []*jsonscan.Value
	seen := map[string]bool{}
	for _, variant := range variants {
		written := string(variant.AppendJSON(nil))
		if !hasNoKeywords(variant) && !seen[written] {
			seen[written] = true
			kept = append(kept, variant)
		}
	}
	if len(kept) == 1 {
		return kept[0]
	}
	schema := jsonscan.NewObject()
	if len(kept) > 1 {
		schema.Set("anyOf", jsonscan.NewArray(kept...))
	}
	return schema
}

func hasNoKeywords(schema *jsonscan.Value) bool { return len(schema.Members()) == 0 }

// keepIfReferenced prepares for the removal of one of the root's keywords. If
// references lead into it, it is copied to "$defs" and they are pointed there.
func (m *mender) keepIfReferenced(keyword string) {
	root := m.root
	if root.Get(keyword) == nil {
		return
	}
	name := "root-" + keyword
	for i := 2; root.Get("$defs").Get(name) != nil; i++ {
		name = "root-" + keyword + strconv.Itoa(i)
	}
	referenced := false
	for _, schema := range m.referrers {
		ref := stringOf(schema.Get("$ref"))
		if schema != root && strings.HasPrefix(ref, "#/"+keyword+"/") {
			schema.Set("$ref", jsonscan.NewString("#/$defs/"+name+ref[len("#"):]))
			referenced = true
		}
	}
	if !referenced {
		return
	}
	definition := jsonscan.NewObject()
	definition.Set(keyword, root.Get(keyword))
	if root.Get("$defs") == nil {
		root.Set("$defs", jsonscan.NewObject())
	}
	root.Get("$defs").Set(name, definition)
}
