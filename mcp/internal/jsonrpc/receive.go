package jsonrpc

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
)

// maxServing is how many of the peer's requests are served at once. Beyond
// it, Receive waits.
const maxServing = 1024

// A Handler returns the result of a request from the peer, or an error,
// which is an [*Error] to choose the code. Handlers run concurrently. The
// context ends if the peer cancels the request or the connection ends.
type Handler func(ctx context.Context, req *Message) (json.RawMessage, error)

// Receive takes over a message or a batch that the transport has read. It
// drops late replies, and notifications other than cancellations.
//
// The connection outlasts any error, which says that data is no message or,
// as an [*Error], that the peer has refused something without saying what.
func (c *Conn) Receive(ctx context.Context, data []byte) error {
	batch, err := Decode(data)
	if err != nil {
		id, hasMethod := outline(data)
		if !hasMethod && bytes.Contains(data, []byte(`"jsonrpc"`)) && c.settle(id, outcome{err: fmt.Errorf("reply is %w", err)}) {
			return nil
		}
		return err
	}
	for _, m := range batch {
		if refusal := c.Accept(ctx, &m); refusal != nil {
			err = refusal
		}
	}
	return err
}

// Accept is Receive for a message that is already decoded.
func (c *Conn) Accept(ctx context.Context, m *Message) *Error {
	switch {
	case m.IsRequest():
		c.serve(ctx, m)
	case m.Method != "":
		c.serving.Notice("", m)
	case m.ID == nil:
		return m.Error
	case m.Error != nil:
		c.settle(m.ID, outcome{err: m.Error})
	default:
		c.settle(m.ID, outcome{result: m.Result})
	}
	return nil
}

// ReceiveTooLarge takes what the transport has kept of the start of a message
// beyond [MaxSize]. The call that it answers fails with [ErrTooLarge]; if the
// start does not tell which, all that are waiting do.
func (c *Conn) ReceiveTooLarge(start []byte) {
	refusal := outcome{err: ErrTooLarge}
	id, hasMethod := outline(start[:min(len(start), 1<<10)])
	if hasMethod {
		return
	}
	if id != nil {
		c.settle(id, refusal)
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, reply := range c.calls {
		reply <- refusal
	}
	clear(c.calls)
}

// serve starts on req, unless wait ends before there is room for it.
func (c *Conn) serve(wait context.Context, req *Message) {
	select {
	case c.slots <- struct{}{}:
	case <-wait.Done():
		return
	}
	ctx, leave, err := c.enter(context.Background(), &c.sends)
	if err != nil {
		<-c.slots
		return
	}
	work, done := c.serving.Add(ctx, "", req)
	go func() {
		defer func() { <-c.slots; leave() }()
		result, err := c.handle(work, req)
		wanted := work.Err() == nil
		done()
		if wanted {
			_ = c.send(ctx, Reply(req, result, err)) // a broken transport reports itself
		}
	}()
}

// Reply returns the answer to req, given what a [Handler] has returned.
func Reply(req *Message, result json.RawMessage, err error) *Message {
	reply := &Message{ID: req.ID, Result: result}
	if err != nil && !errors.As(err, &reply.Error) {
		reply.Error = &Error{Code: CodeInternal, Message: err.Error()}
	}
	return reply
}
