//go:build soak && linux

package soak

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
)

// A reply is the provider's answer to one attempt at a turn. Its words are
// unique, so the output shows which attempt grsc used.
type reply struct {
	text     string
	tokens   []string // an argument for each call
	finished bool     // all was sent, up to the reason for stopping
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

// openAIFrames returns the reply as a stream in OpenAI's format. As in
// anthropicFrames, the finish reason is in the last frame but one.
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
		for _, chunk := range chunks(text) {
			add("content_block_delta", `,"index":%d,"delta":{%s:%s}`, index, delta, chunk)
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

// A message decodes a request's message in either wire format, or one of its content blocks.
type message struct {
	Role      string
	Text      string
	CallID    string `json:"tool_call_id"`
	ToolUseID string `json:"tool_use_id"`
	Content   content
}

// Content is a string or an array of blocks.
type content []message

func (c *content) UnmarshalJSON(data []byte) error {
	if data[0] == '[' {
		return json.Unmarshal(data, (*[]message)(c))
	}
	*c = content{{}}
	return json.Unmarshal(data, &(*c)[0].Text)
}

type toolResult struct{ id, text string }

func (c content) results() (all []toolResult) {
	for _, m := range c {
		if id := m.CallID + m.ToolUseID; id != "" && len(m.Content) > 0 {
			all = append(all, toolResult{id, m.Content[0].Text})
		}
		all = append(all, m.Content.results()...)
	}
	return all
}

// chat handles a request to the provider.
func (t *trial) chat(w http.ResponseWriter, r *http.Request) {
	body, err := io.ReadAll(r.Body)
	if err != nil {
		return // grsc has gone
	}
	t.nextReply(body).respond(w, r, "text/event-stream")
}

func (t *trial) nextReply(body []byte) delivery {
	t.mu.Lock()
	defer t.mu.Unlock()
	var request struct{ Messages content }
	err := json.Unmarshal(body, &request)
	turn := 0
	for _, m := range request.Messages {
		if m.Role == "assistant" {
			turn++
		}
	}
	if err != nil || turn >= len(t.calls) || turn < len(t.replies)-1 || turn > len(t.replies) {
		t.blame("a request is malformed or out of turn: %s", body)
		return delivery{fault: refuse}
	}
	if turn == len(t.replies) {
		t.replies = append(t.replies, nil)
	}
	t.checkResults(turn, request.Messages.results())

	attempt := len(t.replies[turn])
	name := fmt.Sprintf("turn%d-try%d", turn, attempt)
	rng := t.random(name)
	r := reply{text: name + strings.Repeat(" \"é€😀\"\n", rng.IntN(6)) + " end of " + name}
	if t.schema && t.calls[turn] == 0 {
		r.text = `{"answer":` + quote(r.text) + `}`
	}
	for i := range t.calls[turn] {
		r.tokens = append(r.tokens, fmt.Sprintf("turn%d-call%d_try%d", turn, i, attempt))
	}
	frames := r.openAIFrames()
	if t.provider == "anthropic" {
		frames = r.anthropicFrames()
	}
	d := damage(rng, t.draw(rng, t.provider, t.providerFaults), frames)
	r.finished = d.intact >= len(frames)-1
	t.replies[turn] = append(t.replies[turn], r)
	return d
}
