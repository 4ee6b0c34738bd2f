package run

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync"

	"github.com/aldrinleal/garrascript/openrouter/chat"
)

// maxParallel bounds the calls of one turn that run at the same time.
const maxParallel = 32

// resolve runs a turn's calls and adds their results to the conversation.
func (r *run) resolve(ctx context.Context, turn chat.Message) error {
	var mistake error
	if slices.ContainsFunc(turn.Calls, func(c chat.Call) bool { return c.Name == exitName }) {
		mistake = r.acceptWithExit(turn.Text.String())
	}
	r.add(turn)

	var images []chat.Attachment
	failed := false
	for calls := turn.Calls; len(calls) > 0; {
		group := calls[:r.together(calls)]
		calls = calls[len(group):]
		results, err := r.callAll(ctx, group)
		var end *exit
		switch {
		case errors.As(err, &end) && end.code == 0 && failed:
			results = []Result{Failf("not run: a call before it failed, so look at that before you report success")}
		case end != nil && end.code == 0 && mistake != nil:
			advice, err := r.repair(mistake)
			if err != nil {
				return err
			}
			results = []Result{Failf("not run, as status 0 needs a value. %s", advice)}
		case end != nil:
			return r.finish(end)
		case err != nil:
			return err
		}
		for i, result := range results {
			if r.Redact != nil {
				result.Text = r.Redact(result.Text)
			}
			message := result.message(group[i].ID)
			r.add(message)
			images = append(images, result.Images...)
			if result.Failed {
				failed = true
				r.Log.Detail(group[i].Name + ": " + message.Text.String())
			}
		}
	}
	// Not every provider takes an image in a tool's result.
	if images != nil {
		r.add(chat.Message{Role: chat.User, Text: chat.Text{"The images from those tool results:"}, Attachments: images})
	}
	return nil
}

// together returns how many of the leading calls run at the same time.
func (r *run) together(calls []chat.Call) int {
	n := 0
	for n < min(len(calls), maxParallel) && r.tool(calls[n].Name).ReadOnly {
		n++
	}
	return max(n, 1)
}

// callAll runs calls at the same time. The first error stops the others.
func (r *run) callAll(ctx context.Context, calls []chat.Call) ([]Result, error) {
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	for _, call := range calls {
		r.Account.noteCall(call)
		r.Log.Activity("tool " + call.Name)
		r.Log.Detail("arguments: " + call.Arguments)
	}
	r.Log.Wait("running " + calls[0].Name)

	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	results := make([]Result, len(calls))
	var running sync.WaitGroup
	for i, call := range calls {
		running.Go(func() {
			var err error
			if results[i], err = r.tool(call.Name).Call(ctx, call.Arguments); err != nil {
				cancel(err)
			}
		})
	}
	running.Wait()
	return results, context.Cause(ctx)
}

// tool returns the named tool, or else one that says that there is none.
func (r *run) tool(name string) Tool {
	if i := slices.IndexFunc(r.tools, func(t Tool) bool { return t.Name == name }); i >= 0 {
		return r.tools[i]
	}
	return Tool{Call: func(context.Context, string) (Result, error) {
		names := make([]string, len(r.tools))
		for i, tool := range r.tools {
			names[i] = tool.Name
		}
		return Failf("there is no tool %q; the tools are [%s]", name, strings.Join(names, ", ")), nil
	}}
}
