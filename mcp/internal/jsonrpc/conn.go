package jsonrpc

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"strconv"
	"sync"
	"time"
)

const (
	methodCancelled = "notifications/cancelled"

	noticeTimeout = 10 * time.Second       // for a cancellation to be sent
	noticeGrace   = 250 * time.Millisecond // the same, once closing
)

// A Sender hands one message to the peer, and returns once ctx is done at the
// latest. It is called concurrently, and may call [Conn.Receive] itself.
type Sender func(ctx context.Context, m *Message) error

// A Conn is one end of a connection. It is safe for concurrent use.
type Conn struct {
	send   Sender
	handle Handler
	life   context.Context // its cause is why the connection ended
	end    context.CancelCauseFunc
	slots  chan struct{} // one for each request being served

	sends    sync.WaitGroup // everything that may call send, but notices
	notices  sync.WaitGroup
	mu       sync.Mutex
	closeErr error // once set, the groups above no longer grow
	lastID   int64
	calls    map[string]chan<- outcome
	serving  Pending
}

type outcome struct {
	result json.RawMessage
	err    error
}

// NewConn returns a connection that writes with send and answers the peer's
// requests with handle. Its transport passes all it reads to [Conn.Receive].
func NewConn(send Sender, handle Handler) *Conn {
	life, end := context.WithCancelCause(context.Background())
	return &Conn{
		send: send, handle: handle, life: life, end: end,
		slots: make(chan struct{}, maxServing),
		calls: map[string]chan<- outcome{},
	}
}

// Call sends req under a new id and returns the result. A refusal is an
// [*Error]. If ctx ends first, Call tells the peer and returns the cause.
func (c *Conn) Call(ctx context.Context, req Message) (json.RawMessage, error) {
	ctx, leave, err := c.enter(ctx, &c.sends)
	if err != nil {
		return nil, err
	}
	defer leave()

	reply := make(chan outcome, 1)
	c.mu.Lock()
	c.lastID++
	req.ID = strconv.AppendInt(nil, c.lastID, 10)
	c.calls[string(req.ID)] = reply
	c.mu.Unlock()

	if err = c.send(ctx, &req); err == nil {
		select {
		case o := <-reply:
			return o.result, o.err
		case <-ctx.Done():
		}
	}
	if ctx.Err() != nil {
		err = context.Cause(ctx)
	}
	// A reply that has come in meanwhile counts for more than the error.
	if c.settle(req.ID, outcome{err: err}) && ctx.Err() != nil {
		c.abandon(&req)
	}
	o := <-reply
	return o.result, o.err
}

// Notify sends a notification.
func (c *Conn) Notify(ctx context.Context, method string, params json.RawMessage) error {
	ctx, leave, err := c.enter(ctx, &c.sends)
	if err != nil {
		return err
	}
	defer leave()
	err = c.send(ctx, &Message{Method: method, Params: params})
	if err != nil && ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return err
}

// Awaits reports whether the request with this id is still unanswered.
func (c *Conn) Awaits(id json.RawMessage) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.calls[string(id)] != nil
}

// Drain waits until the peer's requests are answered. The transport must have
// stopped receiving.
func (c *Conn) Drain() { c.sends.Wait() }

// Fail ends the connection: calls, now and later, return err. Only the first
// reason counts.
func (c *Conn) Fail(err error) { c.end(err) }

// Close is like Fail, but first gives cancellations a moment to leave, and
// returns once the Sender and the Handler are no longer running.
func (c *Conn) Close(err error) {
	c.mu.Lock()
	c.closeErr = err
	c.mu.Unlock()
	grace := time.AfterFunc(noticeGrace, func() { c.end(err) })
	c.notices.Wait()
	grace.Stop()
	c.end(err)
	c.sends.Wait()
}

// enter adds a piece of work to group, until leave is called. The context
// that it returns also ends with the connection.
func (c *Conn) enter(ctx context.Context, group *sync.WaitGroup) (_ context.Context, leave func(), _ error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if err := cmp.Or(context.Cause(ctx), context.Cause(c.life), c.closeErr); err != nil {
		return nil, nil, err
	}
	group.Add(1)
	ctx, cancel := context.WithCancelCause(ctx)
	unlink := context.AfterFunc(c.life, func() { cancel(context.Cause(c.life)) })
	return ctx, func() { unlink(); cancel(nil); group.Done() }, nil
}

// settle ends the call with this id, and reports whether it was waiting.
func (c *Conn) settle(id []byte, o outcome) bool {
	key := string(bytes.Trim(id, `"`)) // some peers echo a number as a string
	c.mu.Lock()
	defer c.mu.Unlock()
	reply, waiting := c.calls[key]
	if waiting {
		delete(c.calls, key)
		reply <- o
	}
	return waiting
}

// abandon tells the peer, in the background, that nobody waits for req. The
// requests that open a session are exempt: nothing else may be sent so early.
func (c *Conn) abandon(req *Message) {
	if req.Method == "initialize" || req.Method == "server/discover" {
		return
	}
	ctx, leave, err := c.enter(context.Background(), &c.notices)
	if err != nil {
		return
	}
	notice := &Message{Method: methodCancelled, Params: Object{}.Raw("requestId", req.ID).JSON()}
	go func() {
		defer leave()
		ctx, cancel := context.WithTimeout(ctx, noticeTimeout)
		defer cancel()
		_ = c.send(ctx, notice) // the peer is free to ignore it anyway
	}()
}
