package main

import "fmt"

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

// grscMessages is grsc with Anthropic as its provider.
func grscMessages(t *track) entrant {
	e := grsc(t)
	e.label = "Messages"
	e.env = []string{"GRSC_PROVIDER=anthropic", "ANTHROPIC_BASE_URL=" + t.mock.URL, "ANTHROPIC_API_KEY=x", "ANTHROPIC_MODEL=instant"}
	return e
}

// grscOpenAI is grsc under the name that sets it apart from grscMessages.
func grscOpenAI(t *track) entrant {
	e := grsc(t)
	e.label = "OpenAI"
	return e
}
