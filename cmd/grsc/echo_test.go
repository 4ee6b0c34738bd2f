package main

import (
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
)

const (
	echoFile = "echo.grsc"
	outFile  = "out.jsonl"
)

// An echo is a sandbox for batches. Its provider answers by content, so the
// order of requests does not matter: line n holds n, and gets "answer n".
type echo struct {
	*sandbox
	provider    *httptest.Server
	connections atomic.Int64

	mu    sync.Mutex
	asked map[int]int // how often, by line
}

// A gate sees the request for a line first, and reports whether to answer it.
type gate func(w http.ResponseWriter, r *http.Request, line int) bool

func admitAll(http.ResponseWriter, *http.Request, int) bool { return true }

func newEcho(t *testing.T, admit gate) *echo {
	return startEcho(t, admit, (*httptest.Server).Start)
}

func startEcho(t *testing.T, admit gate, start func(*httptest.Server)) *echo {
	e := &echo{sandbox: newSandbox(t), asked: make(map[int]int)}
	e.provider = httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if line, ok := e.note(r); ok && admit(w, r, line) {
			w.Header().Set("Content-Type", "text/event-stream")
			fmt.Fprintf(w, `data: {"choices":[{"delta":{"content":"answer %d"},"finish_reason":"stop"}]}`+"\n\ndata: [DONE]\n\n", line)
			http.NewResponseController(w).Flush() // as in a real stream, the body ends after [DONE]
		}
	}))
	e.provider.Config.ConnState = func(_ net.Conn, state http.ConnState) {
		if state == http.StateNew {
			e.connections.Add(1)
		}
	}
	start(e.provider)
	t.Cleanup(e.provider.Close)
	e.setenv("OPENROUTER_BASE_URL", e.provider.URL)
	e.write(echoFile, scriptHead+"{{stdin}}\n")
	return e
}

// note counts a request, unless its client died while sending it.
func (e *echo) note(r *http.Request) (line int, ok bool) {
	var body struct{ Messages []struct{ Content string } }
	if json.NewDecoder(r.Body).Decode(&body) != nil {
		return 0, false
	}
	line, err := strconv.Atoi(body.Messages[len(body.Messages)-1].Content)
	if err != nil {
		e.t.Errorf("the request is for no line: %v", err)
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	e.asked[line]++
	return line, true
}

// requests counts the lines that were asked for, and the requests beyond one a line.
func (e *echo) requests() (lines, repeats int) {
	e.mu.Lock()
	defer e.mu.Unlock()
	for _, n := range e.asked {
		repeats += n - 1
	}
	return len(e.asked), repeats
}

func (e *echo) wantRequests(lines, maxRepeats int) {
	e.t.Helper()
	if got, repeats := e.requests(); got != lines || repeats > maxRepeats {
		e.t.Errorf("%d lines were requested, with %d repeats; want %d, with at most %d", got, repeats, lines, maxRepeats)
	}
}

func (e *echo) awaitRequests(lines int) {
	e.t.Helper()
	e.await(fmt.Sprint("requests for ", lines, " lines"), func() bool {
		got, _ := e.requests()
		return got >= lines
	})
}

// batch returns a command whose input is the numbers from 1 to lines.
func (e *echo) batch(lines, jobs int, options ...string) *process {
	var input strings.Builder
	for n := range lines {
		fmt.Fprintln(&input, n+1)
	}
	args := append([]string{"--each", fmt.Sprint("--jobs=", jobs)}, options...)
	p := e.command("grsc", append(args, echoFile)...)
	p.Stdin = strings.NewReader(input.String())
	return p
}

// finish runs a batch, which must print every line's answer.
func (e *echo) finish(lines, jobs int) {
	e.t.Helper()
	p := e.batch(lines, jobs)
	p.start()
	p.expect(0, "")
	wantAnswers(e.t, p.stdout.String(), lines)
}

// finishFile runs a batch, which must leave every line's answer in outFile.
func (e *echo) finishFile(lines, jobs int) {
	e.t.Helper()
	p := e.batch(lines, jobs, "--out="+outFile)
	if status := p.run(); status != 0 || p.stdout.Len() > 0 || strings.Count(p.stderr.String(), "\n") != 1 {
		e.t.Fatalf("status %d, stdout %q, stderr %q", status, &p.stdout, &p.stderr)
	}
	wantAnswers(e.t, e.stored(), lines)
}

func (e *echo) stored() string {
	data, _ := os.ReadFile(filepath.Join(e.dir, outFile)) // absent until a batch starts
	return string(data)
}

func (e *echo) awaitStored(results int) {
	e.t.Helper()
	e.await(fmt.Sprint(results, " results"), func() bool { return strings.Count(e.stored(), "\n") >= results })
}

type lineResult struct {
	Line, Status          int
	Input, Content, Error string
}

func parseResults(t *testing.T, output string, lines int) []lineResult {
	t.Helper()
	var results []lineResult
	for text := range strings.Lines(output) {
		var r lineResult
		must(t, json.Unmarshal([]byte(text), &r))
		results = append(results, r)
	}
	if len(results) != lines {
		t.Fatalf("there are %d results, want %d", len(results), lines)
	}
	return results
}

// wantAnswers checks that output is the right result for each line, in order.
func wantAnswers(t *testing.T, output string, lines int) {
	t.Helper()
	for i, got := range parseResults(t, output, lines) {
		n := strconv.Itoa(i + 1)
		if want := (lineResult{Line: i + 1, Input: n, Content: "answer " + n}); got != want {
			t.Fatalf("got %+v, want %+v", got, want)
		}
	}
}

// holding returns a gate that keeps one line waiting until release is called.
func holding(held int) (admit gate, release func()) {
	released := make(chan struct{})
	return func(_ http.ResponseWriter, r *http.Request, line int) bool {
		return line != held || waitFor(r, released)
	}, func() { close(released) }
}

// waitFor reports whether event came before the client left.
func waitFor(r *http.Request, event <-chan struct{}) bool {
	select {
	case <-event:
		return true
	case <-r.Context().Done():
		return false
	}
}
