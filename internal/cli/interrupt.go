package cli

import (
	"context"
	"time"
)

// interruptible waits for f or for ctx to end. It is for work that may block
// on a stream, which no context can interrupt.
func interruptible[T any](ctx context.Context, f func() (T, error)) (T, error) {
	var (
		value, zero T
		done        = make(chan error, 1)
	)
	go func() {
		var err error
		value, err = f()
		done <- err
	}()
	select {
	case err := <-done:
		if err == nil || ctx.Err() == nil {
			return value, err
		}
	case <-ctx.Done():
	}
	return zero, context.Cause(ctx)
}

// atMost waits for f, but no longer than limit.
func atMost(limit time.Duration, f func()) {
	ctx, cancel := context.WithTimeout(context.Background(), limit)
	defer cancel()
	interruptible(ctx, func() (struct{}, error) { f(); return struct{}{}, nil })
}
