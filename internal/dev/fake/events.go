package fake

import (
	"cmp"
	"fmt"

	"github.com/aldrinleal/garrascript/internal/casefile"
)

// An eventStream writes a model's turn in the Messages format.
// Each step is a content block of its own.
type eventStream struct {
	*response
	started bool
	blocks  int
}

func (s *eventStream) step(step casefile.Step) {
	switch step.Kind {
	case casefile.Text:
		s.block(`{"type":"text","text":""}`, "text_delta", "text", step.Text)
	case casefile.Reasoning:
		s.block(`{"type":"thinking","thinking":"","signature":""}`, "thinking_delta", "thinking", step.Text)
		s.blockDelta("signature_delta", "signature", sign(step.Text))
	case casefile.ToolCall:
		head := fmt.Sprintf(`{"type":"tool_use","id":%q,"name":%s,"input":{}}`, s.callID(), marshal(step.Tool))
		s.block(head, "input_json_delta", "partial_json", step.Text)
		s.calls++
	}
	s.send("content_block_stop", `,"index":%d`, s.blocks)
	s.blocks++
}

func (s *eventStream) block(head, deltaType, field, text string) {
	s.start()
	s.send("content_block_start", `,"index":%d,"content_block":%s`, s.blocks, head)
	for _, piece := range pieces(text) {
		s.blockDelta(deltaType, field, piece)
	}
}

func (s *eventStream) blockDelta(deltaType, field, text string) {
	s.send("content_block_delta", `,"index":%d,"delta":{"type":%q,%q:%s}`, s.blocks, deltaType, field, marshal(text))
}

// start reports one output token, which the count at the end includes.
func (s *eventStream) start() {
	if s.started {
		return
	}
	s.started = true
	usage := ""
	if u := s.reply.Usage; u != nil {
		usage = fmt.Sprintf(`,"usage":{"input_tokens":%d,"output_tokens":1}`, u.PromptTokens)
	}
	s.send("message_start", `,"message":{"type":"message","role":"assistant","model":%s,"content":[]%s}`,
		marshal(cmp.Or(s.reply.Model, s.model)), usage)
	s.send("ping", "")
}

func (s *eventStream) end() {
	s.start()
	reason := s.reply.Finish
	switch reason {
	case "none":
		return
	case "length":
		reason = "max_tokens"
	case "content_filter":
		reason = "refusal"
	}
	if s.calls > 0 {
		reason = cmp.Or(reason, "tool_use")
	}
	usage := ""
	if u := s.reply.Usage; u != nil {
		usage = fmt.Sprintf(`,"usage":{"output_tokens":%d}`, u.CompletionTokens)
	}
	s.send("message_delta", `,"delta":{"stop_reason":%q}%s`, cmp.Or(reason, "end_turn"), usage)
	s.send("message_stop", "")
}

// send writes an event, whose members besides its type are given as a format.
func (s *eventStream) send(event, members string, args ...any) {
	s.write(fmt.Sprintf("event: %s\ndata: {\"type\":%[1]q%s}\n\n", event, fmt.Sprintf(members, args...)))
}
