package openrouter_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"slices"
	"strings"
)

// A reply is what a fake service answers, in either format.
type reply struct {
	status        int // a refusal, if not 0
	thought, text string
	arguments     []string // of one call each
	end           ending
	whole         bool // not streamed
}

type ending int

const (
	natural ending = iota
	tokenLimit
	filtered
	paused
	overloaded // an error in the stream
	dropped    // the stream just stops
)

// A service checks requests as a provider does, and writes replies.
type service interface {
	// read returns the conversation in a request, or why it is refused.
	read(*http.Request) (transcript []string, err error)
	write(io.Writer, reply)
}

type object = map[string]any

func send(w io.Writer, v object) {
	data, _ := json.Marshal(v)
	if kind, ok := v["type"]; ok {
		fmt.Fprintf(w, "event: %s\n", kind)
	}
	fmt.Fprintf(w, "data: %s\n\n", data)
}

func decodeStrictly(r *http.Request, v any) error {
	d := json.NewDecoder(r.Body)
	d.DisallowUnknownFields()
	return d.Decode(v)
}

func sign(thought string) string { return fmt.Sprintf("%x", thought) }

// pending holds the ids of the calls that await a result.
type pending []string

func (p *pending) answer(id string) error {
	i := slices.Index(*p, id)
	if i < 0 {
		return errors.New("a result answers no call")
	}
	*p = slices.Delete(*p, i, i+1)
	return nil
}

func (p pending) settled() error {
	if len(p) > 0 {
		return errors.New("a call has no result")
	}
	return nil
}

type completionsService struct{}

func (completionsService) read(r *http.Request) (transcript []string, err error) {
	var req struct {
		Model         string
		Stream        bool
		StreamOptions any `json:"stream_options"`
		Tools         []struct{ Type, Function any }
		Messages      []struct {
			Role    string
			Content any
			CallID  string                                   `json:"tool_call_id"`
			Details []struct{ Type, Text, Signature string } `json:"reasoning_details"`
			Calls   []struct {
				ID, Type string
				Function struct{ Name, Arguments string }
			} `json:"tool_calls"`
		}
	}
	if err = decodeStrictly(r, &req); r.URL.Path != "/v1/chat/completions" || r.Header.Get("Authorization") != "Bearer "+key {
		return nil, errors.New("wrong path or key")
	}
	var calls pending
	for _, m := range req.Messages {
		if m.Role == "tool" {
			err = errors.Join(err, calls.answer(m.CallID))
		} else {
			err = errors.Join(err, calls.settled())
		}
		for _, d := range m.Details {
			if transcript = append(transcript, "thought:"+d.Text); d.Signature != sign(d.Text) {
				return nil, errors.New("reasoning is changed")
			}
		}
		switch content := m.Content.(type) {
		case string:
			if strings.TrimSpace(content) != "" {
				transcript = append(transcript, m.Role+":"+content)
			}
		case []any:
			transcript = append(transcript, fmt.Sprint(m.Role, ":", content[0].(object)["text"]))
			for _, part := range content[1:] {
				transcript = append(transcript, map[any]string{"image_url": "image", "file": "document"}[part.(object)["type"]])
			}
		}
		for _, c := range m.Calls {
			calls, transcript = append(calls, c.ID), append(transcript, "call:"+c.Function.Arguments)
			err = errors.Join(err, json.Unmarshal([]byte(c.Function.Arguments), new(object)))
		}
	}
	return transcript, errors.Join(err, calls.settled())
}

func (completionsService) write(w io.Writer, r reply) {
	finish := []string{"stop", "length", "content_filter", "pause_turn", "", ""}[r.end]
	usage := object{"prompt_tokens": 7, "completion_tokens": 3}
	message := object{"content": r.text}
	if r.thought != "" {
		message["reasoning_details"] = []object{{"type": "reasoning.text", "text": r.thought, "signature": sign(r.thought)}}
	}
	var calls []object
	for i, arguments := range r.arguments {
		calls = append(calls, object{"index": i, "id": fmt.Sprint("c", i), "function": object{"name": "f", "arguments": arguments}})
	}
	if r.whole {
		message["tool_calls"] = calls
		json.NewEncoder(w).Encode(object{"model": "served", "usage": usage, "choices": []object{{"message": message, "finish_reason": finish}}})
		return
	}
	delta := func(d object) { send(w, object{"model": "served", "choices": []object{{"delta": d}}}) }
	delta(object{"reasoning_details": message["reasoning_details"]})
	for _, c := range r.text {
		delta(object{"content": string(c)})
	}
	switch delta(object{"tool_calls": calls}); r.end {
	case overloaded:
		send(w, object{"error": object{"code": 529, "message": "Overloaded"}})
	case dropped:
	default:
		send(w, object{"usage": usage, "choices": []object{{"finish_reason": finish}}})
		io.WriteString(w, "data: [DONE]\n\n")
	}
}

