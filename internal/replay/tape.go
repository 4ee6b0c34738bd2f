// Package replay records a run as a case, and answers a run from one. It stands
// in for models and outside tools, so the loop, its output and its status are
// always the real ones.
package replay

import (
	"context"
	"maps"
	"slices"
	"strconv"

	"github.com/aldrinleal/garrascript/internal/casefile"
	"github.com/aldrinleal/garrascript/internal/jsonscan"
	"github.com/aldrinleal/garrascript/internal/run"
	"github.com/aldrinleal/garrascript/openrouter/chat"
)

// A Tape is a [Recorder] or a [Player].
type Tape interface {
	// Model returns what a run asks in the place of live.
	Model(live chat.Model, opening Opening) chat.Model
	// Tool is like Model, for a tool that reaches outside grsc.
	Tool(live run.Tool) run.Tool
	// Masks returns what keeps the run's values out of the case.
	Masks() *Masks
}

// An Opening is how a run's first messages stand in a case: with {{env.X}}
// left as it is written.
type Opening struct {
	Messages []chat.Message
	Replaces int // so many of a request's messages
}

// modelFunc makes a function a [chat.Model].
type modelFunc func(context.Context, *chat.Request, chat.Listener) (*chat.Turn, error)

func (f modelFunc) Complete(ctx context.Context, req *chat.Request, on chat.Listener) (*chat.Turn, error) {
	return f(ctx, req, on)
}

// spell returns req as a request section holds it. The settings have the names
// that they have for a plain OpenAI-compatible endpoint, whoever is asked.
func (m *Masks) spell(req *chat.Request, opening Opening) string {
	out := casefile.Request{Model: req.Model, Settings: settingsOf(req)}
	for _, tool := range req.Tools {
		out.Tools = append(out.Tools, tool.Name)
	}
	for _, message := range slices.Concat(opening.Messages, req.Messages[opening.Replaces:]) {
		message.Text = chat.Text{m.Hide(message.Text.String())}
		message.Calls = slices.Clone(message.Calls)
		for i, call := range message.Calls {
			message.Calls[i].Arguments = m.Hide(call.Arguments)
		}
		out.Messages = append(out.Messages, message)
	}
	return out.String()
}

func settingsOf(req *chat.Request) []casefile.Field {
	values := make(map[string]string)
	if f := req.Format; f != nil {
		values["response_format"] = `{"type":"json_schema","json_schema":{"name":"answer","strict":` + strconv.FormatBool(f.Strict) + `,"schema":` + string(f.Schema) + "}}"
	}
	if len(req.Extra) > 0 {
		s := jsonscan.New(req.Extra)
		for key := range s.Object() {
			values[string(key)] = string(s.Raw())
		}
	}
	if req.Temperature != nil {
		values["temperature"] = strconv.FormatFloat(*req.Temperature, 'g', -1, 64)
	}
	if req.MaxTokens != 0 {
		values["max_tokens"] = strconv.Itoa(req.MaxTokens)
	}
	if effort := req.Reasoning.Effort; effort != "" {
		values["reasoning_effort"] = strconv.Quote(effort)
	}
	if budget := req.Reasoning.MaxTokens; budget != 0 {
		values["reasoning"] = `{"max_tokens":` + strconv.Itoa(budget) + "}"
	}
	var fields []casefile.Field
	for _, name := range slices.Sorted(maps.Keys(values)) {
		fields = append(fields, casefile.Field{Name: name, Value: values[name]})
	}
	return fields
}
