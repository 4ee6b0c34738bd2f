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

// A reply is what a fake service answers, in any format.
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

// contentLines returns the lines of a transcript for a string, or for an array of
// a text and files.
func contentLines(role string, content any) (lines []string) {
	switch content := content.(type) {
	case string:
		if strings.TrimSpace(content) != "" {
			lines = append(lines, role+":"+content)
		}
	case []any:
		lines = append(lines, fmt.Sprint(role, ":", content[0].(object)["text"]))
		kinds := map[any]string{"image_url": "image", "input_image": "image", "file": "document", "input_file": "document"}
		for _, part := range content[1:] {
			lines = append(lines, kinds[part.(object)["type"]])
		}
	}
	return lines
}

func schemaLine(schema any) string {
	text, _ := json.Marshal(schema)
	return "schema:" + string(text)
}

type completionsService struct{}

func (completionsService) read(r *http.Request) (transcript []string, err error) {
	var req struct {
		Model         string
		Stream        bool
		StreamOptions any `json:"stream_options"`
		Tools         []struct{ Type, Function any }
		Format        *struct {
			Type   string
			Answer struct{ Name, Strict, Schema any } `json:"json_schema"`
		} `json:"response_format"`
		Messages []struct {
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
		transcript = append(transcript, contentLines(m.Role, m.Content)...)
		for _, c := range m.Calls {
			calls, transcript = append(calls, c.ID), append(transcript, "call:"+c.Function.Arguments)
			err = errors.Join(err, json.Unmarshal([]byte(c.Function.Arguments), new(object)))
		}
	}
	if req.Format != nil {
		transcript = append(transcript, schemaLine(req.Format.Answer.Schema))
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
		MaxTokens     int                                          `json:"max_tokens"`
		Output        *struct{ Format struct{ Type, Schema any } } `json:"output_config"`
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
	if req.Output != nil {
		transcript = append(transcript, schemaLine(req.Output.Format.Schema))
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

type responsesService struct{}

func (responsesService) read(r *http.Request) (transcript []string, err error) {
	var req struct {
		Model   string
		Stream  bool
		Store   *bool
		Include []string
		Text    struct {
			Format *struct{ Type, Name, Strict, Schema any }
		}
		Tools []struct{ Type, Name, Parameters, Strict any }
		Input []struct {
			Type, ID, Role, Name, Arguments, Output string
			Content                                 any
			Summary                                 []struct{ Type, Text string }
			CallID                                  string `json:"call_id"`
			Encrypted                               string `json:"encrypted_content"`
		}
	}
	err = decodeStrictly(r, &req)
	if r.URL.Path != "/v1/responses" || r.Header.Get("Authorization") != "Bearer "+key || req.Store == nil || *req.Store {
		return nil, errors.New("wrong path, key or store")
	}
	var calls pending
	for _, item := range req.Input {
		switch item.Type {
		case "reasoning":
			transcript = append(transcript, "thought:"+item.Summary[0].Text)
			if item.ID != "rs" || item.Encrypted != sign(item.Summary[0].Text) {
				return nil, errors.New("reasoning is changed")
			}
		case "function_call":
			calls, transcript = append(calls, item.CallID), append(transcript, "call:"+item.Arguments)
		case "function_call_output":
			transcript, err = append(transcript, "tool:"+item.Output), errors.Join(err, calls.answer(item.CallID))
		default:
			transcript, err = append(transcript, contentLines(item.Role, item.Content)...), errors.Join(err, calls.settled())
		}
	}
	if req.Text.Format != nil {
		transcript = append(transcript, schemaLine(req.Text.Format.Schema))
	}
	return transcript, errors.Join(err, calls.settled())
}

func (responsesService) write(w io.Writer, r reply) {
	var output []object
	if r.thought != "" {
		summary := []object{{"type": "summary_text", "text": r.thought}}
		output = append(output, object{"type": "reasoning", "id": "rs", "summary": summary, "encrypted_content": sign(r.thought)})
	}
	output = append(output, object{"type": "message", "id": "msg", "content": []object{{"type": "output_text", "text": r.text}}})
	for i, arguments := range r.arguments {
		output = append(output, object{"type": "function_call", "id": "fc", "call_id": fmt.Sprint("c", i), "name": "f", "arguments": arguments})
	}
	response := object{"model": "served", "status": "completed", "output": output, "usage": object{"input_tokens": 7, "output_tokens": 3}}
	if r.end != natural {
		response["status"] = "incomplete"
		response["incomplete_details"] = object{"reason": []string{"", "max_output_tokens", "content_filter", "pause_turn", "", ""}[r.end]}
	}
	if r.whole {
		json.NewEncoder(w).Encode(response)
		return
	}
	for _, item := range output {
		send(w, object{"type": "response.output_item.added", "item": object{"type": item["type"]}})
		deltas := map[any][2]string{"reasoning": {"reasoning_summary_text", r.thought}, "message": {"output_text", r.text}}[item["type"]]
		for _, c := range deltas[1] {
			send(w, object{"type": "response." + deltas[0] + ".delta", "delta": string(c)})
		}
		send(w, object{"type": "response.output_item.done", "item": item})
	}
	switch r.end {
	case overloaded:
		send(w, object{"type": "response.failed", "response": object{"error": object{"code": "server_error", "message": "Overloaded"}}})
	case dropped:
	default:
		send(w, object{"type": fmt.Sprint("response.", response["status"]), "response": response})
	}
}

type ollamaService struct{}

func (ollamaService) read(r *http.Request) (transcript []string, err error) {
	var req struct {
		Model           string
		Stream          bool
		Truncate, Shift *bool
		Format          any
		Tools           []struct{ Type, Function any }
		Messages        []struct {
			Role, Content, Thinking string
			Images                  [][]byte
			CallID                  string `json:"tool_call_id"`
			Tool                    string `json:"tool_name"`
			Calls                   []struct {
				ID       string
				Function struct{ Index, Name, Arguments json.RawMessage }
			} `json:"tool_calls"`
		}
	}
	err = decodeStrictly(r, &req)
	discards := req.Truncate == nil || *req.Truncate || req.Shift == nil || *req.Shift
	if r.URL.Path != "/api/chat" || r.Header.Get("Authorization") != "Bearer "+key || discards {
		return nil, errors.New("wrong path or key, or input may be discarded")
	}
	var calls pending
	for _, m := range req.Messages {
		switch {
		case m.Role != "tool":
			err = errors.Join(err, calls.settled())
		case m.Tool != "f":
			return nil, errors.New("a result does not name its tool")
		default:
			err = errors.Join(err, calls.answer(m.CallID))
		}
		if m.Thinking != "" {
			transcript = append(transcript, "thought:"+m.Thinking)
		}
		transcript = append(transcript, contentLines(m.Role, m.Content)...)
		transcript = append(transcript, slices.Repeat([]string{"image"}, len(m.Images))...)
		for _, c := range m.Calls {
			calls, transcript = append(calls, c.ID), append(transcript, "call:"+string(c.Function.Arguments))
			err = errors.Join(err, json.Unmarshal(c.Function.Arguments, new(object)))
		}
	}
	if req.Format != nil {
		transcript = append(transcript, schemaLine(req.Format))
	}
	return transcript, errors.Join(err, calls.settled())
}

func (ollamaService) write(w io.Writer, r reply) {
	var calls []object
	for _, text := range r.arguments {
		var arguments any = text
		if json.Valid([]byte(text)) {
			arguments = json.RawMessage(text)
		}
		calls = append(calls, object{"function": object{"name": "f", "arguments": arguments}})
	}
	lines := json.NewEncoder(w)
	last := object{"model": "served", "done": true, "prompt_eval_count": 7, "eval_count": 3}
	last["done_reason"] = []string{"stop", "length", "content_filter", "pause_turn", "", ""}[r.end]
	if r.whole {
		last["message"] = object{"thinking": r.thought, "content": r.text, "tool_calls": calls}
		lines.Encode(last)
		return
	}
	piece := func(message object) { lines.Encode(object{"model": "served", "message": message, "done": false}) }
	for _, c := range r.thought {
		piece(object{"thinking": string(c)})
	}
	for _, c := range r.text {
		piece(object{"content": string(c)})
	}
	switch piece(object{"tool_calls": calls}); r.end {
	case overloaded:
		lines.Encode(object{"error": "Overloaded"})
	case dropped:
	default:
		lines.Encode(last)
	}
}
