package mcp

import (
	"cmp"
	"context"
	"encoding/json"
	"strconv"

	"github.com/aldrinleal/garrascript/mcp/internal/jsonrpc"
)

const (
	defaultMaxCalls = 256
	maxBacklog      = 256     // progress messages of one call that wait to be sent
	maxProgress     = 4 << 10 // bytes of one of them
)

// call answers tools/call, after the last of its progress has been sent.
func (s *Service) call(ctx context.Context, r *request) (jsonrpc.Object, error) {
	name := memberText(r.Params, "name")
	tool := s.tool(name)
	if tool == nil {
		return jsonrpc.Object{}, refuse(jsonrpc.CodeInvalidParams, "unknown tool %.128q", name)
	}
	progress, flush := r.relayProgress(ctx)
	defer flush()
	return s.run(ctx, tool, jsonrpc.Member(r.Params, "arguments"), progress).encode(r.modern), nil
}

// run calls tool when its turn comes.
func (s *Service) run(ctx context.Context, tool *ServedTool, arguments json.RawMessage, progress func(string)) (result *Result) {
	if arguments == nil {
		arguments = json.RawMessage("{}")
	}
	if !isObject(arguments) {
		return failedResult("arguments are not a JSON object")
	}
	s.once.Do(func() { s.slots = make(chan struct{}, cmp.Or(max(s.MaxCalls, 0), defaultMaxCalls)) })
	select {
	case s.slots <- struct{}{}:
		defer func() { <-s.slots }()
	case <-ctx.Done():
	}
	if ctx.Err() != nil {
		return failedResult("call was cancelled before it started")
	}
	defer func() {
		if p := recover(); p != nil {
			result = failedResult("internal error in tool %s: %v", tool.Name, p)
		}
	}()
	return cmp.Or(tool.Call(ctx, arguments, progress), new(Result))
}

// relayProgress sends what progress is given from a goroutine of its own, so
// that no tool waits for a client. Once flush returns, nothing more is sent.
func (r *request) relayProgress(ctx context.Context) (progress func(string), flush func()) {
	token := jsonrpc.Member(r.meta, "progressToken")
	if r.notify == nil || !jsonrpc.IsID(token) {
		return func(string) {}, func() {}
	}
	backlog, done := make(chan *string, maxBacklog), make(chan struct{})
	go func() {
		defer close(done)
		for n := 1; ; n++ {
			message := <-backlog
			if message == nil {
				return
			}
			if ctx.Err() == nil {
				params := jsonrpc.Object{}.Raw("progressToken", token).Raw("progress", []byte(strconv.Itoa(n))).Text("message", *message)
				// A broken transport reports itself.
				_ = r.notify(ctx, &jsonrpc.Message{Method: "notifications/progress", Params: params.JSON()})
			}
		}
	}()
	progress = func(message string) {
		short := cut([]byte(message), maxProgress)
		select {
		case backlog <- &short:
		default:
		}
	}
	// Closing the backlog instead would make a late call to progress panic.
	return progress, func() { backlog <- nil; <-done }
}
