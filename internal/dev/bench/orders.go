package main

import (
	"bytes"
	"encoding/json"
	"fmt"
)

const orderSchema = `{
  "type": "object", "required": ["orders"], "additionalProperties": false,
  "properties": {"orders": {"type": "array", "minItems": 1, "uniqueItems": true, "items": {"$ref": "#/$defs/order"}}},
  "$defs": {
    "order": {
      "type": "object", "required": ["id", "status", "customer", "lines"], "additionalProperties": false,
      "properties": {
        "id": {"type": "string", "pattern": "^ORD-[0-9]{6}$"},
        "status": {"enum": ["open", "paid", "shipped"]},
        "customer": {"type": "integer", "minimum": 1},
        "note": {"anyOf": [{"type": "null"}, {"type": "string", "maxLength": 200}]},
        "lines": {"type": "array", "minItems": 1, "items": {"$ref": "#/$defs/line"}}
      }
    },
    "line": {
      "type": "object", "required": ["item", "quantity", "price"], "additionalProperties": false,
      "properties": {
        "item": {"type": "string", "minLength": 1},
        "quantity": {"type": "integer", "minimum": 1, "maximum": 999},
        "price": {"type": "number", "exclusiveMinimum": 0, "multipleOf": 0.01}
      }
    }
  }
}`

// orderChunks returns at least size bytes of JSON that orderSchema accepts, an
// order to a chunk. A float64 would round its customers and trim its prices.
func orderChunks(size int) []string {
	const (
		order = `{"id": "ORD-%06d", "status": %q, "customer": %d, "note": %s, "lines": [` + "\n    %s,\n    %s]}"
		line  = `{"item": %s, "quantity": %d, "price": %d.%02d}`
	)
	var chunks []string
	next, statuses, before := words(), []string{"open", "paid", "shipped"}, "{\"orders\": [\n  "
	newLine := func(n int) string { return fmt.Sprintf(line, quote(next()+next()), n%9+1, n%500+1, n%100) }
	for i := 0; size > 0; i++ {
		note := []byte("null")
		if i%2 == 0 {
			note = quote(next() + next() + next() + next())
		}
		chunk := before + fmt.Sprintf(order, i, statuses[i%3], 1<<60+int64(i), note, newLine(i), newLine(7*i))
		chunks, size, before = append(chunks, chunk), size-len(chunk), ",\n  "
	}
	return append(chunks, "\n]}")
}

// oneLine returns a JSON value without the space between its tokens.
func oneLine(value []byte) []byte {
	var line bytes.Buffer
	json.Compact(&line, value) // the mock's own answer, which is valid
	return line.Bytes()
}
