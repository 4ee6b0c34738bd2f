package main

import (
	"fmt"
	"net/http/httptest"
	"strings"
	"testing"
)

func TestTurnsRefusesShortcuts(t *testing.T) {
	returned := func(n int) string {
		return fmt.Sprintf(`{"tools":[%q],"messages":[{"role":"tool","content":%q}]}`, nestedTool, lineAnswer(n))
	}
	for _, tt := range []struct {
		requests []string
		want     string
	}{
		{[]string{nestedTool, lineQuestion(1), returned(1)}, "<nil>"},
		{[]string{nestedTool, lineQuestion(1), returned(2)}, "call 1 did not come back"},
		{[]string{nestedTool, returned(1)}, "2 requests, want 3"},
	} {
		r := startRelay(1)
		r.Close()
		for _, body := range tt.requests {
			r.ServeHTTP(httptest.NewRecorder(), httptest.NewRequest("POST", "/v1/chat/completions", strings.NewReader(body)))
		}
		if _, err := r.turns(); !strings.Contains(fmt.Sprint(err), tt.want) {
			t.Errorf("%q: got %v, want %s", tt.requests, err, tt.want)
		}
	}
}
