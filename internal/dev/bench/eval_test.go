package main

import (
	"fmt"
	"net/http/httptest"
	"strings"
	"testing"
)

func TestCheckEvaluationRefusesShortcuts(t *testing.T) {
	for _, tt := range []struct {
		name            string
		requests, asked int
		out, want       string
	}{
		{"honest", 2, 2, "1 passed, 1 failed", "<nil>"},
		{"honest from a cache", 0, 0, "1 passed, 1 failed", "<nil>"},
		{"case not asked", 1, 2, "1 passed, 1 failed", "line 2 was requested 0 times"},
		{"cache missed", 1, 0, "1 passed, 1 failed", "line 1 was requested 1 times"},
		{"nothing checked", 2, 2, "2 passed, 0 failed", "the report lacks"},
	} {
		f := &fixture{batchMock: newBatchMock(job{lines: 2})}
		f.batchMock.ServeHTTP(httptest.NewRecorder(), httptest.NewRequest("CONNECT", "127.0.0.1:443", nil))
		for _, n := range upTo(tt.requests) {
			f.batchMock.ServeHTTP(httptest.NewRecorder(), httptest.NewRequest("POST", "/v1/chat/completions", strings.NewReader(lineQuestion(n))))
		}
		f.stdout.WriteString(tt.out)
		if got := fmt.Sprint(f.checkEvaluation(tt.asked, []string{"1 passed", "1 failed"})); !strings.Contains(got, tt.want) {
			t.Errorf("%s: got %s, want %s", tt.name, got, tt.want)
		}
	}
}

func TestTheMachinesNetworkIsNotIsolated(t *testing.T) {
	for _, outer := range []string{"", network()} {
		t.Setenv(outerVariable, outer)
		if isIsolated() {
			t.Errorf("it counts as isolated from %q", outer)
		}
	}
}
