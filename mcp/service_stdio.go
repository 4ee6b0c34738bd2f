package mcp

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"

	"github.com/aldrinleal/garrascript/mcp/internal/jsonrpc"
)

// ServeStdio serves one client, with a message on each line. A line that is no
// message gets an error and ends nothing. While 1024 requests are unanswered,
// no more are read.
//
// At the end of in, it answers the calls under way and returns nil. If ctx
// ends or out fails, it cancels them and returns the cause, leaving behind any
// Read or Write that blocks. It returns only when every Call has.
func (s *Service) ServeStdio(ctx context.Context, in io.Reader, out io.Writer) error {
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	box := make(outbox)
	go box.deliver(out, ctx.Done(), stop)
	conn := jsonrpc.NewConn(box.send, func(ctx context.Context, m *jsonrpc.Message) (json.RawMessage, error) {
		return s.handle(ctx, newRequest(m, box.send))
	})

	receive := func(line []byte, whole bool) {
		if ctx.Err() != nil || whole && len(bytes.TrimSpace(line)) == 0 {
			return
		}
		// A failure to send has ended ctx.
		if !whole {
			_ = box.send(ctx, jsonrpc.Refuse(line, jsonrpc.CodeInvalidRequest, jsonrpc.ErrTooLarge))
		} else if m, refusal := jsonrpc.DecodeOne(line); refusal != nil {
			_ = box.send(ctx, refusal)
		} else {
			conn.Accept(ctx, m)
		}
	}
	drained := make(chan struct{})
	go func() {
		defer close(drained)
		if err := eachLine(in, jsonrpc.MaxSize, receive); err != io.EOF {
			stop(fmt.Errorf("cannot read requests: %w", err))
		}
		conn.Drain()
	}()
	select {
	case <-drained:
	case <-ctx.Done():
	}
	err := context.Cause(ctx)
	conn.Close(cmp.Or(err, errClosed))
	return err
}
