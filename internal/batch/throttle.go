package batch

import (
	"context"
	"sync"
	"time"

	"github.com/aldrinleal/garrascript/openrouter/chat"
)

const (
	// patience is how long after the last success a refusal still means that
	// requests go too fast, and not that the provider refuses them all. It is
	// longer than a limit that is counted by the minute.
	patience = 2 * time.Minute

	// Refusals with no success between them pause all requests for a time that
	// doubles from firstPause to maxPause.
	firstPause, maxPause = 50 * time.Millisecond, 8 * time.Second

	// After a pause, the limit does not grow for between minHold and maxHold.
	minHold, maxHold = 100 * time.Millisecond, 10 * time.Second

	// growth is what each success adds to the limit.
	growth = 0.25
)

// A Throttle lets many runs share a provider's rate limit, which is not known
// in advance. It allows fewer requests at once after a refusal, and more again
// while they succeed. Each model has a limit of its own.
type Throttle struct {
	ceiling  int
	limiters sync.Map // *limiter by model
}

// NewThrottle returns a throttle that starts at ceiling requests at once, and
// never allows more.
func NewThrottle(ceiling int) *Throttle { return &Throttle{ceiling: ceiling} }

// Admit waits until a request to model may be sent. Its results are those of
// [chat.Listener.Admit].
func (t *Throttle) Admit(ctx context.Context, model string) (done func(chat.Attempt) bool, err error) {
	l, ok := t.limiters.Load(model)
	if !ok {
		l, _ = t.limiters.LoadOrStore(model, newLimiter(float64(t.ceiling)))
	}
	return l.(*limiter).admit(ctx)
}

// A limiter paces the requests to one model.
type limiter struct {
	ceiling float64
	queue   chan struct{} // held by the request that goes next; a channel keeps the order
	wake    chan struct{} // tells that request that another has finished

	mu     sync.Mutex
	active int     // requests in flight
	limit  float64 // on active

	// A round ends with the first refusal of a request that was sent in it.
	// The other refusals of that round have the same cause, so they neither
	// lengthen the pause nor take the limit below floor.
	round int
	floor float64

	nextPause   time.Duration // for the next round, unless a request succeeds first
	resumeAt    time.Time     // no request is sent before this
	growAt      time.Time     // the limit does not grow before this
	lastSuccess time.Time
}

func newLimiter(ceiling float64) *limiter {
	return &limiter{ceiling: ceiling, limit: ceiling, queue: make(chan struct{}, 1), wake: make(chan struct{}, 1)}
}

func (l *limiter) admit(ctx context.Context) (func(chat.Attempt) bool, error) {
	select {
	case l.queue <- struct{}{}:
		defer func() { <-l.queue }()
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
	for {
		l.mu.Lock()
		round, pause := l.round, time.Until(l.resumeAt)
		if pause <= 0 && l.active < int(l.limit) {
			l.active++
			l.mu.Unlock()
			return func(a chat.Attempt) bool { return l.done(round, a) }, nil
		}
		l.mu.Unlock()

		var resumed <-chan time.Time
		if pause > 0 {
			resumed = time.After(pause)
		}
		select {
		case <-resumed:
		case <-l.wake:
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		}
	}
}

// done takes the outcome of a request that was sent in round. It reports
// whether the request was refused only for going too fast, so that it can be
// sent again without using up one of its tries.
func (l *limiter) done(round int, a chat.Attempt) (tooFast bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.active--
	select {
	case l.wake <- struct{}{}:
	default:
	}
	now := time.Now()
	if a.Succeeded {
		l.lastSuccess, l.nextPause = now, 0
		if now.After(l.growAt) {
			l.limit = min(l.limit+growth, l.ceiling)
		}
	}
	if !a.RateLimited {
		return false
	}

	workedLately := now.Sub(l.lastSuccess) < patience
	pause := a.RetryAfter
	if round == l.round {
		l.round++
		l.floor = max(l.limit/2, 1)
		if workedLately {
			pause = max(pause, l.nextPause)
			l.nextPause = min(max(2*l.nextPause, firstPause), maxPause)
		}
	}
	// The requests still in flight were accepted, so their number is a fair
	// estimate of the provider's limit.
	l.limit = max(min(l.limit, float64(l.active)), l.floor)
	if resumeAt := now.Add(pause); resumeAt.After(l.resumeAt) {
		// The longer a refusal pauses the batch, the later it risks another.
		hold := min(max(4*pause, minHold), maxHold)
		l.resumeAt, l.growAt = resumeAt, resumeAt.Add(hold)
	}
	return workedLately || l.active > 0
}
