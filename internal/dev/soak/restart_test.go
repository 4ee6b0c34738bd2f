//go:build soak && linux

package soak

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"testing"
)

const (
	batchRows    = 50
	runsPerBatch = 32 // TestRestarts makes one batch for so many of -runs
	maxRestarts  = 3  // of one server
	maxFailures  = 20 // of rows in a row, before a batch stops
)

// A fate is what becomes of a batch's MCP server.
type fate string

const (
	recovers  fate = "recovers"   // it dies once or twice
	relapses  fate = "relapses"   // from some call on, every call kills it
	staysDead fate = "stays dead" // it dies once, and then as soon as it starts
)

// A mortalBatch is a batch whose provider is healthy, and whose MCP server dies.
// The model calls the tool once for a row, and its answer is what it was told.
type mortalBatch struct {
	format    format
	transport string
	modern    bool
	jobs      int
	fate      fate

	mu       sync.Mutex
	rng      *rand.Rand
	fatal    map[int]bool // the calls that kill the server, counted from 1
	healed   bool         // it dies no more
	calls    int
	deaths   int
	ran      map[string]int // how often the server got each call, by its token
	asked    map[string]int // how many requests the provider got, by the same token
	mistakes []error
}

func newMortalBatch(seed uint64) *mortalBatch {
	rng := rand.New(rand.NewPCG(seed, 0))
	b := &mortalBatch{
		format:    pick(rng, formats...),
		transport: pick(rng, "stdio", "stdio", "http-json", "http-events", "sse"),
		jobs:      pick(rng, 1, 2, 4),
		fate:      pick(rng, recovers, recovers, relapses, staysDead),
		fatal:     map[int]bool{1 + rng.IntN(5): true},
		rng:       rng, ran: map[string]int{}, asked: map[string]int{},
	}
	b.modern = b.transport != "sse" && rng.IntN(2) == 0
	if b.fate == recovers {
		b.fatal[1+rng.IntN(batchRows/2)] = true
	}
	return b
}

func (b *mortalBatch) blame(format string, args ...any) {
	b.mistakes = append(b.mistakes, fmt.Errorf(format, args...))
}

func tokenOf(row int) string { return fmt.Sprint("row", row) }

func (b *mortalBatch) chat(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	messages, err := messagesOf(body)
	if err != nil {
		return // grsc has gone
	}
	token := messages[0].Content[0].Text
	next := reply{text: "Working.", tokens: []string{token}}
	if results := messages.results(); results != nil {
		next = reply{text: results[0].text}
	}
	b.mu.Lock()
	b.asked[token]++
	b.mu.Unlock()
	damage(nil, none, b.format.frames(next)).respond(w, r, b.format.contentType)
}

// answer returns what the server sends for m. If the fault ends it, the server has died.
func (b *mortalBatch) answer(m rpc) delivery {
	b.mu.Lock()
	defer b.mu.Unlock()
	frames := framesOf(b.transport, m.answer(b.modern, false))
	isCall := m.Method == "tools/call"
	if isCall {
		b.calls++
		b.ran[m.Params.Arguments.Token]++
	}
	switch {
	case b.healed:
	case b.deaths > 0 && b.fate == staysDead:
		return delivery{fault: drop}
	case b.deaths > 0 && b.fate == relapses && isCall:
		b.deaths++
		return delivery{fault: drop}
	case isCall && b.fatal[b.calls]:
		b.deaths++
		return damage(b.rng, drop, frames)
	}
	return damage(nil, none, frames)
}

// A rowResult is a line of the batch's results.
type rowResult struct {
	Line, Status   int
	Content, Error string
}

// run runs the batch, or resumes it, and returns the stored results by row.
func (b *mortalBatch) run(s *sandbox) (outcome, map[int]rowResult, error) {
	var input strings.Builder
	for row := 1; row <= batchRows; row++ {
		fmt.Fprintln(&input, tokenOf(row))
	}
	got, err := s.run(strings.NewReader(input.String()), grsc, "--provider="+b.format.provider, "--each", "--jobs="+strconv.Itoa(b.jobs), "--out=out.jsonl", "s.grsc")
	stored, readErr := os.ReadFile(filepath.Join(s.dir, "out.jsonl"))
	results := make(map[int]rowResult)
	for text := range strings.Lines(string(stored)) {
		var r rowResult
		err = errors.Join(err, json.Unmarshal([]byte(text), &r))
		results[r.Line] = r
	}
	return got, results, errors.Join(err, readErr)
}

