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
	"github.com/aldrinleal/garrascript/openrouter/chat"
)

type request struct {
	Model    string    `json:"model"`
	Messages []message `json:"messages"`
	Tools    []tool    `json:"tools"`
	Stream   bool      `json:"stream"`

	format format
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

	thinking []casefile.Field // the Messages format's blocks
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
		Parameters schema `json:"parameters"`
	} `json:"function"`
}

type schema struct {
	Type       string                     `json:"type"`
	Properties map[string]json.RawMessage `json:"properties"`
}

func decode(r *http.Request, body []byte) (*request, error) {
	format, err := route(r)
	req := new(request)
	switch {
	case err != nil:
	case r.Header.Get("Content-Type") != "application/json":
		err = errors.New("the content type is not application/json")
	case !utf8.Valid(body):
		err = errors.New("the body is not UTF-8")
	case format == messagesFormat:
		req, err = readMessages(r.Header, body)
	default:
		err = unmarshal(body, req)
	}
	if err != nil {
		return nil, err
	}
	req.format = format
	return req, unmarshal(body, &req.fields)
}

func unmarshal(body []byte, v any) error {
	if err := json.Unmarshal(body, v); err != nil {
		return fmt.Errorf("the body is malformed: %w", err)
	}
	return nil
}

// neutral leaves out what every request has: the usual key,
// and the fields that ask for a stream with usage.
func (req *request) neutral(r *http.Request) casefile.Request {
	out := casefile.Request{Model: req.Model, Headers: unusualHeaders(r), Reasoning: make(map[int][]casefile.Field)}
	for _, name := range slices.Sorted(maps.Keys(req.fields)) {
		value := compact(req.fields[name])
		switch {
		case name == "model", name == "messages", name == "stream":
		case name == "system" && req.format == messagesFormat:
		case name == "tools" && len(req.Tools) > 0:
		case name == "stream_options" && req.format == chatCompletions && value == `{"include_usage":true}`:
		default:
			out.Settings = append(out.Settings, casefile.Field{Name: name, Value: value})
		}
	}
	for _, t := range req.Tools {
		out.Tools = append(out.Tools, t.Function.Name)
	}
	for i, m := range req.Messages {
		out.Messages = append(out.Messages, m.neutral())
		out.Reasoning[i] = m.reasoning()
	}
	return out
}

func (m message) neutral() chat.Message {
	out := chat.Message{Role: chat.Role(m.Role), Text: chat.Text{m.Content.text}, Attachments: m.Content.attachments, CallID: m.ToolCallID}
	for _, call := range m.ToolCalls {
		out.Calls = append(out.Calls, chat.Call{ID: call.ID, Name: call.Function.Name, Arguments: call.Function.Arguments})
	}
	return out
}

// reasoning returns the model's reasoning that the client sent back with m.
func (m message) reasoning() []casefile.Field {
	fields := []casefile.Field{
		{Name: "reasoning", Value: compact(m.Reasoning)},
		{Name: "reasoning_content", Value: compact(m.ReasoningContent)},
		{Name: "reasoning_details", Value: compact(m.ReasoningDetails)},
	}
	fields = slices.DeleteFunc(fields, func(f casefile.Field) bool { return f.Value == "" })
	return append(fields, m.thinking...)
}

// compact returns nothing for an absent value.
func compact(value json.RawMessage) string {
	var b bytes.Buffer
	if err := json.Compact(&b, value); err != nil {
		return ""
	}
	return b.String()
}
