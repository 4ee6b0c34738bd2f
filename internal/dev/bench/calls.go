package main

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/aldrinleal/garrascript/mcp"
)

const (
	callRuns   = 201
	serveToken = "a-token-for-the-benchmark-0123456789"

	calledScript = "\"\"\"\nAnswers a question.\n\nUsage: ask <question>\n\"\"\"\n---\nBe brief.\n---\n{{question}}\n"
	callerScript = "\"\"\"\nUsage: caller\n\"\"\"\nuse: [./ask.grsc]\n---\nAsk every question.\n"
)

// A caller has one process of grsc run ask.grsc for each of the mock's
// questions. It checks the answers, and returns the time of each call.
type caller func(context.Context, *callFixture) ([]time.Duration, error)

// A callFixture is a folder with the called and the calling script, and their provider.
type callFixture struct {
	*callMock
	grsc, dir string
	env       map[string]string
}

// overhead measures calls to a script, and then their requests without grsc.
func overhead(call caller) func(context.Context, *workspace) (results, error) {
	return func(ctx context.Context, ws *workspace) (results, error) {
		ctx, cancel := context.WithTimeout(ctx, runTimeout)
		defer cancel()
		dir, err := ws.folderWith(map[string]string{"ask.grsc": calledScript, "caller.grsc": callerScript})
		if err != nil {
			return nil, err
		}
		calls := cmp.Or(ws.runs, callRuns)
		f := &callFixture{callMock: startCallMock(calls), grsc: filepath.Join(ws.dir, "grsc"), dir: dir}
		defer f.Close()
		f.env = map[string]string{"OPENROUTER_BASE_URL": f.URL + "/v1", "OPENROUTER_API_KEY": "x", "HOME": dir, "GRSC_SERVE_TOKEN": serveToken}
		times, err := call(ctx, f)
		if err != nil {
			return nil, err
		}
		if err := f.batchMock.askedOnce(1, calls); err != nil {
			return nil, err
		}
		bare, err := f.replay(ctx)
		if err != nil {
			return nil, err
		}
		return results{{name: "grsc", time: median(times)}, {name: "bare", time: median(bare)}}, nil
	}
}

func median(times []time.Duration) time.Duration {
	return slices.Sorted(slices.Values(times))[len(times)/2]
}

// addsUnder is the target of a row that overhead measures.
func addsUnder(limit time.Duration) target {
	return target{fmt.Sprintf("under %v beyond the provider's round trip", limit), func(rs results) verdict {
		added := result{name: "added", time: rs[0].time - rs[1].time}
		return verdict{figures: results{rs[0], rs[1], added}.format(milliseconds), met: added.time < limit}
	}}
}

func (f *callFixture) command(ctx context.Context, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, f.grsc, args...)
	cmd.Dir = f.dir
	for name, value := range f.env {
		cmd.Env = append(cmd.Env, name+"="+value)
	}
	return cmd
}

func overStdio(ctx context.Context, f *callFixture) ([]time.Duration, error) {
	return f.callServer(ctx, mcp.ServerConfig{Transport: mcp.Stdio, Command: f.grsc, Args: []string{"serve", "ask.grsc"}, Env: f.env, Dir: f.dir})
}

func overHTTP(ctx context.Context, f *callFixture) ([]time.Duration, error) {
	cmd := f.command(ctx, "serve", "--http=127.0.0.1:0", "ask.grsc")
	stderr, err := cmd.StderrPipe()
	if err != nil {
		return nil, err
	}
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	defer cmd.Wait()
	defer cmd.Process.Kill()
	line, _ := bufio.NewReader(stderr).ReadString('\n') // without a line there is no URL
	_, rest, _ := strings.Cut(line, "http://")
	addr, _, ok := strings.Cut(rest, "/mcp")
	if !ok {
		return nil, fmt.Errorf("grsc serve printed no URL: %q", line)
	}
	return f.callServer(ctx, mcp.ServerConfig{
		Transport: mcp.HTTP, URL: "http://" + addr + "/mcp", Headers: map[string]string{"Authorization": "Bearer " + serveToken},
	})
}

