// Package jsonschema checks JSON against the part of JSON Schema 2020-12 that
// people write for models, and words each mistake so that a model can mend it.
//
// A keyword that the package does not check is an error, annotations aside,
// so a schema never promises more than is checked. References stay within the
// schema. Numbers are compared exactly. "format" is an annotation, and
// "nullable": true admits null whatever stands beside it.
package jsonschema

import (
	"bytes"
	"errors"
	"hash/maphash"
	"regexp"
	"strings"
)

// A Schema is a compiled JSON Schema. It is safe for concurrent use.
type Schema struct {
	doc    *document
	root   *rule
	strict bool
}

// A rule is one schema or subschema. Its indexes are in the schema's
// document, and 0 stands for an absent keyword.
type rule struct {
	at       index
	never    bool // the schema false
	shared   bool // the target of a $ref
	nullable bool
	types    kind
	choices  []choice

	bounds     []bound
	multipleOf *divisor
	limits     []limit
	pattern    *regexp.Regexp
	patternAt  index

	prefixItems []*rule
	items       *rule
	uniqueItems bool

	properties map[string]*rule
	additional *rule
	required   map[string]bool
	requiredAt index

	ref, not            *rule
	allOf, anyOf, oneOf []*rule
}

// A choice is an enum or a const.
type choice struct {
	at     index
	lead   string // what comes before the values in a message
	values valueSet
}

// A bound is a minimum or a maximum of numbers.
type bound struct {
	at        index
	value     decimal
	side      int // how a number within the bound compares with value
	exclusive bool
	phrase    string
}

// A limit is the least or greatest size of one kind of value.
type limit struct {
	of   kind
	size int64
	most bool
}

// Compile reads a schema. An error names the keyword at fault and its place.
func Compile(schema []byte) (*Schema, error) {
	doc, err := parse(bytes.TrimPrefix(schema, []byte("\uFEFF")), maphash.MakeSeed())
	if err != nil {
		return nil, err
	}
	c := compiler{document: doc, byIndex: map[index]*rule{}, steps: map[index]map[string]index{}}
	root := c.rule(0)
	for i := 0; i < len(c.rules); i++ { // the list grows as subschemas turn up
		if err := c.fill(c.rules[i]); err != nil {
			return nil, err
		}
	}
	if err := c.refuseCycles(); err != nil {
		return nil, err
	}
	return &Schema{doc: doc, root: root, strict: c.strict()}, nil
}

// Validate checks that value is exactly one JSON value, without duplicate
// keys, that fits the schema. The error is one line with the first mistakes.
func (s *Schema) Validate(value []byte) error {
	doc, err := parse(value, s.doc.seed)
	if err != nil {
		return err
	}
	c := checker{document: doc, schema: s.doc, reporting: true}
	if c.check(s.root, 0).ok() {
		return nil
	}
	if len(c.mistakes) > maxMistakes {
		c.mistakes[maxMistakes] = "and more"
	}
	return errors.New(strings.Join(c.mistakes, "; "))
}

// Strict reports whether OpenAI's strict mode takes the schema: the root is an
// object, every object is closed and requires all its properties, and no
// keyword is one that the mode refuses. In doubt the answer is no.
func (s *Schema) Strict() bool { return s.strict }
