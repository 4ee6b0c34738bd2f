package run

import (
	"encoding/json"
	"fmt"
	"math"

	"github.com/aldrinleal/garrascript/internal/jsonscan"
	"github.com/aldrinleal/garrascript/internal/status"
	"github.com/aldrinleal/garrascript/openrouter/chat"
)

// A Report is the outcome of a run, as --json prints it.
type Report struct {
	Content   string          `json:"content"`
	Model     *string         `json:"model"`
	Usage     *Usage          `json:"usage"`
	ToolCalls []ToolCall      `json:"tool_calls"`
	Status    int             `json:"status"`
	Data      json.RawMessage `json:"data,omitempty"`
	Error     string          `json:"error,omitempty"`
}

// A ToolCall is a call that was made. Arguments that are not JSON become a string.
type ToolCall struct {
	ID        string          `json:"id"`
	Name      string          `json:"name"`
	Arguments json.RawMessage `json:"arguments"`
}

// Usage is the sum of what turns consumed.
type Usage struct {
	PromptTokens     int      `json:"prompt_tokens"`
	CompletionTokens int      `json:"completion_tokens"`
	TotalTokens      int      `json:"total_tokens"`
	Cost             *float64 `json:"cost"`
}

// plus returns a new sum. Either side may be nil.
func (u *Usage) plus(turn *chat.Usage) *Usage {
	if turn == nil {
		return u
	}
	var sum Usage
	if u != nil {
		sum = *u
	}
	sum.PromptTokens += turn.PromptTokens
	sum.CompletionTokens += turn.CompletionTokens
	sum.TotalTokens = sum.PromptTokens + sum.CompletionTokens
	if turn.Cost != nil {
		cost := *turn.Cost
		if sum.Cost != nil {
			cost = math.Round((cost+*sum.Cost)*1e12) / 1e12
		}
		sum.Cost = &cost
	}
	return &sum
}

func (u *Usage) String() string {
	text := fmt.Sprintf("%d tokens in, %d out", u.PromptTokens, u.CompletionTokens)
	if u.Cost != nil {
		text += ", " + dollars(*u.Cost)
	}
	return text
}

// Report returns the outcome of the account's run, which ended with code or
// err. It has content if the job had no Stdout.
func (a *Account) Report(code int, err error) Report {
	a.mu.Lock()
	defer a.mu.Unlock()
	r := a.report
	r.Content, r.ToolCalls, r.Status = a.content.String(), append([]ToolCall{}, r.ToolCalls...), code
	if err != nil {
		r.Status, r.Error = int(status.Of(err).Code), err.Error()
	}
	return r
}

func (a *Account) noteCall(call chat.Call) {
	arguments := json.RawMessage(call.Arguments)
	if !jsonscan.Valid(arguments) {
		arguments = jsonscan.AppendString(nil, call.Arguments)
	}
	a.note(func(r *Report) { r.ToolCalls = append(r.ToolCalls, ToolCall{call.ID, call.Name, arguments}) })
}

// A capture is the stdout of a job that has none.
type capture struct{ *Account }

func (c capture) Write(p []byte) (int, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.content.Write(p)
}
