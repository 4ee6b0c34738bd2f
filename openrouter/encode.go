package openrouter

import (
	"bytes"
	"encoding/base64"
	"errors"
	"fmt"
	"math"
	"strconv"

	"github.com/aldrinleal/garrascript/internal/jsonscan"
	"github.com/aldrinleal/garrascript/openrouter/chat"
)

// An encoder builds a request body and keeps the first mistake in it.
type encoder struct {
	dialect
	buf []byte
	err error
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
	if t := req.Temperature; t != nil {
		if math.IsNaN(*t) || math.IsInf(*t, 0) {
			e.fail(errors.New("the temperature is not a finite number"))
		}
		e.raw(`,"temperature":`, strconv.FormatFloat(*t, 'g', -1, 64))
	}
	if req.MaxTokens != 0 {
		e.raw(`,"`, d.limitKey, `":`, strconv.Itoa(req.MaxTokens))
	}
	e.reasoning(req.Reasoning)
	e.raw(`,"stream":true`)
	if !d.reportsUsage {
		e.raw(`,"stream_options":{"include_usage":true}`)
	}
	e.raw("}")
	return e.buf, e.err
}

// sizeBound returns enough room for req, so that no prompt is copied twice.
func sizeBound(req *chat.Request) int {
	const frame = 128 // more than the keys and punctuation of one object
	size := 2*frame + jsonscan.StringLen(req.Model, req.Reasoning.Effort)
	for _, m := range req.Messages {
		size += frame + jsonscan.StringLen(m.Text...) + jsonscan.StringLen(m.CallID) + len(m.Opaque)
		for _, a := range m.Attachments {
			size += frame + base64.StdEncoding.EncodedLen(len(a.Data))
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
	default:
		e.fail(fmt.Errorf("a file of type %q cannot be attached", a.MediaType))
	}
	e.buf = base64.StdEncoding.AppendEncode(e.buf, a.Data)
	e.raw(`"}}`)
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

func (e *encoder) reasoning(r chat.Reasoning) {
	switch {
	case r.MaxTokens != 0 && r.Effort != "":
		e.fail(errors.New("reasoning takes an effort or a number of tokens, not both"))
	case r.MaxTokens != 0 && e.reasoningObject:
		e.raw(`,"reasoning":{"max_tokens":`, strconv.Itoa(r.MaxTokens), "}")
	case r.MaxTokens != 0:
		e.fail(errors.New("only OpenRouter takes a number of reasoning tokens; give an effort such as low or high instead"))
	case r.Effort != "" && e.reasoningObject:
		e.text(`,"reasoning":{"effort":`, r.Effort)
		e.raw("}")
	case r.Effort != "":
		e.text(`,"reasoning_effort":`, r.Effort)
	}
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
