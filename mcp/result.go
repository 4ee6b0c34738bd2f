package mcp

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/aldrinleal/garrascript/internal/jsonscan"
	"github.com/aldrinleal/garrascript/mcp/internal/jsonrpc"
)

// A Result is what a tool returns.
type Result struct {
	Content    []Content
	Structured json.RawMessage // as sent; nil if absent or null
	IsError    bool            // the tool has failed, and Content says how
}

// A Content is one part of a result. The members of an embedded resource
// stand as its own.
type Content struct {
	Type                      string // text, image, audio, resource_link or resource
	Text, URI, Name, MIMEType string
	Data                      []byte // decoded
}

func failedResult(format string, args ...any) *Result {
	return &Result{Content: []Content{{Type: "text", Text: fmt.Sprintf(format, args...)}}, IsError: true}
}

func (r *Result) encode(modern bool) jsonrpc.Object {
	o := jsonrpc.Object{}.Raw("content", jsonrpc.Array(len(r.Content), func(i int) json.RawMessage { return r.Content[i].encode() }))
	if modern || isObject(r.Structured) { // the legacy era has no other kind
		o = o.Raw("structuredContent", r.Structured)
	}
	if r.IsError {
		o = o.Raw("isError", []byte("true"))
	}
	return o
}

func (c *Content) encode() json.RawMessage {
	part := jsonrpc.Object{}.Text("type", cmp.Or(c.Type, "text"))
	data := base64.StdEncoding.EncodeToString(c.Data)
	finish := func(o jsonrpc.Object) json.RawMessage {
		if c.MIMEType != "" {
			o = o.Text("mimeType", c.MIMEType)
		}
		return o.JSON()
	}
	switch c.Type {
	case "image", "audio":
		return finish(part.Text("data", data))
	case "resource_link":
		return finish(part.Text("uri", c.URI).Text("name", c.Name))
	case "resource":
		name, value := "text", c.Text
		if c.Data != nil {
			name, value = "blob", data
		}
		return part.Raw("resource", finish(jsonrpc.Object{}.Text("uri", c.URI).Text(name, value))).JSON()
	}
	return part.Text("text", c.Text).JSON()
}

func isObject(value json.RawMessage) bool {
	s := jsonscan.New(value)
	return s.Peek() == '{'
}

// A callResult is a Result, or a request for input in its place.
type callResult struct {
	Result
	kind                        string
	inputRequests, requestState json.RawMessage
}

func decodeResult(raw json.RawMessage) (*callResult, error) {
	if raw == nil {
		return nil, errors.New("reply has no result")
	}
	r := new(callResult)
	var dataErr error
	s := jsonscan.New(raw)
	for key := range s.Object() {
		if s.Null() {
			continue
		}
		switch string(key) {
		case "content":
			for range s.Array() {
				var c Content
				dataErr = cmp.Or(dataErr, c.decode(&s))
				r.Content = append(r.Content, c)
			}
		case "structuredContent":
			r.Structured = s.Raw()
		case "isError":
			r.IsError = string(s.Raw()) == "true"
		case "resultType":
			r.kind = s.Quoted().String()
		case "inputRequests":
			r.inputRequests = s.Raw()
		case "requestState":
			r.requestState = s.Raw()
		}
	}
	if err := cmp.Or(s.End(), dataErr); err != nil {
		return nil, fmt.Errorf("malformed result: %w", err)
	}
	return r, nil
}

// decode reads a part or its resource. The scanner keeps its own errors.
func (c *Content) decode(s *jsonscan.Scanner) (err error) {
	for key := range s.Object() {
		switch string(key) {
		case "type":
			c.Type = jsonrpc.Text(s)
		case "text":
			c.Text = s.Quoted().String()
		case "uri":
			c.URI = jsonrpc.Text(s)
		case "name":
			c.Name = jsonrpc.Text(s)
		case "mimeType":
			c.MIMEType = jsonrpc.Text(s)
		case "data", "blob":
			if s.Peek() == '"' {
				c.Data, err = decodeBase64(s.Quoted())
			}
		case "resource":
			kind := c.Type
			err = cmp.Or(err, c.decode(s))
			c.Type = kind
		}
	}
	return err
}

// decodeBase64 accepts data with or without padding.
func decodeBase64(q jsonscan.Quoted) ([]byte, error) {
	text := []byte(q)
	if bytes.IndexByte(q, '\\') >= 0 {
		text = []byte(q.String())
	}
	return base64.RawStdEncoding.AppendDecode(nil, bytes.TrimRight(text, "=\r\n"))
}
