//go:build soak && linux

package soak

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
)

// A format is a provider's wire format.
type format struct {
	name, provider, contentType string
	frames                      func(reply) []frame
	trailing                    int // how many frames follow the one with the reason for stopping
}

var formats = []format{
	{"completions", "openrouter", "text/event-stream", reply.openAIFrames, 1},
	{"messages", "anthropic", "text/event-stream", reply.anthropicFrames, 1},
	{"responses", "openai", "text/event-stream", reply.responsesFrames, 0},
	{"ollama", "ollama", "application/x-ndjson", reply.ollamaFrames, 0},
}

func quote(s string) string {
	data, _ := json.Marshal(s)
	return string(data)
}

func arguments(token string) string { return `{"token":` + quote(token) + `}` }

// chunks cuts s as a model's tokens would.
func chunks(s string) (quoted []string) {
	for runes := range slices.Chunk([]rune(s), 9) {
		quoted = append(quoted, quote(string(runes)))
	}
	return quoted
}

func (r reply) openAIFrames() (frames []frame) {
	add := func(delta, reason string) {
		frames = append(frames, event("", `{"model":"m","choices":[{"index":0,"delta":{`+delta+`},"finish_reason":`+reason+`}]}`))
	}
	add(`"role":"assistant"`, "null")
	for _, chunk := range chunks(r.text) {
		add(`"content":`+chunk, "null")
	}
	reason := `"stop"`
	for i, token := range r.tokens {
		reason = `"tool_calls"`
		add(fmt.Sprintf(`"tool_calls":[{"index":%d,"id":%q,"type":"function","function":{"name":"m__work","arguments":""}}]`, i, token), "null")
		for _, chunk := range chunks(arguments(token)) {
			add(fmt.Sprintf(`"tool_calls":[{"index":%d,"function":{"arguments":%s}}]`, i, chunk), "null")
		}
	}
	add("", reason)
	return append(frames, event("", "[DONE]"))
}

func (r reply) anthropicFrames() (frames []frame) {
	add := func(name, members string, args ...any) {
		frames = append(frames, event(name, `{"type":"`+name+`"`+fmt.Sprintf(members, args...)+"}"))
	}
	block := func(index int, start, delta, text string) {
		add("content_block_start", `,"index":%d,"content_block":{%s}`, index, start)
		for i, chunk := range chunks(text) {
			add("content_block_delta", `,"index":%d,"delta":{%s:%s}`, index, delta, chunk)
			if i%3 == 1 {
				add("ping", "")
			}
		}
		add("content_block_stop", `,"index":%d`, index)
	}
	add("message_start", `,"message":{"role":"assistant","model":"m","content":[]}`)
	add("ping", "")
	block(0, `"type":"text","text":""`, `"type":"text_delta","text"`, r.text)
	reason := "end_turn"
	for i, token := range r.tokens {
		reason = "tool_use"
		start := fmt.Sprintf(`"type":"tool_use","id":%q,"name":"m__work","input":{}`, token)
		block(i+1, start, `"type":"input_json_delta","partial_json"`, arguments(token))
	}
	add("message_delta", `,"delta":{"stop_reason":%q}`, reason)
	add("message_stop", "")
	return frames
}

func (r reply) responsesFrames() (frames []frame) {
	add := func(name, members string, args ...any) {
		name = "response." + name
		frames = append(frames, event(name, `{"type":"`+name+`",`+fmt.Sprintf(members, args...)+"}"))
	}
	var items []string
	item := func(start, whole, delta, text string) {
		add("output_item.added", `"output_index":%d,"item":{%s}`, len(items), start)
		for _, chunk := range chunks(text) {
			add(delta, `"output_index":%d,"delta":%s`, len(items), chunk)
		}
		add("output_item.done", `"output_index":%d,"item":{%s,"status":"completed",%s}`, len(items), start, whole)
		items = append(items, "{"+start+","+whole+"}")
	}
	add("created", `"response":{"model":"m","status":"in_progress","output":[]}`)
	item(`"type":"message","role":"assistant"`, `"content":[{"type":"output_text","text":`+quote(r.text)+`}]`, "output_text.delta", r.text)
	for _, token := range r.tokens {
		start := fmt.Sprintf(`"type":"function_call","call_id":%q,"name":"m__work"`, token)
		item(start, `"arguments":`+quote(arguments(token)), "function_call_arguments.delta", arguments(token))
	}
	add("completed", `"response":{"model":"m","status":"completed","incomplete_details":null,"output":[%s]}`, strings.Join(items, ","))
	return frames
}

func (r reply) ollamaFrames() (frames []frame) {
	add := func(message, ending string) {
		frames = append(frames, line(`{"model":"m","message":{"role":"assistant",`+message+`},`+ending+`}`))
	}
	for _, chunk := range chunks(r.text) {
		add(`"content":`+chunk, `"done":false`)
	}
	for _, token := range r.tokens {
		add(fmt.Sprintf(`"content":"","tool_calls":[{"id":%q,"function":{"name":"m__work","arguments":%s}}]`, token, arguments(token)), `"done":false`)
	}
	add(`"content":""`, `"done":true,"done_reason":"stop"`)
	return frames
}
