package anthropic

import (
	"slices"
	"strings"

	"github.com/aldrinleal/garrascript/internal/jsonscan"
	"github.com/aldrinleal/garrascript/openrouter/chat"
	"github.com/aldrinleal/garrascript/openrouter/internal/exchange"
)

// addFormat asks for the answer's schema, if the API can enforce it.
func addFormat(output exchange.Settings, f *chat.Format) {
	schema, err := jsonscan.Parse(f.Schema)
	if err != nil || !enforceable(schema) {
		return
	}
	format := exchange.Literal(`{"type":"json_schema"}`)
	format.Set("schema", schema)
	output.Add("format", format)
}

// enforceable reports whether Anthropic is sure to take a schema: every value
// has a type, every object is closed, every array has items, and there are no
// bounds or references.
func enforceable(schema *jsonscan.Value) bool {
	var children []*jsonscan.Value
	for _, m := range schema.Members() {
		switch m.Key {
		case "items":
			children = append(children, m.Value)
		case "anyOf":
			children = append(children, m.Value.Items()...)
		case "properties":
			for _, property := range m.Value.Members() {
				children = append(children, property.Value)
			}
		case "enum":
			if slices.ContainsFunc(m.Value.Items(), isContainer) {
				return false
			}
		case "type", "additionalProperties", "const", "required", "title", "description", "default", "$schema":
		default:
			return false
		}
	}
	for _, child := range children {
		if !enforceable(child) {
			return false
		}
	}
	types := schema.Get("type").Raw() // one name, or a list of them
	typed := types != "" || len(schema.Get("anyOf").Items()) > 0
	isObject, isArray := strings.Contains(types, "object"), strings.Contains(types, "array")
	closed := schema.Get("additionalProperties").Raw() == "false"
	hasItems := schema.Get("items") != nil
	return typed && isObject == closed && isArray == hasItems
}

func isContainer(v *jsonscan.Value) bool {
	return v.Kind() == jsonscan.Object || v.Kind() == jsonscan.Array
}
