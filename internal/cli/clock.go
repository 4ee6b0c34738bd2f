package cli

import (
	"context"
	"time"

	"github.com/aldrinleal/garrascript/internal/status"
)

// A clock counts down a run's time limit.
type clock struct {
	timer    *time.Timer // nil if there is no limit
	deadline time.Time
	cancel   context.CancelCauseFunc
}

// startClock returns a context that ends after limit, unless that is 0.
// The caller must stop the clock.
func startClock(ctx context.Context, limit time.Duration) (context.Context, *clock) {
	ctx, cancel := context.WithCancelCause(ctx)
	c := &clock{deadline: time.Now().Add(limit), cancel: cancel}
	if limit > 0 {
		c.timer = time.AfterFunc(limit, func() {
			cancel(status.TimedOut.Errorf("the time limit of %v has passed", limit).WithHint("--timeout changes it"))
		})
	}
	return ctx, c
}

// pause holds the clock until resume is called.
func (c *clock) pause() (resume func()) {
	if c.timer == nil || !c.timer.Stop() {
		return func() {}
	}
	left := time.Until(c.deadline)
	return func() {
		c.deadline = time.Now().Add(left)
		c.timer.Reset(left)
	}
}

func (c *clock) stop() {
	c.pause()
	c.cancel(nil)
}
