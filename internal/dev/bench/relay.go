package main

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"time"
)

const (
	nestedTool = "script__ask"
	lastWord   = "All asked."
)

// A relay is the provider of a called script, which its tally answers, and of
// a calling one, which it has ask one question a turn.
type relay struct {
	*httptest.Server
	tally *tally
	calls int

	mu       sync.Mutex
	arrivals []arrival
}

type arrival struct {
	at   time.Time
	body []byte
}

func startRelay(calls int) *relay {
	r := &relay{tally: newTally(job{lines: calls}), calls: calls}
	r.Server = httptest.NewServer(r)
	return r
}

func callArguments(n int) []byte { return fmt.Appendf(nil, `{"question":%s}`, quote(lineQuestion(n))) }

func (r *relay) ServeHTTP(w http.ResponseWriter, req *http.Request) {
	at := time.Now()
	body, _ := io.ReadAll(req.Body) // askedOnce and turns report a request that was cut short
	r.mu.Lock()
	r.arrivals = append(r.arrivals, arrival{at, body})
	turn := len(r.arrivals)/2 + 1 // the two scripts alternate
	r.mu.Unlock()

	if !bytes.Contains(body, []byte(nestedTool)) {
		r.tally.answer(w, body, at)
		return
	}
	if turn > r.calls {
		sendAnswer(w, body, lastWord)
		return
	}
	w.Header().Set("Content-Type", "text/event-stream")
	w.Write(callEvents(turn, nestedTool, string(callArguments(turn))))
}

// turns returns the times between the calling script's requests, and checks
// that the last of them holds every answer in order.
func (r *relay) turns() (times []time.Duration, err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if got, want := len(r.arrivals), 2*r.calls+1; got != want {
		return nil, fmt.Errorf("the mock received %d requests, want %d", got, want)
	}
	var last struct{ Messages []message }
	if err := json.Unmarshal(r.arrivals[2*r.calls].body, &last); err != nil {
		return nil, err
	}
	answers := slices.DeleteFunc(last.Messages, func(m message) bool { return m.Role != "tool" })
	for i := range r.calls {
		if i >= len(answers) || !strings.Contains(answers[i].Content.text, lineAnswer(i+1)) {
			return nil, fmt.Errorf("the answer to call %d did not come back", i+1)
		}
		times = append(times, r.arrivals[2*i+2].at.Sub(r.arrivals[2*i].at))
	}
	return times, nil
}

// replay sends the requests so far again, on one connection, and returns the
// time that each call's requests took.
func (r *relay) replay(ctx context.Context) ([]time.Duration, error) {
	r.mu.Lock()
	sent := r.arrivals
	r.arrivals = nil
	r.mu.Unlock()

	times, each := make([]time.Duration, r.calls), min(len(sent)/r.calls, 2) // a caller's last turn makes no call
	for i, a := range sent[:each*r.calls] {
		req, err := http.NewRequestWithContext(ctx, http.MethodPost, r.URL+"/v1/chat/completions", bytes.NewReader(a.body))
		if err != nil {
			return nil, err
		}
		start := time.Now()
		resp, err := r.Client().Do(req)
		if err != nil {
			return nil, err
		}
		_, err = io.Copy(io.Discard, resp.Body)
		resp.Body.Close()
		if err != nil {
			return nil, err
		}
		times[i/each] += time.Since(start)
	}
	return times, nil
}
