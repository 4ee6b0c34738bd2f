// Package toolschema mends the JSON Schema of a tool's arguments, because one
// schema that a provider dislikes fails the whole request.
//
// A mended schema may allow more than the original: the tool checks its
// arguments. Properties are never renamed, and nothing is fetched.
package toolschema

import (
	"bytes"
	"encoding/json"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/aldrinleal/garrascript/internal/jsonscan"
)

const anyObject = `{"type":"object","properties":{}}`

// Mend returns schema as a compact object schema in which
//
//   - every object has "properties", and every array has "items";
//   - there is no "$schema";
//   - the root's "$ref", "allOf", "anyOf" and "oneOf" are folded into it;
//   - every "pattern" is anchored, or else told in the description.
//
// Key order, numbers and data such as defaults stay as they are. What is no
// JSON object, or is nested too deep, becomes the schema of any object.
func Mend(schema json.RawMessage) json.RawMessage {
	if !utf8.Valid(schema) {
		schema = bytes.ToValidUTF8(schema, []byte("\uFFFD"))
	}
	r := reader{scan: jsonscan.New(schema)}
	root := r.schema(false)
	if r.scan.End() != nil || !root.isObject() {
		return json.RawMessage(anyObject)
	}
	root.set("type", quote("object"))
	complete(root)
	fold(root, r.referrers)
	mended := root.appendTo(make([]byte, 0, len(schema)+len(anyObject)))
	if !jsonscan.Valid(mended) { // mending took it past the nesting limit
		return json.RawMessage(anyObject)
	}
	return mended
}

// A reader mends schemas as it reads them. Its methods take exact to mean
// that a looser schema would turn values away, as it does under "not".
type reader struct {
	scan      jsonscan.Scanner
	referrers []*node // the schemas that have a "$ref"
}

func (r *reader) schema(exact bool) *node {
	switch r.scan.Peek() {
	case '{':
	case 't', 'f':
		return verbatim(&r.scan)
	default:
		r.scan.Raw()
		return object()
	}
	n := object()
	n.isSchema = true
	for key := range r.scan.Object() {
		keyword := string(key)
		if value := r.keyword(keyword, exact); value != nil {
			n.set(keyword, value)
		}
	}
	if n.get("$ref") != nil {
		r.referrers = append(r.referrers, n)
	}
	complete(n)
	mendPattern(n, exact)
	return n
}

// keyword reads a keyword's value. It returns nil for one that is dropped.
func (r *reader) keyword(keyword string, exact bool) *node {
	first := r.scan.Peek()
	switch keyword {
	case "$schema":
	case "properties", "patternProperties", "dependentSchemas", "dependencies", "$defs", "definitions":
		if first == '{' {
			return r.named(keyword, exact)
		}
	case "allOf", "anyOf", "oneOf", "prefixItems":
		if first == '[' {
			return r.list(exact)
		}
	case "items":
		if first == '[' {
			return r.list(exact)
		}
		return r.schema(exact)
	case "additionalProperties", "additionalItems", "unevaluatedProperties", "unevaluatedItems",
		"propertyNames", "contains", "contentSchema", "then", "else":
		return r.schema(exact)
	case "not", "if":
		return r.schema(true)
	case "required":
		if first == '[' {
			return verbatim(&r.scan)
		}
	default:
		return verbatim(&r.scan)
	}
	return nil
}

// named reads an object whose keys are names and whose values are schemas.
func (r *reader) named(keyword string, exact bool) *node {
	n := object()
	for name := range r.scan.Object() {
		if keyword == "dependencies" && r.scan.Peek() == '[' {
			n.set(string(name), verbatim(&r.scan))
		} else {
			n.set(string(name), r.schema(exact))
		}
	}
	return n
}

func (r *reader) list(exact bool) *node {
	n := array()
	for range r.scan.Array() {
		n.items = append(n.items, r.schema(exact))
	}
	return n
}

// complete gives an object its "properties" and an array its "items".
func complete(n *node) {
	if hasType(n, "object") && n.get("properties") == nil {
		n.set("properties", object())
	}
	if items := n.get("items"); hasType(n, "array") && (items == nil || string(items.raw) == "true") {
		n.set("items", object())
	}
}

func hasType(n *node, name string) bool {
	kind := n.get("type")
	if text := kind.text(); text != "" {
		return text == name
	}
	return slices.Contains(kind.texts(), name)
}

// mendPattern gets rid of an unanchored pattern, which llama.cpp refuses.
// The anchored equivalent is kept for where it is needed, since it uses syntax
// that not every provider can compile.
func mendPattern(n *node, exact bool) {
	switch pattern := n.get("pattern").text(); {
	case pattern == "":
		n.remove("pattern")
	case strings.HasPrefix(pattern, "^") && strings.HasSuffix(pattern, "$"):
	case exact:
		n.set("pattern", quote(`^[\s\S]*(?:`+pattern+`)[\s\S]*$`))
	default:
		n.remove("pattern")
		note := "Must contain a match of the regular expression: " + pattern
		if description := n.get("description").text(); description != "" {
			note = description + "\n" + note
		}
		n.set("description", quote(note))
	}
}
