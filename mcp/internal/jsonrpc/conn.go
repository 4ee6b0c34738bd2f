package jsonrpc

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"sync"
	"time"
)

const (
	methodCancelled = "notifications/cancelled"

	cancelTimeout = 10 * time.Second       // for a cancellation to be sent
	cancelGrace   = 250 * time.Millisecond // for cancellations to be sent once Close is called
)

// A Sender hands one message to the peer, and returns once ctx is done at the
// latest. It is called concurrently, and may call [Conn.Receive] itself.
type Sender func(ctx context.Context, m *Message) error

// A Conn is one end of a connection. It is safe for concurrent use.
type Conn struct {
	// Notified, if set before the first Receive, is told the method of each of
	// the peer's notifications. It must not block.
	Notified func(method string)

	send   Sender
	handle Handler
	life   context.Context // its cause is why the connection ended
	end    context.CancelCauseFunc
	slots  chan struct{} // one for each request being served

	sends         sync.WaitGroup // calls, notifications and handlers under way
	cancellations sync.WaitGroup // cancellations being sent
	mu            sync.Mutex
	closeErr      error // once set, the groups above no longer grow
	lastID        int64
	calls         map[string]chan<- outcome
	serving       Pending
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

	err = c.send(ctx, &req)
	if err == nil {
		select {
		case o := <-reply:
			return o.result, o.err
		case <-ctx.Done():
		}
	}
	if ctx.Err() != nil {
		err = context.Cause(ctx)
	}
	// If a reply has come in meanwhile, it is returned instead of the error.
	unanswered := c.settle(req.ID, outcome{err: err})
	if unanswered && ctx.Err() != nil {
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

// Err returns why the connection has ended, or nil if it has not.
func (c *Conn) Err() error { return context.Cause(c.life) }

// Close is like Fail, but first gives cancellations a moment to be sent, and
// returns once the Sender and the Handler are no longer running.
func (c *Conn) Close(err error) {
	c.mu.Lock()
	c.closeErr = err
	c.mu.Unlock()
	grace := time.AfterFunc(cancelGrace, func() { c.end(err) })
	c.cancellations.Wait()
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
	detach := context.AfterFunc(c.life, func() { cancel(context.Cause(c.life)) })
	leave = func() {
		detach()
		cancel(nil)
		group.Done()
	}
	return ctx, leave, nil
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

// abandon sends the peer a cancellation of req, in the background. Requests that
// open a connection are not cancelled, because nothing else may be sent so early.
func (c *Conn) abandon(req *Message) {
	if req.Method == "initialize" || req.Method == "server/discover" {
		return
	}
	ctx, leave, err := c.enter(context.Background(), &c.cancellations)
	if err != nil {
		return
	}
	notice := &Message{Method: methodCancelled, Params: Object{}.Raw("requestId", req.ID).JSON()}
	go func() {
		defer leave()
		ctx, cancel := context.WithTimeout(ctx, cancelTimeout)
		defer cancel()
		_ = c.send(ctx, notice) // the peer is free to ignore it anyway
	}()
}

// maxServing is how many of the peer's requests are served at once. Beyond
// it, Receive waits.
const maxServing = 1024

// A Handler returns the result of a request from the peer, or an error,
// which is an [*Error] to choose the code. Handlers run concurrently. The
// context ends if the peer cancels the request or the connection ends.
type Handler func(ctx context.Context, req *Message) (json.RawMessage, error)

// Receive takes over a message or a batch that the transport has read. It
// drops late replies.
//
// No error ends the connection. An [*Error] is an error reply that has no id,
// and any other error means that data is not a message.
func (c *Conn) Receive(ctx context.Context, data []byte) error {
	batch, err := Decode(data)
	if err != nil {
		return c.receiveBroken(data, err)
	}
	for _, m := range batch {
		if refusal := c.Accept(ctx, &m); refusal != nil {
			err = refusal
		}
	}
	return err
}

// receiveBroken fails the call that data answers, so that it does not wait in
// vain. If there is no such call, it returns why data could not be decoded.
func (c *Conn) receiveBroken(data []byte, why error) error {
	id, hasMethod := outline(data)
	if hasMethod || !bytes.Contains(data, []byte(`"jsonrpc"`)) {
		return why
	}
	wasWaiting := c.settle(id, outcome{err: fmt.Errorf("reply is %w", why)})
	if wasWaiting {
		return nil
	}
	return why
}

// Accept is Receive for a message that is already decoded.
func (c *Conn) Accept(ctx context.Context, m *Message) *Error {
	switch {
	case m.IsRequest():
		c.serve(ctx, m)
	case m.Method != "":
		c.serving.HandleCancellation("", m)
		if c.Notified != nil {
			c.Notified(m.Method)
		}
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
	id, hasMethod := outline(start[:min(len(start), 1<<10)])
	if hasMethod {
		return
	}
	if id != nil {
		c.settle(id, outcome{err: ErrTooLarge})
		return
	}
	c.FailWaiting(ErrTooLarge)
}

// FailWaiting ends the calls that are unanswered, when a reply to one of them is
// lost and nothing tells which. The connection goes on.
func (c *Conn) FailWaiting(err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, reply := range c.calls {
		reply <- outcome{err: err}
	}
	clear(c.calls)
}

// serve handles req in a goroutine. It first waits for a free slot, and drops
// req if wait ends meanwhile.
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
		defer leave()
		defer func() { <-c.slots }()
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

// Pending holds the requests being served, so that the peer that sent one can
// cancel it. The zero value is empty. It is safe for concurrent use.
type Pending struct {
	mu      sync.Mutex
	cancels map[pendingKey]*context.CancelFunc
}

type pendingKey struct{ peer, id string }

// Add holds req until done is called. The context ends if peer cancels it.
func (p *Pending) Add(ctx context.Context, peer string, req *Message) (_ context.Context, done func()) {
	ctx, cancel := context.WithCancel(ctx)
	key := pendingKey{peer, string(req.ID)}
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.cancels == nil {
		p.cancels = map[pendingKey]*context.CancelFunc{}
	}
	p.cancels[key] = &cancel
	return ctx, func() {
		cancel()
		p.mu.Lock()
		defer p.mu.Unlock()
		if p.cancels[key] == &cancel { // the peer may have used the id again
			delete(p.cancels, key)
		}
	}
}

// HandleCancellation acts on m if it cancels one of peer's requests.
func (p *Pending) HandleCancellation(peer string, m *Message) {
	if m.Method != methodCancelled {
		return
	}
	key := pendingKey{peer, string(Member(m.Params, "requestId"))}
	p.mu.Lock()
	defer p.mu.Unlock()
	if cancel := p.cancels[key]; cancel != nil {
		(*cancel)()
	}
}
