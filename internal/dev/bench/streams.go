package main

// This file writes an answer as a stream in each wire format but OpenRouter's.

import (
	"fmt"
	"strings"
)

// messagesEvents returns chunks as a stream of Anthropic's Messages API.
func messagesEvents(chunks []string) []byte {
	var stream []byte
	event := func(kind, fields string) {
		stream = fmt.Appendf(stream, "event: %s\ndata: {\"type\":%[1]q%s}\n\n", kind, fields)
	}
	const usage = `"usage":{"input_tokens":12,"cache_creation_input_tokens":0,"cache_read_input_tokens":0,"output_tokens":%d}`
	event("message_start", `,"message":{"id":"msg_01Zk3vQ8mTn2LxW7bRc5Ya9d","type":"message","role":"assistant","model":"instant",`+
		`"content":[],"stop_reason":null,"stop_sequence":null,`+fmt.Sprintf(usage, 1)+"}")
	event("content_block_start", `,"index":0,"content_block":{"type":"text","text":""}`)
	for i, chunk := range chunks {
		if i%1000 == 0 {
			event("ping", "")
		}
		event("content_block_delta", fmt.Sprintf(`,"index":0,"delta":{"type":"text_delta","text":%s}`, quote(chunk)))
	}
	event("content_block_stop", `,"index":0`)
	event("message_delta", `,"delta":{"stop_reason":"end_turn","stop_sequence":null},`+fmt.Sprintf(usage, len(chunks)))
	event("message_stop", "")
	return stream
}

// responsesEvents returns chunks as a stream of OpenAI's Responses API. The four
// events that end it each repeat the whole text.
func responsesEvents(chunks []string) []byte {
	const (
		id       = `"msg_68af4a2c9d0c8195b3f1e07a6c52d4e80b7719c3aa51f2d6"`
		place    = `"item_id":` + id + `,"output_index":0,"content_index":0`
		part     = `{"type":"output_text","annotations":[],"logprobs":[],"text":%s}`
		item     = `{"id":` + id + `,"type":"message","status":%q,"content":[%s],"phase":"final_answer","role":"assistant"}`
		response = `"response":{"id":"resp_68af4a2b51e48195a0c7d3f9b2e6814d0b7719c3aa51f2d6","object":"response","created_at":1767225600,` +
			`"status":%q,"error":null,"incomplete_details":null,"model":"instant","output":[%s],"store":false,"usage":%s}`
		usage = `{"input_tokens":12,"input_tokens_details":{"cached_tokens":0},"output_tokens":%d,` +
			`"output_tokens_details":{"reasoning_tokens":0},"total_tokens":%d}`
	)
	var stream []byte
	serial := 0
	event := func(kind, format string, args ...any) {
		fields := fmt.Sprintf(format, args...)
		stream = fmt.Appendf(stream, "event: response.%s\ndata: {\"type\":\"response.%[1]s\",\"sequence_number\":%d,%s}\n\n", kind, serial, fields)
		serial++
	}
	event("created", response, "in_progress", "", "null")
	event("in_progress", response, "in_progress", "", "null")
	event("output_item.added", `"output_index":0,"item":`+item, "in_progress", "")
	event("content_part.added", place+`,"part":`+part, `""`)
	for _, chunk := range chunks {
		// OpenAI pads each delta, to hide its length.
		event("output_text.delta", place+`,"delta":%s,"logprobs":[],"obfuscation":"Zk3vQ8mTn2L"`, quote(chunk))
	}
	text := quote(strings.Join(chunks, ""))
	wholePart := fmt.Sprintf(part, text)
	wholeItem := fmt.Sprintf(item, "completed", wholePart)
	event("output_text.done", place+`,"text":%s,"logprobs":[]`, text)
	event("content_part.done", place+`,"part":%s`, wholePart)
	event("output_item.done", `"output_index":0,"item":%s`, wholeItem)
	event("completed", response, "completed", wholeItem, fmt.Sprintf(usage, len(chunks), len(chunks)+12))
	return stream
}

// ollamaLines returns chunks as a stream of Ollama's /api/chat.
func ollamaLines(chunks []string) (stream []byte) {
	const line = `{"model":"instant","created_at":"2026-01-01T00:00:00.123456789Z","message":{"role":"assistant","content":%s},%s}` + "\n"
	for _, chunk := range chunks {
		stream = fmt.Appendf(stream, line, quote(chunk), `"done":false`)
	}
	ending := fmt.Sprintf(`"done":true,"done_reason":"stop","total_duration":4883583458,"load_duration":1334875,`+
		`"prompt_eval_count":12,"prompt_eval_duration":342546000,"eval_count":%d,"eval_duration":4535599000`, len(chunks))
	return fmt.Appendf(stream, line, `""`, ending)
}
