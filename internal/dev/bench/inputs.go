package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"strings"
)

// words returns a source of text, a token at a time and the same on every run.
// About one token in six has a character that JSON escapes or ASCII lacks.
func words() func() string {
	plain := strings.Fields(`the of and a to in is that it for light air short waves scatter more than
		long ones, so blue reaches observer from every direction. Rayleigh measured 450 nanometres (roughly)`)
	special := []string{
		".\n", ".\n", ":\n", ".\n\n", "\n\t", ` "sky"`, ` "why?"`, ` C:\notes`,
		" <b>", " &", " café", " — ", " 天空", " 🌍",
	}
	rng := rand.New(rand.NewPCG(1, 2))
	return func() string {
		if rng.IntN(6) == 0 {
			return special[rng.IntN(len(special))]
		}
		return " " + plain[rng.IntN(len(plain))]
	}
}

// wordChunks returns n words.
func wordChunks(n int) []string {
	chunks, next := make([]string, n), words()
	for i := range chunks {
		chunks[i] = next()
	}
	return chunks
}

// prose returns at least size bytes of words.
func prose(size int) string {
	var b strings.Builder
	for next := words(); b.Len() < size; {
		b.WriteString(next())
	}
	return b.String()
}

const (
	pngSignature = "\x89PNG\r\n\x1a\n"
	textFileSize = 2000
)

// A document is a file that is named on the command line.
type document struct{ name, data string }

// noise returns size bytes that start like a PNG file and do not compress.
func noise(size int) []byte {
	data := make([]byte, size)
	rand.NewChaCha8([32]byte{}).Read(data)
	copy(data, pngSignature)
	return data
}

// textFiles returns n small files, no two alike.
func textFiles(n int) []document {
	files, next := make([]document, n), words()
	for i := range files {
		var text strings.Builder
		for text.Len() < textFileSize {
			text.WriteString(next())
		}
		files[i] = document{fmt.Sprintf("docs/%04d.txt", i), fmt.Sprintf("Note %d:%s\nThe end.\n", i, &text)}
	}
	return files
}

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
