//go:build soak && linux

package soak

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"
)

// A reply is the provider's answer to one attempt at a turn. Its words are
// unique, so the output shows which attempt grsc used.
type reply struct {
	text     string
	tokens   []string // an argument for each call
	finished bool     // all was sent, up to the reason for stopping
}

// A message decodes a request's message in any wire format, or one of its content blocks.
type message struct {
	Role      string
	Text      string
	CallID    string `json:"tool_call_id"`
	ToolUseID string `json:"tool_use_id"`
	Content   content
	ItemID    string `json:"call_id"`
	Output    content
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
		id, parts := m.CallID+m.ToolUseID+m.ItemID, append(m.Content, m.Output...)
		if id != "" && len(parts) > 0 {
			all = append(all, toolResult{id, parts[0].Text})
		}
		all = append(all, m.Content.results()...)
	}
	return all
}

func messagesOf(body []byte) (content, error) {
	var request struct{ Messages, Input content }
	err := json.Unmarshal(body, &request)
	return append(request.Messages, request.Input...), err
}

// chat handles a request to the provider.
func (t *trial) chat(w http.ResponseWriter, r *http.Request) {
	body, err := io.ReadAll(r.Body)
	if err != nil {
		return // grsc has gone
	}
	t.nextReply(body).respond(w, r, t.format.contentType)
}

func (t *trial) nextReply(body []byte) delivery {
	t.mu.Lock()
	defer t.mu.Unlock()
	messages, err := messagesOf(body)
	turn := 0
	for _, m := range messages {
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
	t.checkResults(turn, messages.results())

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
	frames := t.format.frames(r)
	d := damage(rng, t.draw(rng, t.format.name, t.providerFaults), frames)
	r.finished = d.intact >= len(frames)-t.format.trailing
	t.replies[turn] = append(t.replies[turn], r)
	return d
}
