package main

import (
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
)

// Line 3 starts within the budget and waits for a rate limit. Line 2 spends
// the budget meanwhile, so line 3 must not be sent again when its turn comes.
func TestBudgetIsCheckedAfterAWaitForARateLimit(t *testing.T) {
	t.Parallel()
	const dearAnswer = `data: {"choices":[{"delta":{"content":"answer 1"},"finish_reason":"stop"}],` +
		`"usage":{"prompt_tokens":1,"completion_tokens":1,"total_tokens":2,"cost":1}}` + "\n\ndata: [DONE]\n\n"
	firstAsked, secondRefused := make(chan struct{}), make(chan struct{})
	var refused atomic.Bool
	e := newEcho(t, func(w http.ResponseWriter, r *http.Request, line int) bool {
		if line == 1 { // it runs alone, and shows that lines are cheap
			fmt.Fprint(w, strings.Replace(dearAnswer, `"cost":1`, `"cost":0.01`, 1))
			return false
		}
		if line == 3 {
			isRepeat := refused.Swap(true)
			if isRepeat {
				return true
			}
			waitFor(r, firstAsked)
			tooMany(w, "2")
			close(secondRefused)
			return false
		}
		close(firstAsked)
		waitFor(r, secondRefused)
		w.Header().Set("Content-Type", "text/event-stream")
		fmt.Fprint(w, dearAnswer)
		return false
	})
	p := e.batch(3, 2, "--max-cost=1")
	p.start()
	p.expect(70, "the cost limit of $1 is reached")
	e.wantRequests(3, 0)

	results := parseResults(t, p.stdout.String(), 3)[1:]
	if results[0].Content != "answer 1" || !strings.Contains(results[1].Error, "the cost limit") {
		t.Errorf("got %+v; want an answer, and then a line that the limit ended", results)
	}
}
