//go:build soak && linux

package soak

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
)

func (t *trial) blame(format string, args ...any) {
	t.mistakes = append(t.mistakes, fmt.Errorf(format, args...))
}

// latest returns the one attempt at a turn that grsc may have used.
func (t *trial) latest(turn int) reply { return t.replies[turn][len(t.replies[turn])-1] }

// answered reports whether the provider has sent a whole final answer.
func (t *trial) answered() bool {
	return len(t.replies) == len(t.calls) && t.latest(len(t.calls)-1).finished
}

// checkCall judges a call that the MCP server got for the nth time.
func (t *trial) checkCall(token string, n int) {
	if n > 1 {
		t.blame("call %s is repeated", token)
	}
	for turn := range t.replies {
		if r := t.latest(turn); r.finished && slices.Contains(r.tokens, token) {
			return
		}
	}
	t.blame("call %q is from no finished reply", token)
}

// checkResults judges the tool results in the request for a turn.
func (t *trial) checkResults(turn int, results []toolResult) {
	var tokens []string
	for earlier := range turn {
		tokens = append(tokens, t.latest(earlier).tokens...)
	}
	if !slices.EqualFunc(results, tokens, func(r toolResult, token string) bool { return r.id == token }) {
		t.blame("the results are %q for the calls %q", results, tokens)
	}
	for _, r := range results {
		f, served := t.served[r.id]
		switch {
		case served && r.text == resultOf(r.id):
		case (f.harms() || t.streamHarmed) && strings.HasPrefix(strings.ToLower(r.text), "error"):
			t.seen["outcome: a tool's failure told to the model"]++
		default:
			t.blame("the result of %s, after the fault %q, is %q", r.id, f, r.text)
		}
	}
}

// judge compares the end of a run with what was really sent.
func (t *trial) judge(got outcome) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.seen[fmt.Sprint("status ", got.status)]++
	switch {
	case strings.Contains(got.stderr, "goroutine "):
		t.blame("a panic")
	case got.status == 0:
		if !t.answered() {
			t.blame("status 0 without a finished answer")
		} else if t.harmed {
			t.seen["outcome: an answer in spite of a fault"]++
		}
	case got.status == 69 && t.harmed, got.status == 124 && t.hurried:
		if !t.json && !strings.Contains(got.stderr, "grsc: ") {
			t.blame("a failure without a message")
		}
	default:
		t.blame("nothing calls for status %d", got.status)
	}
	if t.json {
		t.checkReport(got)
	} else {
		t.checkPrinted(got.status, got.stdout)
	}
}

func (t *trial) checkReport(got outcome) {
	var report struct {
		Content string
		Status  int
		Data    json.RawMessage
		Error   json.RawMessage
	}
	switch err := json.Unmarshal([]byte(got.stdout), &report); {
	case err != nil || strings.Count(got.stdout, "\n") != 1:
		t.blame("stdout is not one line of JSON")
	case report.Status != got.status || (report.Error == nil) != (got.status == 0):
		t.blame("the report disagrees with the status")
	case t.schema && got.status == 0 && string(report.Data) != report.Content:
		t.blame("the data is not the answer")
	case report.Content != "":
		t.checkPrinted(got.status, report.Content+"\n")
	default:
		t.checkPrinted(got.status, "")
	}
}

func (t *trial) checkPrinted(status int, printed string) {
	streams := t.stream && !t.schema && !t.json
	var want string
	for turn := range t.replies {
		if streams || turn == len(t.calls)-1 {
			want += t.latest(turn).text + "\n"
		}
	}
	switch {
	case status == 0 && printed == want, status != 0 && printed == "":
	case status == 124 && printed == want && t.answered(): // the time limit can strike at any moment
		t.seen["outcome: the time limit after a whole answer"]++
	case status != 0 && streams && strings.HasPrefix(want, strings.TrimSuffix(printed, "\n")):
		t.seen["outcome: a failure after some text"]++
	default:
		t.blame("the text sent was %q", want)
	}
}
