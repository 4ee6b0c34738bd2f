package jsonscan

import (
	"bytes"
	"encoding/json"
)

// Line returns v as one line of JSON. Unlike json.Marshal it adds no HTML
// escapes, so the text of raw JSON stays as it is.
func Line(v any) ([]byte, error) {
	var line bytes.Buffer
	enc := json.NewEncoder(&line)
	enc.SetEscapeHTML(false)
	err := enc.Encode(v)
	return line.Bytes(), err
}
