package main

import (
	"encoding/pem"
	"fmt"
	"net/http"
	"net/http/httptest"
	"runtime"
	"sync/atomic"
	"testing"
	"time"
)

func TestResultsComeWhileStdinIsOpen(t *testing.T) {
	t.Parallel()
	p := newEcho(t, admitAll).batch(0, 8)
	stdin, input := pipe(t)
	results, stdout := pipe(t)
	p.Stdin, p.Stdout = stdin, stdout
	p.start()
	stdout.Close()
	output := ""
	for n := 1; n <= 3; n++ {
		fmt.Fprintln(input, n)
		output += readUntil(t, results, "\n")
		wantAnswers(t, output, n)
	}
	input.Close()
	p.expect(0, "")
}

func TestStalledLineHoldsUpNoRequest(t *testing.T) {
	t.Parallel()
	const lines = 100
	admit, release := holding(1)
	e := newEcho(t, admit)
	p := e.batch(lines, 4)
	p.start()
	e.awaitRequests(lines)
	release()
	p.expect(0, "")
	wantAnswers(t, p.stdout.String(), lines)
	e.wantRequests(lines, 0)
}

func TestBatchSharesServers(t *testing.T) {
	t.Parallel()
	e := newEcho(t, admitAll)
	e.configure(fakeServer("echo"))
	e.finish(40, 8)
	if starts := e.logged("start"); len(starts) != 1 {
		t.Errorf("the server started %d times", len(starts))
	}
}

func TestBatchSharesConnections(t *testing.T) {
	t.Parallel()
	if runtime.GOOS != "linux" {
		t.Skip("SSL_CERT_FILE may not be read here")
	}
	const lines, jobs = 300, 8
	for _, version := range []int{1, 2} {
		t.Run(fmt.Sprint("HTTP", version), func(t *testing.T) {
			e := startEcho(t, func(_ http.ResponseWriter, r *http.Request, _ int) bool {
				if r.ProtoMajor != version {
					t.Errorf("a request came by %s", r.Proto)
				}
				return true
			}, func(s *httptest.Server) {
				s.EnableHTTP2 = version == 2
				s.StartTLS()
			})
			e.write("roots.pem", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: e.provider.Certificate().Raw})))
			e.setenv("SSL_CERT_FILE", "roots.pem")
			e.finish(lines, jobs)
			if n := e.connections.Load(); n > jobs {
				t.Errorf("%d jobs opened %d connections", jobs, n)
			}
		})
	}
}

func tooMany(w http.ResponseWriter, retryAfter string) {
	if retryAfter != "" {
		w.Header().Set("Retry-After", retryAfter)
	}
	http.Error(w, `{"error":{"code":429,"message":"Slow down"}}`, http.StatusTooManyRequests)
}

// A rateLimit refuses the requests beyond a number at once, up to a line.
type rateLimit struct {
	atOnce     int64
	lastLine   int
	retryAfter string

	inFlight, refused atomic.Int64
	doubled           atomic.Bool // twice atOnce were in flight, with no limit
}

func (l *rateLimit) admit(w http.ResponseWriter, _ *http.Request, line int) bool {
	n := l.inFlight.Add(1)
	if line <= l.lastLine && n > l.atOnce {
		l.inFlight.Add(-1)
		l.refused.Add(1)
		tooMany(w, l.retryAfter)
		return false
	}
	defer l.inFlight.Add(-1)
	if n >= 2*l.atOnce {
		l.doubled.Store(true)
	}
	// Requests overlap only if they take a while.
	switch {
	case line <= l.lastLine:
		time.Sleep(10 * time.Millisecond)
	case !l.doubled.Load():
		time.Sleep(40 * time.Millisecond)
	}
	return true
}

func TestBatchKeepsToARateLimit(t *testing.T) {
	t.Parallel()
	const lines = 2000
	for _, retryAfter := range []string{"", "1"} {
		t.Run("Retry-After="+retryAfter, func(t *testing.T) {
			t.Parallel()
			limit := &rateLimit{atOnce: 20, lastLine: lines, retryAfter: retryAfter}
			newEcho(t, limit.admit).finish(lines, 64)
			if n := limit.refused.Load(); n == 0 || n > lines/4 {
				t.Errorf("%d requests were refused; want a few", n)
			}
		})
	}
}

func TestBatchRecoversFromARateLimit(t *testing.T) {
	t.Parallel()
	limit := &rateLimit{atOnce: 8, lastLine: 100}
	newEcho(t, limit.admit).finish(1500, 32)
	if limit.refused.Load() == 0 || !limit.doubled.Load() {
		t.Errorf("after %d refusals the batch did not speed up again", limit.refused.Load())
	}
}

func TestEndlessRateLimitFailsTheLines(t *testing.T) {
	t.Parallel()
	const lines = 4
	p := newEcho(t, func(w http.ResponseWriter, _ *http.Request, _ int) bool {
		tooMany(w, "")
		return false
	}).batch(lines, lines)
	p.start()
	p.expect(69, "Slow down")
	for _, r := range parseResults(t, p.stdout.String(), lines) {
		if r.Status != 69 || r.Error == "" {
			t.Errorf("got %+v, want a failure", r)
		}
	}
}

func TestWaitingForARateLimitIsNotTimed(t *testing.T) {
	t.Parallel()
	var refused atomic.Bool
	p := newEcho(t, func(w http.ResponseWriter, _ *http.Request, line int) bool {
		if line == 2 && !refused.Swap(true) {
			tooMany(w, "3")
			return false
		}
		return true
	}).batch(3, 1, "--timeout=2")
	p.start()
	p.expect(0, "")
	wantAnswers(t, p.stdout.String(), 3)
}
