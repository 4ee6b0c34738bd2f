// Package wire holds the JSON that every wire format writes or reads alike.
// It knows the shape of no request and opens no connection.
package wire

import (
	"bytes"
	"encoding/base64"
	"fmt"

	"github.com/aldrinleal/garrascript/internal/jsonscan"
	"github.com/aldrinleal/garrascript/openrouter/chat"
)

// A Writer builds JSON and keeps the first mistake in it.
type Writer struct {
	Buf []byte
	Err error
}

// SizeBound returns enough room for req, so that no prompt is copied twice.
func SizeBound(req *chat.Request) int {
	const frame = 128 // more than the keys and punctuation of one object
	size := 4*frame + jsonscan.StringLen(req.Model, req.Reasoning.Effort) + len(req.Extra)
	if req.Format != nil {
		size += len(req.Format.Schema)
	}
	for _, m := range req.Messages {
		size += frame + jsonscan.StringLen(m.Text...) + jsonscan.StringLen(m.CallID) + len(m.Opaque)
		for _, a := range m.Attachments {
			size += frame + jsonscan.StringLen(a.Name) + base64.StdEncoding.EncodedLen(len(a.Data))
		}
		for _, c := range m.Calls {
			size += frame + jsonscan.StringLen(c.ID, c.Name, c.Arguments) + len(c.Opaque)
		}
	}
	for _, t := range req.Tools {
		size += frame + jsonscan.StringLen(t.Name, t.Description) + len(t.Schema)
	}
	return size
}

// Raw writes the pieces as they are.
func (w *Writer) Raw(pieces ...string) {
	for _, p := range pieces {
		w.Buf = append(w.Buf, p...)
	}
}

// Text writes prefix as it is, then the pieces as one JSON string.
func (w *Writer) Text(prefix string, pieces ...string) {
	w.Buf = jsonscan.AppendString(append(w.Buf, prefix...), pieces...)
}

// Next writes the comma that an open array or object needs before its next
// entry, if any, and then the pieces as they are.
func (w *Writer) Next(pieces ...string) {
	if last := w.Buf[len(w.Buf)-1]; last != '[' && last != '{' {
		w.Raw(",")
	}
	w.Raw(pieces...)
}

// List writes an array of n elements.
func (w *Writer) List(n int, element func(i int)) {
	w.Raw("[")
	for i := range n {
		w.Next()
		element(i)
	}
	w.Raw("]")
}

// Tool writes t as an object, with its schema under schemaKey.
func (w *Writer) Tool(t *chat.Tool, schemaKey string) {
	w.Text(`{"name":`, t.Name)
	if t.Description != "" {
		w.Text(`,"description":`, t.Description)
	}
	w.Raw(`,"`, schemaKey, `":`)
	switch {
	case len(t.Schema) == 0:
		w.Raw(`{"type":"object","properties":{}}`)
	case IsObject(t.Schema):
		w.Buf = append(w.Buf, t.Schema...)
	default:
		w.Fail(fmt.Errorf("the schema of tool %q is not a JSON object of at most %d levels", t.Name, jsonscan.MaxDepth))
	}
	w.Raw("}")
}

// Fail notes a mistake, unless there is one already.
func (w *Writer) Fail(err error) {
	if w.Err == nil {
		w.Err = err
	}
}

// Quote returns text as a JSON string.
func Quote(text string) string { return string(jsonscan.AppendString(nil, text)) }

// IsObject reports whether data is one JSON object.
func IsObject(data []byte) bool {
	return jsonscan.Valid(data) && bytes.TrimSpace(data)[0] == '{'
}

// Count reads a number as an int, which is never negative or overflowed.
func Count(s *jsonscan.Scanner) int { return int(min(max(s.Float(), 0), 1<<31-1)) }