type messagesService struct{}

type contentBlock struct {
	Type, Text, Thinking, Signature, ID, Name, Content string
	Input                                              json.RawMessage
	Source                                             any
	CallID                                             string `json:"tool_use_id"`
	IsError                                            bool   `json:"is_error"`
}

func (messagesService) read(r *http.Request) (transcript []string, err error) {
	var req struct {
		Model, System string
		Stream        bool
		MaxTokens     int `json:"max_tokens"`
		Tools         []struct {
			Name   string
			Schema any `json:"input_schema"`
		}
		Messages []struct {
			Role    string
			Content []contentBlock
		}
	}
	err = decodeStrictly(r, &req)
	if r.URL.Path != "/v1/messages" || r.Header.Get("X-Api-Key") != key || r.Header.Get("Anthropic-Version") == "" || req.MaxTokens < 1 {
		return nil, errors.New("wrong path, key, version or max_tokens")
	}
	if req.System != "" {
		transcript = append(transcript, "system:"+req.System)
	}
	var calls pending
	for _, m := range req.Messages {
		if len(m.Content) == 0 || m.Role != "user" && m.Role != "assistant" {
			return nil, errors.New("a message is empty or has a wrong role")
		}
		for _, b := range m.Content {
			line, blockErr := b.check(m.Role, &calls)
			transcript, err = append(transcript, line), errors.Join(err, blockErr)
		}
		if m.Role == "user" {
			err = errors.Join(err, calls.settled())
		}
	}
	return transcript, errors.Join(err, calls.settled())
}

func (b contentBlock) check(role string, calls *pending) (line string, err error) {
	switch b.Type {
	case "tool_result":
		return "tool:" + b.Content, calls.answer(b.CallID)
	case "tool_use":
		if *calls = append(*calls, b.ID); !regexp.MustCompile(`^[\w-]+$`).MatchString(b.ID) {
			return "", errors.New("an id is malformed")
		}
		return "call:" + string(b.Input), json.Unmarshal(b.Input, new(object))
	case "thinking":
		if b.Signature != sign(b.Thinking) {
			err = errors.New("a thinking block is changed")
		}
		return "thought:" + b.Thinking, err
	case "text":
		if strings.TrimSpace(b.Text) == "" {
			return "", errors.New("a text block is blank")
		}
		return role + ":" + b.Text, calls.settled()
	}
	return b.Type, calls.settled()
}

func (messagesService) write(w io.Writer, r reply) {
	stop := []string{"end_turn", "max_tokens", "refusal", "pause_turn", "", "end_turn"}[r.end]
	usage := object{"input_tokens": 1, "cache_creation_input_tokens": 2, "cache_read_input_tokens": 4, "output_tokens": 3}
	var content []object
	if r.thought != "" {
		content = append(content, object{"type": "thinking", "thinking": r.thought, "signature": sign(r.thought)})
	}
	content = append(content, object{"type": "text", "text": r.text})
	for i, arguments := range r.arguments {
		content = append(content, object{"type": "tool_use", "id": fmt.Sprint("c", i), "name": "f", "input": json.RawMessage(arguments)})
	}
	if r.whole {
		json.NewEncoder(w).Encode(object{"type": "message", "model": "served", "content": content, "stop_reason": stop, "usage": usage})
		return
	}
	usage["output_tokens"] = 1
	send(w, object{"type": "message_start", "message": object{"model": "served", "content": []object{}, "stop_reason": nil, "usage": usage}})
	for i, b := range content {
		send(w, object{"type": "content_block_start", "index": i, "content_block": object{"type": b["type"], "id": b["id"], "name": b["name"], "input": object{}}})
		for _, d := range [][3]string{{"text", "text_delta", "text"}, {"thinking", "thinking_delta", "thinking"}, {"signature", "signature_delta", "signature"}, {"input", "input_json_delta", "partial_json"}} {
			if value, ok := b[d[0]]; ok {
				for _, c := range fmt.Sprintf("%s", value) {
					send(w, object{"type": "content_block_delta", "index": i, "delta": object{"type": d[1], d[2]: string(c)}})
				}
			}
		}
		send(w, object{"type": "content_block_stop", "index": i})
	}
	if r.end == overloaded {
		send(w, object{"type": "error", "error": object{"type": "overloaded_error", "message": "Overloaded"}})
		return
	}
	send(w, object{"type": "message_delta", "delta": object{"stop_reason": stop}, "usage": object{"input_tokens": nil, "output_tokens": 3}})
	if r.end != dropped {
		send(w, object{"type": "message_stop"})
	}
}
