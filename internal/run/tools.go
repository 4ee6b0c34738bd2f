package run

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/aldrinleal/garrascript/openrouter/chat"
)

// A Tool is something that the model may call.
type Tool struct {
	chat.Tool
	// Call gets the arguments as the model wrote them. A failure that the
	// model should hear of is a Result; an error ends the run.
	Call func(ctx context.Context, arguments string) (Result, error)
}

// A Result is what a tool tells the model.
type Result struct {
	Text   string
	Failed bool
}

// Failf returns the result of a call that failed.
func Failf(format string, args ...any) Result {
	return Result{Text: fmt.Sprintf(format, args...), Failed: true}
}

// resolve runs a turn's calls in order and adds their results to the conversation.
func (r *run) resolve(ctx context.Context, turn chat.Message) error {
	r.request.Messages = append(r.request.Messages, turn)
	failed := false
	for _, call := range turn.Calls {
		// Text that comes with exit is the answer, even if the call needs a second try.
		if call.Name == exitName && (r.answer == "" || !r.reminded) && !isBlank(turn.Text.String()) {
			r.answer = turn.Text.String()
		}
		result, err := r.call(ctx, call)
		var end *exit
		switch {
		case errors.As(err, &end) && end.code == 0 && failed:
			result = Failf("not run: a call before it failed, so look at that before you report success")
		case end != nil:
			return r.finish(r.answer, end)
		case err != nil:
			return err
		}
		if result.Failed {
			failed = true
			result.Text = "error: " + result.Text
			r.Log.Detail(call.Name + ": " + result.Text)
		}
		r.request.Messages = append(r.request.Messages, chat.Message{Role: chat.ToolResult, CallID: call.ID, Text: chat.Text{result.Text}})
	}
	return nil
}

func (r *run) call(ctx context.Context, call chat.Call) (Result, error) {
	if ctx.Err() != nil {
		return Result{}, context.Cause(ctx)
	}
	r.Log.Activity("tool " + call.Name)
	r.Log.Detail("arguments: " + call.Arguments)
	i := slices.IndexFunc(r.tools, func(t Tool) bool { return t.Name == call.Name })
	if i < 0 {
		names := make([]string, len(r.tools))
		for i, tool := range r.tools {
			names[i] = tool.Name
		}
		return Failf("there is no tool %q; the tools are [%s]", call.Name, strings.Join(names, ", ")), nil
	}
	return r.tools[i].Call(ctx, call.Arguments)
}
