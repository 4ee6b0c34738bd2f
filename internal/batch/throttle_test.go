package batch

import (
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/aldrinleal/garrascript/openrouter/chat"
)

// drive sends requests that take a second each, from 64 workers, to a provider
// that accept describes. It returns the simulated time that they took.
func drive(t *testing.T, requests int64, retryAfter time.Duration, accept func(inFlight int64) bool) time.Duration {
	throttle, start := NewThrottle(64), time.Now()
	var started, inFlight atomic.Int64
	var workers sync.WaitGroup
	for range 64 {
		workers.Go(func() {
			for started.Add(1) <= requests {
				for tries := 1; ; tries++ {
					done, _ := throttle.Admit(t.Context(), "m")
					if accept(inFlight.Add(1)) {
						time.Sleep(time.Second)
						inFlight.Add(-1)
						done(chat.Attempt{Succeeded: true})
						break
					}
					inFlight.Add(-1)
					time.Sleep(10 * time.Millisecond)
					if !done(chat.Attempt{RateLimited: true, RetryAfter: retryAfter}) || tries > 16 {
						t.Errorf("a request is given up after %d tries", tries)
						return
					}
				}
			}
		})
	}
	workers.Wait()
	return time.Since(start)
}

func TestLimitOnRequestsAtOnce(t *testing.T) {
	for _, retryAfter := range []time.Duration{0, 2 * time.Second} {
		synctest.Test(t, func(t *testing.T) {
			if took := drive(t, 2000, retryAfter, func(n int64) bool { return n <= 20 }); took > 150*time.Second {
				t.Errorf("with Retry-After %v it takes %v, where 100s is ideal", retryAfter, took)
			}
		})
	}
}

func TestLimitPerMinute(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var mu sync.Mutex
		used := make(map[int]int)
		took := drive(t, 3000, 0, func(int64) bool {
			mu.Lock()
			defer mu.Unlock()
			used[time.Now().Minute()]++
			return used[time.Now().Minute()] <= 300
		})
		if took > 11*time.Minute {
			t.Errorf("it takes %v, where ten minutes allow it", took)
		}
	})
}

func TestSpeedsUpAgain(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		lifted := time.Now().Add(10 * time.Second)
		if took := drive(t, 6400, 0, func(n int64) bool { return n <= 2 || time.Now().After(lifted) }); took > 130*time.Second {
			t.Errorf("it takes %v, where 110s is ideal", took)
		}
	})
}