// judge checks the batch in which the server died, and returns how many rows it answered.
func (b *mortalBatch) judge(got outcome, results map[int]rowResult) (answered int) {
	for row, r := range results {
		switch {
		case r.Status == 0 && r.Content == resultOf(tokenOf(row)):
			answered++
		case r.Status != 69 || r.Error == "":
			b.blame("row %d is %+v", row, r)
		}
	}
	for token, n := range b.ran {
		if n > 1 {
			b.blame("call %s is repeated", token)
		}
	}
	wantStatus := 69
	if answered == batchRows {
		wantStatus = 0
	}
	if got.status != wantStatus {
		b.blame("%d rows are answered", answered)
	}
	// A death costs at most the rows that are under way, and one more of each job
	// that starts before grsc has seen it.
	lostToADeath := 2 * b.jobs
	paidInVain, mostInVain := len(b.asked)-answered, (1+maxRestarts)*lostToADeath
	if strings.HasPrefix(b.transport, "http") { // there is nothing to start again
		mostInVain = maxFailures + lostToADeath
	}
	switch {
	case b.fate == recovers && batchRows-answered > b.deaths*lostToADeath:
		b.blame("%d deaths left only %d rows answered", b.deaths, answered)
	case b.fate != recovers && paidInVain > mostInVain:
		b.blame("%d rows were paid for in vain", paidInVain)
	}
	return answered
}

// judgeResumed checks that the batch is now whole, and paid for no answer twice.
func (b *mortalBatch) judgeResumed(got outcome, before, after map[int]rowResult) {
	if got.status != 0 {
		b.blame("resuming gave status %d:\n%s", got.status, got.stderr)
	}
	for row := 1; row <= batchRows; row++ {
		if r := after[row]; r.Status != 0 || r.Content != resultOf(tokenOf(row)) {
			b.blame("once resumed, row %d is %+v", row, r)
		}
		if r, ran := before[row]; ran && r.Status == 0 && b.asked[tokenOf(row)] > 0 {
			b.blame("row %d is paid for again", row)
		}
	}
}

// tryBatch runs the batch of one seed, and then resumes it with a healthy server.
func tryBatch(seed uint64) (seen map[string]int, err error) {
	b := newMortalBatch(seed)
	s, err := newSandbox(func(conn net.Conn) { serveStdio(conn, b.answer) })
	if err != nil {
		return nil, err
	}
	defer s.close()
	s.handle(b.chat, b.transport, b.answer)
	if err := errors.Join(s.addServer(b.transport), s.write("s.grsc", classic("", "", "{{stdin}}"))); err != nil {
		return nil, err
	}

	got, before, err := b.run(s)
	b.mu.Lock()
	answered := b.judge(got, before)
	b.healed = true
	clear(b.asked)
	b.mu.Unlock()

	resumed, after, resumeErr := b.run(s)
	b.mu.Lock()
	defer b.mu.Unlock()
	b.judgeResumed(resumed, before, after)
	seen = map[string]int{
		b.transport + ": " + string(b.fate): 1,
		fmt.Sprint("status ", got.status):   1,
		"deaths":                            b.deaths,
		"rows answered":                     answered,
		"rows failed":                       len(before) - answered,
		"rows not started":                  batchRows - len(before),
	}
	if err = errors.Join(append(b.mistakes, err, resumeErr)...); err != nil {
		err = fmt.Errorf("%w\n%s, modern %t, %d jobs, %v\nstatus %d, stderr:\n%s", err, b.format.name, b.modern, b.jobs, seen, got.status, got.stderr)
	}
	return seen, err
}

func TestRestarts(t *testing.T) {
	total := soak(t, max(*runs/runsPerBatch, 1), tryBatch)
	want := []string{"status 69", "rows answered", "rows failed", "rows not started"}
	for _, transport := range []string{"stdio", "http-json", "http-events", "sse"} {
		for _, f := range []fate{recovers, relapses, staysDead} {
			want = append(want, transport+": "+string(f))
		}
	}
	checkCoverage(t, total, want)
}
