package main

import (
	"slices"
	"testing"
	"time"
)

// Without a cost limit, a request goes out while an old tool list is checked,
// and its reply may be discarded. Under one, nothing is paid for on a guess.
func TestCostLimitWaitsForTheLiveToolList(t *testing.T) {
	t.Parallel()
	for name, tt := range map[string]struct {
		live    string
		status  int
		replies []string
		tools   []string
	}{
		"same":    {"echo", 0, []string{"text Hello.\nusage 1 1 0.25"}, []string{"a__echo"}},
		"changed": {"echo new", 0, []string{"text Hello.\nusage 1 1 0.25"}, []string{"a__echo", "a__new"}},
		"dead":    {"-fail", 69, nil, nil},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := remembering(t, "echo", tt.replies...)
			s.age(time.Hour)
			s.steer("-wait=go " + tt.live)
			starts := len(s.logged("start"))
			p := s.command("grsc", "--max-cost=1", helloFile)
			p.start()
			s.await("the server", func() bool { return len(s.logged("start")) > starts })
			time.Sleep(200 * time.Millisecond) // a chance to ask too soon
			early := len(s.server.Requests()) - 1
			s.write("go", "")
			p.expect(tt.status, "")

			requests := s.server.Requests()[1:]
			if early > 0 || len(requests) != len(tt.replies) {
				t.Fatalf("got %d requests, %d before the server was up; want %d, all after", len(requests), early, len(tt.replies))
			}
			for _, tool := range tt.tools {
				if !slices.Contains(requests[0].Tools, tool) {
					t.Errorf("the request offers %q, without %s", requests[0].Tools, tool)
				}
			}
		})
	}
}
