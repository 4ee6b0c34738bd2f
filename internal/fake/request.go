package fake

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"unicode/utf8"

	"github.com/aldrinleal/garrascript/internal/casefile"
)

type request struct {
	Model    string    `json:"model"`
	Messages []message `json:"messages"`
	Tools    []tool    `json:"tools"`
	Stream   bool      `json:"stream"`

	fields map[string]json.RawMessage // all of them, these included
}

type message struct {
	Role             string          `json:"role"`
	Content          content         `json:"content"`
	ToolCalls        []toolCall      `json:"tool_calls"`
	ToolCallID       string          `json:"tool_call_id"`
	Reasoning        json.RawMessage `json:"reasoning"`
	ReasoningContent json.RawMessage `json:"reasoning_content"`
	ReasoningDetails json.RawMessage `json:"reasoning_details"`
}

type toolCall struct {
	Index    int    `json:"index"`
	ID       string `json:"id,omitempty"`
	Type     string `json:"type,omitempty"`
	Function struct {
		Name      string `json:"name,omitempty"`
		Arguments string `json:"arguments"`
	} `json:"function"`
}

type tool struct {
	Type     string `json:"type"`
	Function struct {
		Name       string `json:"name"`
		Parameters struct {
			Type       string                     `json:"type"`
			Properties map[string]json.RawMessage `json:"properties"`
		} `json:"parameters"`
	} `json:"function"`
}

func decode(r *http.Request, body []byte) (*request, error) {
	switch {
	case r.Method == http.MethodConnect || r.URL.IsAbs():
		return nil, fmt.Errorf("an attempt to reach %s through the proxy", r.Host)
	case r.Method != http.MethodPost || r.URL.Path != basePath+"/chat/completions":
		return nil, fmt.Errorf("no such endpoint: %s %s", r.Method, r.URL.Path)
	case r.Header.Get("Content-Type") != "application/json":
		return nil, errors.New("the content type is not application/json")
	case !utf8.Valid(body):
		return nil, errors.New("the body is not UTF-8")
	}
	req := new(request)
	if err := errors.Join(json.Unmarshal(body, req), json.Unmarshal(body, &req.fields)); err != nil {
		return nil, fmt.Errorf("the body is malformed: %w", err)
	}
	return req, nil
}

// neutral leaves out what every request has: the usual key,
// and the fields that ask for a stream with usage.
func (req *request) neutral(header http.Header) casefile.Request {
	out := casefile.Request{Model: req.Model}
	if auth := header.Get("Authorization"); auth != "Bearer "+Key {
		out.Headers = []casefile.Field{{Name: "Authorization", Value: auth}}
	}
	for _, name := range slices.Sorted(maps.Keys(req.fields)) {
		value := compact(req.fields[name])
		switch {
		case name == "model", name == "messages", name == "stream":
		case name == "tools" && len(req.Tools) > 0:
		case name == "stream_options" && value == `{"include_usage":true}`:
		default:
			out.Settings = append(out.Settings, casefile.Field{Name: name, Value: value})
		}
	}
	for _, t := range req.Tools {
		out.Tools = append(out.Tools, t.Function.Name)
	}
	for _, m := range req.Messages {
		out.Messages = append(out.Messages, m.neutral())
	}
	return out
}

func (m message) neutral() casefile.Message {
	out := casefile.Message{Role: m.Role, Text: m.Content.text, Attachments: m.Content.attachments, CallID: m.ToolCallID}
	out.Reasoning = slices.DeleteFunc([]casefile.Field{
		{Name: "reasoning", Value: compact(m.Reasoning)},
		{Name: "reasoning_content", Value: compact(m.ReasoningContent)},
		{Name: "reasoning_details", Value: compact(m.ReasoningDetails)},
	}, func(f casefile.Field) bool { return f.Value == "" })
	for _, call := range m.ToolCalls {
		out.Calls = append(out.Calls, casefile.Call{ID: call.ID, Name: call.Function.Name, Arguments: call.Function.Arguments})
	}
	return out
}

// compact returns nothing for an absent value.
func compact(value json.RawMessage) string {
	var b bytes.Buffer
	if err := json.Compact(&b, value); err != nil {
		return ""
	}
	return b.String()
}
