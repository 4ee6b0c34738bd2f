package main

import (
	"context"
	"errors"
	"fmt"
	"net/http/httptest"
	"strings"
	"testing"
)

func TestReport(t *testing.T) {
	measured := results{{name: "grsc", time: 10, peak: 40 << 20, size: 9e6}, {name: "peer", time: 40, peak: 3 << 20}}
	for _, tt := range []struct {
		target target
		err    error
		want   string
		met    bool
	}{
		{timeWithin(0.25, "peer"), nil, "0.25", true},
		{timeWithin(0.2, "peer"), nil, "0.25", false},
		{fasterBy(4, "peer"), nil, "4.00", true},
		{fasterBy(5, "peer"), nil, "4.00", false},
		{fasterBy(1, "absent"), nil, "absent not found", false},
		{hiddenWithin(0.25, 20, "peer"), nil, "0.25", true},
		{hiddenWithin(0.1, 80, "peer"), nil, "0.12", false},
		{memoryWithin(40), nil, "40.0 MiB", true},
		{inProportion()[1], nil, "13.33", false},
		{memoryGrowth(14), nil, "13.33", true},
		{rateAtLeast(0.9, 9), nil, "0.90", true},
		{rateAtLeast(0.9, 8), nil, "0.80", false},
		{addsUnder(-29), nil, "added", true},
		{addsUnder(-30), nil, "added", false},
		{sizeWithin(8.5), nil, "9.0 MB", false},
		{memoryWithin(40), errors.New("crash"), "a run failed", false},
	} {
		measure := func(context.Context, *lab) (results, error) { return measured, tt.err }
		var out strings.Builder
		err := report(t.Context(), nil, []row{{measure: measure, targets: []target{tt.target}}}, &out)
		if got := out.String(); (err == nil) != tt.met || strings.Contains(got, "MISSED") == tt.met || !strings.Contains(got, tt.want) {
			t.Errorf("%s: got %v, want %q and met %v in\n%s", tt.target.text, err, tt.want, tt.met, got)
		}
	}
}

func TestCheckRefusesShortcuts(t *testing.T) {
	const input = "say \"é\"\ntwice"
	for _, tt := range []struct {
		name, prompt   string
		stream         bool
		requests, lost int
		want           string
	}{
		{"honest", question + input, true, 1, 0, "<nil>"},
		{"short output", question + input, true, 1, 2, "wrong output"},
		{"short prompt", question + input[:9], true, 1, 0, "did not receive all"},
		{"no stream", question + input, false, 1, 0, "not streamed"},
		{"retry", question + input, true, 2, 0, "2 requests"},
	} {
		tr := &track{job: job{stream: true}, mock: newMock(wordChunks(8)), text: []byte(input)}
		body := fmt.Sprintf(`{"stream":%v,"messages":[{"role":"user","content":%s}]}`, tt.stream, quote(tt.prompt))
		for range tt.requests {
			tr.mock.ServeHTTP(httptest.NewRecorder(), httptest.NewRequest("POST", "/v1/chat/completions", strings.NewReader(body)))
		}
		tr.mock.Close()
		tr.stdout.Write(tr.mock.answer[tt.lost:])
		if got := fmt.Sprint(tr.check(&runner{})); !strings.Contains(got, tt.want) {
			t.Errorf("%s: got %s, want %s", tt.name, got, tt.want)
		}
	}
}

func TestReceivedWantsTheWholeImage(t *testing.T) {
	const request = `{"messages":[{"role":"user","content":[{"text":"Look."},{"image_url":{"url":"data:image/png;base64,%s"}}]}]}`
	for sent, whole := range map[string]bool{"YWJjZGVm": true, "YWJj": false} {
		m := &mock{requests: 1}
		fmt.Fprintf(&m.body, request, sent)
		if err := m.received([]byte("abcdef"), "Look."); (err == nil) != whole {
			t.Errorf("%s: got %v, want whole %v", sent, err, whole)
		}
	}
}

func TestOfferedRefusesShortcuts(t *testing.T) {
	const both = "fs0__" + serverTool + " fs1_" + serverTool + " "
	for _, tt := range []struct{ request, want string }{
		{both + noteText, "<nil>"},
		{both + "no such file", "did not come back"},
		{"fs0__" + serverTool + " " + noteText, "fs1 were not offered"},
	} {
		m := &mock{call: true}
		m.body.WriteString(tt.request)
		if got := fmt.Sprint(m.offered(2)); !strings.Contains(got, tt.want) {
			t.Errorf("%s: got %s, want %s", tt.request, got, tt.want)
		}
	}
}
