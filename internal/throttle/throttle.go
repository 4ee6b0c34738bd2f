// Package throttle lets many runs share a provider's rate limit, which nobody
// knows in advance: it sends fewer requests at once after a refusal, and more
// again while they succeed.
package throttle

import (
	"context"
	"sync"
	"time"

	"github.com/aldrinleal/garrascript/openrouter/chat"
)

const (
	// patience is how long after the last success a refusal is still put down
	// to the throttle's own eagerness. It outlasts a limit that is per minute.
	patience = 2 * time.Minute

	firstPause, maxPause = 50 * time.Millisecond, 8 * time.Second
	minHold, maxHold     = 100 * time.Millisecond, 10 * time.Second
	growth               = 0.25 // of the limit, for each success
)

// A Throttle paces the requests to each model apart.
type Throttle struct {
	ceiling int
	gates   sync.Map // *gate by model
}

// New returns a throttle that starts at, and never exceeds, so many requests at once.
func New(ceiling int) *Throttle { return &Throttle{ceiling: ceiling} }

// Admit waits for the turn of a request to model. Its results are those of
// [chat.Listener.Admit].
func (t *Throttle) Admit(ctx context.Context, model string) (done func(chat.Attempt) bool, err error) {
	g, ok := t.gates.Load(model)
	if !ok {
		g, _ = t.gates.LoadOrStore(model, newGate(float64(t.ceiling)))
	}
	return g.(*gate).admit(ctx)
}

type gate struct {
	queue chan struct{} // held by the first in line; a channel keeps the order
	wake  chan struct{} // tells the first in line to look again

	mu             sync.Mutex
	ceiling, limit float64
	floor          float64 // of limit, in this round
	active         int
	round          int           // of refusals; requests that were sent together count as one
	pause          time.Duration // after the next round, if none succeeds before
	resume, regrow time.Time
	lastSuccess    time.Time
}

func newGate(ceiling float64) *gate {
	return &gate{queue: make(chan struct{}, 1), wake: make(chan struct{}, 1), ceiling: ceiling, limit: ceiling}
}

func (g *gate) admit(ctx context.Context) (func(chat.Attempt) bool, error) {
	select {
	case g.queue <- struct{}{}:
		defer func() { <-g.queue }()
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
	for {
		g.mu.Lock()
		round, paused := g.round, time.Until(g.resume)
		if paused <= 0 && g.active < int(g.limit) {
			g.active++
			g.mu.Unlock()
			return func(a chat.Attempt) bool { return g.done(round, a) }, nil
		}
		g.mu.Unlock()
		var resumed <-chan time.Time
		if paused > 0 {
			resumed = time.After(paused)
		}
		select {
		case <-resumed:
		case <-g.wake:
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		}
	}
}

func (g *gate) done(round int, a chat.Attempt) (excused bool) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.active--
	select {
	case g.wake <- struct{}{}:
	default:
	}
	now := time.Now()
	if a.Succeeded {
		g.lastSuccess, g.pause = now, 0
		if now.After(g.regrow) {
			g.limit = min(g.limit+growth, g.ceiling)
		}
	}
	if !a.RateLimited {
		return false
	}

	hasWorked := now.Sub(g.lastSuccess) < patience
	pause := a.RetryAfter
	if round == g.round {
		g.round++
		g.floor = max(g.limit/2, 1)
		if hasWorked {
			pause = max(pause, g.pause)
			g.pause = min(max(2*g.pause, firstPause), maxPause)
		}
	}
	// Those still in flight were accepted, so their number is a fair guess.
	g.limit = max(min(g.limit, float64(g.active)), g.floor)
	if resume := now.Add(pause); resume.After(g.resume) {
		// The dearer a refusal is, the later comes the next try for more.
		g.resume, g.regrow = resume, resume.Add(min(max(4*pause, minHold), maxHold))
	}
	return hasWorked || g.active > 0
}