// callServer times each call at the client.
func (f *callFixture) callServer(ctx context.Context, server mcp.ServerConfig) (times []time.Duration, err error) {
	client, err := mcp.Connect(ctx, server, mcp.Options{})
	if err != nil {
		return nil, err
	}
	defer client.Close()
	for n := 1; n <= f.calls; n++ {
		start := time.Now()
		got, err := client.Call(ctx, mcp.Tool{Name: "ask"}, callArguments(n))
		times = append(times, time.Since(start))
		if err != nil {
			return nil, err
		}
		if got.IsError || len(got.Content) != 1 || strings.TrimSpace(got.Content[0].Text) != lineAnswer(n) {
			return nil, fmt.Errorf("wrong result for call %d: %+v", n, got)
		}
	}
	return times, nil
}

// nested times each call at the provider, from one turn of the caller to the next.
func nested(ctx context.Context, f *callFixture) ([]time.Duration, error) {
	var stderr strings.Builder
	cmd := f.command(ctx, "--max-turns="+strconv.Itoa(2*f.calls+1), "caller.grsc")
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil || string(out) != lastWord+"\n" {
		return nil, errors.Join(err, fmt.Errorf("wrong output %.60q: %s", out, &stderr))
	}
	return f.turns()
}

const (
	nestedTool = "script__ask"
	lastWord   = "All asked."
)

// A callMock is the provider for the rows that time calls. It answers the called
// script as a batch is answered. To a calling script it gives one tool call a
// turn, each with the next question.
type callMock struct {
	*httptest.Server
	batchMock *batchMock
	calls     int

	mu       sync.Mutex
	arrivals []arrival
}

type arrival struct {
	at   time.Time
	body []byte
}

func startCallMock(calls int) *callMock {
	m := &callMock{batchMock: newBatchMock(job{lines: calls}), calls: calls}
	m.Server = httptest.NewServer(m)
	return m
}

func callArguments(n int) []byte { return fmt.Appendf(nil, `{"question":%s}`, quote(lineQuestion(n))) }

func (m *callMock) ServeHTTP(w http.ResponseWriter, req *http.Request) {
	at := time.Now()
	body, _ := io.ReadAll(req.Body) // askedOnce and turns report a request that was cut short
	m.mu.Lock()
	m.arrivals = append(m.arrivals, arrival{at, body})
	turn := len(m.arrivals)/2 + 1 // the two scripts alternate
	m.mu.Unlock()

	if !bytes.Contains(body, []byte(nestedTool)) {
		m.batchMock.answer(w, body, at)
		return
	}
	if turn > m.calls {
		sendAnswer(w, body, lastWord)
		return
	}
	w.Header().Set("Content-Type", "text/event-stream")
	w.Write(callEvents(turn, nestedTool, string(callArguments(turn))))
}

// turns returns the times between the calling script's requests, and checks
// that the last of them holds every answer in order.
func (m *callMock) turns() (times []time.Duration, err error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if got, want := len(m.arrivals), 2*m.calls+1; got != want {
		return nil, fmt.Errorf("the mock received %d requests, want %d", got, want)
	}
	var last struct{ Messages []message }
	if err := json.Unmarshal(m.arrivals[2*m.calls].body, &last); err != nil {
		return nil, err
	}
	answers := slices.DeleteFunc(last.Messages, func(m message) bool { return m.Role != "tool" })
	for i := range m.calls {
		if i >= len(answers) || !strings.Contains(answers[i].Content.text, lineAnswer(i+1)) {
			return nil, fmt.Errorf("the answer to call %d did not come back", i+1)
		}
		times = append(times, m.arrivals[2*i+2].at.Sub(m.arrivals[2*i].at))
	}
	return times, nil
}

// replay sends the requests so far again, on one connection, and returns the
// time that each call's requests took.
func (m *callMock) replay(ctx context.Context) ([]time.Duration, error) {
	m.mu.Lock()
	sent := m.arrivals
	m.arrivals = nil
	m.mu.Unlock()

	times, each := make([]time.Duration, m.calls), min(len(sent)/m.calls, 2) // a caller's last turn makes no call
	for i, a := range sent[:each*m.calls] {
		req, err := http.NewRequestWithContext(ctx, http.MethodPost, m.URL+"/v1/chat/completions", bytes.NewReader(a.body))
		if err != nil {
			return nil, err
		}
		start := time.Now()
		resp, err := m.Client().Do(req)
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
