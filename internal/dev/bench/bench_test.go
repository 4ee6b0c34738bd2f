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
		{overlapsWithin(0.25, 20, "peer"), nil, "0.25", true},
		{overlapsWithin(0.1, 80, "peer"), nil, "0.12", false},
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
		measure := func(context.Context, *workspace) (results, error) { return measured, tt.err }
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
		tr := &fixture{job: job{stream: true}, mock: newMock(wordChunks(8)), text: []byte(input)}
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

func TestPrintsOfflineRefusesShortcuts(t *testing.T) {
	for _, tt := range []struct {
		out      string
		requests int
		want     string
	}{
		{"2 passed\n", 0, "<nil>"},
		{"1 passed\n", 0, "wrong output"},
		{"2 passed\n", 1, "1 requests"},
	} {
		tr := &fixture{mock: &mock{requests: tt.requests}}
		tr.stdout.WriteString(tt.out)
		r := &runner{invocation: invocation{check: tr.printsOffline("2 passed\n")}}
		if got := fmt.Sprint(tr.check(r)); !strings.Contains(got, tt.want) {
			t.Errorf("%q: got %s, want %s", tt.out, got, tt.want)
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

func TestCheckBatchRefusesShortcuts(t *testing.T) {
	record := func(line, answer int) string {
		return fmt.Sprintf(`{"line":%d,"input":%q,"content":%q}`+"\n", line, lineQuestion(line), lineAnswer(answer))
	}
	first, second := lineQuestion(1), lineQuestion(2)
	both, honest := []string{second, first}, record(1, 1)+record(2, 2)
	for _, tt := range []struct {
		name      string
		requests  []string
		viaXargs  bool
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
		tr := &fixture{job: j, batchMock: newBatchMock(j)}
		for _, body := range tt.requests {
			tr.batchMock.ServeHTTP(httptest.NewRecorder(), httptest.NewRequest("POST", "/v1/chat/completions", strings.NewReader(body)))
		}
		tr.stdout.WriteString(tt.out)
		if got := fmt.Sprint(tr.check(&runner{invocation: invocation{viaXargs: tt.viaXargs}})); !strings.Contains(got, tt.want) {
			t.Errorf("%s: got %s, want %s", tt.name, got, tt.want)
		}
	}
}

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
		r := startCallMock(1)
		r.Close()
		for _, body := range tt.requests {
			r.ServeHTTP(httptest.NewRecorder(), httptest.NewRequest("POST", "/v1/chat/completions", strings.NewReader(body)))
		}
		if _, err := r.turns(); !strings.Contains(fmt.Sprint(err), tt.want) {
			t.Errorf("%q: got %v, want %s", tt.requests, err, tt.want)
		}
	}
}

func TestWholeTableRefusesShortcuts(t *testing.T) {
	const header = tableHeader + ",answer,status,error\r\n"
	row := func(n, answer int) string { return tableRow(n) + "," + lineAnswer(answer) + ",0,\r\n" }
	for out, isWhole := range map[string]bool{
		header + row(1, 1) + row(2, 2):             true,
		header + row(2, 2) + row(1, 1):             false,
		header + row(1, 1) + row(2, 1):             false,
		header + row(1, 1):                         false,
		header + row(1, 1) + row(2, 2) + row(2, 2): false,
		row(1, 1) + row(2, 2):                      false,
	} {
		if err := wholeTable(out, upTo(2)); (err == nil) != isWhole {
			t.Errorf("%q: got %v", out, err)
		}
	}
}

func TestSameLinesRefusesShortcuts(t *testing.T) {
	const first, second = "/go/src/a.go:1:" + soughtWord + "\n", "../go/src/b/c.go:7:// " + soughtWord + ": x\n"
	for out, isWhole := range map[string]bool{second + first: true, first: false, first + first + second: false, first + "/go/src/b/c.go:7:\n": false} {
		if err := sameLines(out, "/go/src", []string{"a.go:1", "b/c.go:7"}); (err == nil) != isWhole {
			t.Errorf("%q: got %v", out, err)
		}
	}
}
