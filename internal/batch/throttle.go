package batch

import (
	"context"
	"sync"
	"time"

	"github.com/aldrinleal/garrascript/openrouter/chat"
)

// A Throttle lets the rows of a batch share a provider's rate limit, which is
// not known in advance. Each model has a [limiter] of its own.
type Throttle struct {
	ceiling int

	mu       sync.Mutex // guards every limiter and requester too
	limiters map[string]*limiter
}

// NewThrottle returns a throttle that starts at ceiling requests at once, and
// never allows more.
func NewThrottle(ceiling int) *Throttle {
	return &Throttle{ceiling: ceiling, limiters: make(map[string]*limiter)}
}

// A requester is a row as the throttle sees it. It travels in the row's context.
type requester struct {
	// failedBefore reports whether an earlier run failed on the row. Such rows
	// must not stop the batch, or every resume would stop at the same place.
	failedBefore func() bool
	// stepAside lets another row have this one's job until comeBack is called.
	stepAside func() (comeBack func())

	hasReply bool                // some request has succeeded
	troubles map[string]*trouble // by model, since its last success there
}

type requesterKey struct{}

// Admit waits until a request to model may be sent. Its results are those of
// [chat.Listener.Admit]. The context must come from a call of [Config.Run].
func (t *Throttle) Admit(ctx context.Context, model string) (done func(chat.Attempt) bool, err error) {
	row := ctx.Value(requesterKey{}).(*requester)
	t.mu.Lock()
	l := t.limiters[model]
	if l == nil {
		l = newLimiter(model, t.ceiling)
		t.limiters[model] = l
	}
	past, hasReply := row.troubleWith(model), row.hasReply
	if past.verdict != nil {
		delete(row.troubles, model)
	}
	t.mu.Unlock()

	if past.verdict != nil {
		return nil, past.verdict
	}
	if wait := time.Until(past.notBefore); wait > 0 {
		// A row with a reply keeps its job, so that a kill loses no more than Jobs.
		if err := row.waitAlone(ctx, wait, !hasReply); err != nil {
			return nil, err
		}
	}
	sent, err := t.queue(ctx, l, past)
	if err != nil {
		return nil, err
	}
	return func(a chat.Attempt) bool {
		t.mu.Lock()
		defer t.mu.Unlock()
		return l.done(row, sent, a)
	}, nil
}

// queue waits for the request's turn, and then until the limiter has room.
func (t *Throttle) queue(ctx context.Context, l *limiter, past trouble) (ticket, error) {
	select {
	case l.next <- struct{}{}:
		defer func() { <-l.next }()
	case <-ctx.Done():
		return ticket{}, context.Cause(ctx)
	}
	for {
		t.mu.Lock()
		sent, pause, err := l.admit(past)
		t.mu.Unlock()
		if sent != (ticket{}) || err != nil {
			return sent, err
		}
		var resumed <-chan time.Time
		if pause > 0 {
			resumed = time.After(pause)
		}
		select {
		case <-resumed:
		case <-l.wake:
		case <-ctx.Done():
			return ticket{}, context.Cause(ctx)
		}
	}
}

func (r *requester) troubleWith(model string) trouble {
	if past := r.troubles[model]; past != nil {
		return *past
	}
	return trouble{}
}

// noteTrouble returns the row's trouble with a model, to be added to.
func (r *requester) noteTrouble(model string) *trouble {
	if r.troubles == nil {
		r.troubles = make(map[string]*trouble)
	}
	if r.troubles[model] == nil {
		r.troubles[model] = new(trouble)
	}
	return r.troubles[model]
}

func (r *requester) waitAlone(ctx context.Context, wait time.Duration, givesUpJob bool) error {
	if givesUpJob {
		comeBack := r.stepAside()
		defer comeBack()
	}
	select {
	case <-time.After(wait):
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}
