package toolschema

import (
	"net/url"
	"slices"
	"strconv"
	"strings"
)

// These keep folding linear, whatever the references do.
const (
	maxFoldDepth = 32 // schemas within schemas
	maxShared    = 64 // required names that a schema lends more than once
)

// fold replaces the root's "$ref", "allOf", "anyOf" and "oneOf" with the
// properties that they describe. A property is required if it is so in every
// alternative. Referrers are the schemas that have a "$ref".
func fold(root *node, referrers []*node) {
	keywords := []string{"$ref", "allOf", "anyOf", "oneOf"}
	if !slices.ContainsFunc(keywords, func(keyword string) bool { return root.get(keyword) != nil }) {
		return
	}
	f := folder{root: root, variants: object(), required: make(map[*node][]string)}
	required := array()
	for _, name := range f.visit(root, 0) {
		required.items = append(required.items, quote(name))
	}
	properties := root.get("properties")
	for name, variants := range f.variants.all {
		if saysNothing(properties.get(name)) {
			properties.set(name, either(variants.items))
		}
	}
	if len(required.items) > 0 {
		root.set("required", required)
	}
	for _, keyword := range keywords {
		keepReferenced(root, keyword, referrers)
		root.remove(keyword)
	}
}

type folder struct {
	root     *node
	variants *node              // for each property, an array of its schemas
	required map[*node][]string // by each schema visited
}

// visit collects a schema's properties and returns the names it requires.
func (f *folder) visit(n *node, depth int) []string {
	if required, visited := f.required[n]; visited || !n.isObject() || depth > maxFoldDepth {
		return required[:min(len(required), maxShared)]
	}
	f.required[n] = nil
	for name, schema := range n.get("properties").all {
		if f.variants.get(name) == nil {
			f.variants.set(name, array())
		}
		variants := f.variants.get(name)
		variants.items = append(variants.items, schema)
	}

	target := f.resolve(n.get("$ref").text())
	if description := target.get("description"); n == f.root && description != nil && n.get("description") == nil {
		n.set("description", description)
	}
	required := append(n.get("required").texts(), f.visit(target, depth+1)...)
	for _, part := range n.get("allOf").elements() {
		required = append(required, f.visit(part, depth+1)...)
	}
	required = append(required, f.visitAlternatives(n.get("anyOf").elements(), depth+1)...)
	required = append(required, f.visitAlternatives(n.get("oneOf").elements(), depth+1)...)
	f.required[n] = distinct(required, func(name string) string { return name })
	return f.required[n]
}

// visitAlternatives returns the names that all the alternatives require.
func (f *folder) visitAlternatives(alternatives []*node, depth int) (common []string) {
	votes, voters := make(map[string]int), 0
	for _, alternative := range alternatives {
		if kind := alternative.get("type").text(); kind != "" && kind != "object" {
			continue // arguments are always an object
		}
		voters++
		common = f.visit(alternative, depth)
		for _, name := range common {
			votes[name]++
		}
	}
	return slices.DeleteFunc(slices.Clone(common), func(name string) bool { return votes[name] < voters })
}

// resolve returns the schema that a JSON pointer in a fragment names, or nil.
func (f *folder) resolve(ref string) *node {
	ref, _ = url.PathUnescape(ref)
	pointer, local := strings.CutPrefix(ref, "#/")
	if !local {
		return nil
	}
	n := f.root
	for step := range strings.SplitSeq(pointer, "/") {
		if i, err := strconv.Atoi(step); err == nil && i >= 0 && i < len(n.elements()) {
			n = n.items[i]
		} else {
			n = n.get(strings.ReplaceAll(strings.ReplaceAll(step, "~1", "/"), "~0", "~"))
		}
	}
	if n == nil || !n.isSchema {
		return nil
	}
	return n
}

// either returns a schema that allows what any of the variants does.
func either(variants []*node) *node {
	telling := slices.DeleteFunc(slices.Clone(variants), saysNothing)
	telling = distinct(telling, func(n *node) string { return string(n.appendTo(nil)) })
	switch len(telling) {
	case 0:
		return object()
	case 1:
		return telling[0]
	}
	n := object()
	n.set("anyOf", array(telling...))
	return n
}

func saysNothing(schema *node) bool { return schema == nil || len(schema.members) == 0 }

// keepReferenced copies the root's keyword into its definitions if references
// lead into it, and points them there.
func keepReferenced(root *node, keyword string, referrers []*node) {
	if root.get(keyword) == nil {
		return
	}
	name := "root-" + keyword
	for i := 2; root.get("$defs").get(name) != nil; i++ {
		name = "root-" + keyword + strconv.Itoa(i)
	}
	kept := object()
	for _, n := range referrers {
		if ref := n.get("$ref").text(); n != root && strings.HasPrefix(ref, "#/"+keyword+"/") {
			n.set("$ref", quote("#/$defs/"+name+ref[1:]))
			kept.set(keyword, root.get(keyword))
		}
	}
	if saysNothing(kept) {
		return
	}
	if root.get("$defs") == nil {
		root.set("$defs", object())
	}
	root.get("$defs").set(name, kept)
}

// distinct removes, in place, each element whose key an earlier one has.
func distinct[T any](list []T, key func(T) string) []T {
	seen := make(map[string]bool)
	return slices.DeleteFunc(list, func(element T) bool {
		k := key(element)
		repeated := seen[k]
		seen[k] = true
		return repeated
	})
}
