package openrouter

import (
	"bytes"
	"encoding/base64"
	"errors"
	"fmt"
	"path"
	"strings"

	"github.com/aldrinleal/garrascript/internal/jsonscan"
	"github.com/aldrinleal/garrascript/openrouter/chat"
)

// An encoder builds a request body and keeps the first mistake in it.
type encoder struct {
	dialect
	buf    []byte
	err    error
	hasPDF bool
}

func encode(req *chat.Request, d dialect) ([]byte, error) {
	e := encoder{dialect: d, buf: make([]byte, 0, sizeBound(req))}
	e.text(`{"model":`, req.Model)
	e.raw(`,"messages":`)
	e.list(len(req.Messages), func(i int) { e.message(&req.Messages[i]) })
	if len(req.Tools) > 0 {
		e.raw(`,"tools":`)
		e.list(len(req.Tools), func(i int) { e.tool(&req.Tools[i]) })
	}
	for _, m := range e.settings(req) {
		e.text(",", m.key)
		e.raw(":", m.value)
	}
	e.raw("}")
	return e.buf, e.err
}

// sizeBound returns enough room for req, so that no prompt is copied twice.
func sizeBound(req *chat.Request) int {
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

func (e *encoder) message(m *chat.Message) {
	e.text(`{"role":`, string(m.Role))
	if m.Role == chat.ToolResult {
		e.text(`,"tool_call_id":`, m.CallID)
	}
	switch {
	case len(m.Attachments) > 0:
		e.text(`,"content":[{"type":"text","text":`, m.Text...)
		e.raw("}")
		for _, a := range m.Attachments {
			e.attachment(a)
		}
		e.raw("]")
	case len(m.Calls) > 0 && m.Text.String() == "":
		e.raw(`,"content":null`)
	default:
		e.text(`,"content":`, m.Text...)
	}
	if len(m.Calls) > 0 {
		e.raw(`,"tool_calls":`)
		e.list(len(m.Calls), func(i int) { e.call(&m.Calls[i]) })
	}
	if m.Role == chat.Assistant && len(m.Opaque) == 0 && e.noReasoning != "" {
		e.raw(",", e.noReasoning)
	}
	e.members(m.Opaque)
	e.raw("}")
}

func (e *encoder) attachment(a chat.Attachment) {
	switch a.Kind() {
	case chat.Image:
		e.raw(`,{"type":"image_url","image_url":{"url":"data:`, a.MediaType, ";base64,")
	case chat.PDF:
		e.hasPDF = true
		e.text(`,{"type":"file","file":{"filename":`, pdfName(a.Name))
		e.raw(`,"file_data":"data:`, a.MediaType, ";base64,")
	case chat.Audio:
		e.raw(`,{"type":"input_audio","input_audio":{"format":"`, audioFormat(a.MediaType), `","data":"`)
	default:
		e.fail(fmt.Errorf("a file of type %q cannot be attached", a.MediaType))
	}
	e.buf = base64.StdEncoding.AppendEncode(e.buf, a.Data)
	e.raw(`"}}`)
}

// pdfName adds the extension by which some servers tell a file's type.
func pdfName(name string) string {
	if strings.EqualFold(path.Ext(name), ".pdf") {
		return name
	}
	return name + ".pdf"
}

func audioFormat(mediaType string) string {
	switch mediaType {
	case "audio/mpeg":
		return "mp3"
	case "audio/mp4":
		return "m4a"
	}
	return path.Base(mediaType)
}

func (e *encoder) call(c *chat.Call) {
	arguments := c.Arguments
	if !isObject([]byte(arguments)) {
		arguments = "{}" // servers refuse a history that they cannot parse
	}
	e.text(`{"id":`, c.ID)
	e.text(`,"type":"function","function":{"name":`, c.Name)
	e.text(`,"arguments":`, arguments)
	e.raw("}")
	e.members(c.Opaque)
	e.raw("}")
}

// members adds the members of an Opaque object to the object being written.
func (e *encoder) members(opaque []byte) {
	if len(opaque) == 0 {
		return
	}
	if !isObject(opaque) {
		e.fail(errors.New("a message's opaque data is not a JSON object"))
		return
	}
	opaque = bytes.TrimSpace(opaque)
	if inside := bytes.TrimSpace(opaque[1 : len(opaque)-1]); len(inside) > 0 {
		e.buf = append(append(e.buf, ','), inside...)
	}
}

func (e *encoder) tool(t *chat.Tool) {
	e.text(`{"type":"function","function":{"name":`, t.Name)
	if t.Description != "" {
		e.text(`,"description":`, t.Description)
	}
	e.raw(`,"parameters":`)
	switch {
	case len(t.Schema) == 0:
		e.raw(`{"type":"object","properties":{}}`)
	case isObject(t.Schema):
		e.buf = append(e.buf, t.Schema...)
	default:
		e.fail(fmt.Errorf("the schema of tool %q is not a JSON object of at most %d levels", t.Name, jsonscan.MaxDepth))
	}
	e.raw("}}")
}

func (e *encoder) raw(pieces ...string) {
	for _, p := range pieces {
		e.buf = append(e.buf, p...)
	}
}

// text writes prefix as it is, then the pieces as one JSON string.
func (e *encoder) text(prefix string, pieces ...string) {
	e.buf = jsonscan.AppendString(append(e.buf, prefix...), pieces...)
}

func (e *encoder) list(n int, element func(i int)) {
	e.raw("[")
	for i := range n {
		if i > 0 {
			e.raw(",")
		}
		element(i)
	}
	e.raw("]")
}

func (e *encoder) fail(err error) {
	if e.err == nil {
		e.err = err
	}
}

func isObject(data []byte) bool {
	return jsonscan.Valid(data) && bytes.TrimSpace(data)[0] == '{'
}
