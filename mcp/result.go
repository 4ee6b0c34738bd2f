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
