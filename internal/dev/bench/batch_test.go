package main

import (
	"fmt"
	"net/http/httptest"
	"strings"
	"testing"
)

func TestCheckBatchRefusesShortcuts(t *testing.T) {
	record := func(line, answer int) string {
		return fmt.Sprintf(`{"line":%d,"input":%q,"content":%q}`+"\n", line, lineQuestion(line), lineAnswer(answer))
	}
	first, second := lineQuestion(1), lineQuestion(2)
	both, honest := []string{second, first}, record(1, 1)+record(2, 2)
	for _, tt := range []struct {
		name      string
		requests  []string
		fanned    bool
		out, want string
	}{
		{"honest", both, false, honest, "<nil>"},
		{"out of order", both, false, record(2, 2) + record(1, 1), "wrong result for line 1"},
		{"another's answer", both, false, record(1, 1) + record(2, 1), "wrong result for line 2"},
		{"lost result", both, false, record(1, 1), "1 results"},
		{"retry", []string{first, second, second}, false, honest, "line 2 was requested 2 times"},
		{"not asked", []string{second}, false, honest, "line 1 was requested 0 times"},
		{"short prompt", []string{first, second[:25]}, false, honest, "no whole line"},
		{"mingled", both, true, lineAnswer(2) + lineAnswer(1) + "\n\n", "<nil>"},
		{"lost answer", both, true, lineAnswer(2), "line 1 was printed 0 times"},
	} {
		j := job{lines: 2}
		tr := &track{job: j, tally: newTally(j)}
		for _, body := range tt.requests {
			tr.tally.ServeHTTP(httptest.NewRecorder(), httptest.NewRequest("POST", "/v1/chat/completions", strings.NewReader(body)))
		}
		tr.stdout.WriteString(tt.out)
		if got := fmt.Sprint(tr.check(&runner{entrant: entrant{fanned: tt.fanned}})); !strings.Contains(got, tt.want) {
			t.Errorf("%s: got %s, want %s", tt.name, got, tt.want)
		}
	}
}
