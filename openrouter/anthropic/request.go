package anthropic

import (
	"strconv"
	"strings"

	"github.com/aldrinleal/garrascript/openrouter/chat"
)

const (
	answerTokens  = 32000 // beyond any budget for thinking; within every current model's ceiling
	minBudget     = 1024
	maxAmendments = 4 // the temperature, the format, and the limit twice
)

// A request is a copy of the caller's, to be amended as a model demands.
// Only a refusal tells what a model takes: its name does not.
type request struct {
	chat.Request
	limit int // sent unless the caller sets one
}

func newRequest(req *chat.Request) *request {
	return &request{Request: *req, limit: answerTokens + req.Reasoning.MaxTokens}
}

// amend changes what a refusal objects to and says how, or returns "".
func (r *request) amend(refusal string) string {
	switch room := roomIn(refusal, r.limit); {
	case r.Temperature != nil && says(refusal, "temperature") && says(refusal, "deprecated", "not permitted", "not supported", "thinking"):
		r.Temperature = nil
		return "going on without the temperature"
	case r.Format != nil && says(refusal, "output_config.format", "output format", "structured output", "grammar", "too complex"):
		r.Format = nil
		return "going on without the format"
	case r.MaxTokens == 0 && 0 < room && room < r.limit:
		r.limit = room
		return "going on with a limit of " + strconv.Itoa(room) + " tokens"
	}
	return ""
}

// roomIn returns the tokens that a refusal of limit leaves room for, or 0. It
// reads "LIMIT > CEILING" and "PROMPT + LIMIT > WINDOW".
func roomIn(refusal string, limit int) int {
	before, after, _ := strings.Cut(refusal, " "+strconv.Itoa(limit)+" > ")
	room, _ := strconv.Atoi(after[:len(after)-len(strings.TrimLeft(after, "0123456789"))])
	if before, ok := strings.CutSuffix(before, " +"); ok {
		prompt, _ := strconv.Atoi(before[strings.LastIndexByte(before, ' ')+1:])
		room -= prompt
	}
	return room
}

// hint returns the way out of a refusal of r's reasoning, or "".
func (r *request) hint(refusal string) string {
	switch {
	case r.Reasoning == chat.Reasoning{}, says(refusal, "messages."), !says(refusal, "thinking", "effort"):
		return ""
	case says(refusal, "max_tokens"):
		return "set `max_tokens` above the tokens of `reasoning`, which are at least 1024"
	case r.Reasoning.Effort == "none", r.Reasoning.MaxTokens != 0:
		return "set `reasoning` to an effort such as low, or leave it out"
	}
	return "set `reasoning` to another effort or to a number of tokens, or leave it out"
}

func says(text string, phrases ...string) bool {
	for _, p := range phrases {
		if strings.Contains(text, p) {
			return true
		}
	}
	return false
}
