package main

// These tests are of MCP servers that die, change or refuse in the course of a command.

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/aldrinleal/garrascript/mcp"
)

// callingModel has s use a model that calls tool with the word after "row:" in
// its prompt, and then answers. It returns the count of requests.
func (s *sandbox) callingModel(tool string) *atomic.Int32 {
	var requests atomic.Int32
	row := regexp.MustCompile(`row:(\w+)`)
	s.write("row.grsc", scriptWith("row", "", "row:{{stdin}}"))
	s.setenv("OPENROUTER_BASE_URL", serveHTTP(s.t, func(w http.ResponseWriter, r *http.Request) {
		requests.Add(1)
		body, _ := io.ReadAll(r.Body)
		delta := `{"content":"Done."},"finish_reason":"stop"`
		if !strings.Contains(string(body), "tool_call_id") {
			arguments := fmt.Sprintf(`{"row":%q}`, row.FindSubmatch(body)[1])
			delta = fmt.Sprintf(`{"tool_calls":[{"index":0,"id":"c","function":{"name":%q,"arguments":%q}}]},"finish_reason":"tool_calls"`, tool, arguments)
		}
		w.Header().Set("Content-Type", "text/event-stream")
		fmt.Fprintf(w, "data: {\"choices\":[{\"delta\":%s}]}\n\ndata: [DONE]\n\n", delta)
	}))
	return &requests
}

// runRows runs row.grsc on n rows, of which those that crash says so.
func (s *sandbox) runRows(n, jobs int, crashes func(line int) bool) *process {
	var rows strings.Builder
	for line := 1; line <= n; line++ {
		if crashes(line) {
			rows.WriteString("crash")
		}
		fmt.Fprintln(&rows, line)
	}
	p := s.command("grsc", "--each", "--jobs="+strconv.Itoa(jobs), "row.grsc")
	p.Stdin = strings.NewReader(rows.String())
	p.start()
	return p
}

func TestBatchOutlivesACrash(t *testing.T) {
	t.Parallel()
	for _, jobs := range []int{1, 32} {
		s := newProject(t, "fragile")
		s.callingModel("a__fragile")
		p := s.runRows(500, jobs, func(line int) bool { return line == 2 })
		p.expect(69, "exit status 1; starting it again")
		// Other rows fail only if their call was under way.
		answers, starts, calls := strings.Count(p.stdout.String(), "Done."), len(s.logged("start")), len(s.logged("call"))
		if answers < 500-jobs || answers == 500 || starts != 2 || calls > 500 {
			t.Errorf("%d jobs: %d answers, %d starts and %d calls\n%s", jobs, answers, starts, calls, &p.stderr)
		}
	}
}

func TestRareCrashesDoNotStopABatch(t *testing.T) {
	t.Parallel()
	s := newProject(t, "fragile")
	s.callingModel("a__fragile")
	s.runRows(160, 1, func(line int) bool { return line%25 == 0 }).expect(69, "160 run, 6 failed")
}

func TestServerThatKeepsDyingStopsABatch(t *testing.T) {
	t.Parallel()
	s := newProject(t, "fragile")
	requests := s.callingModel("a__fragile")
	s.runRows(500, 1, func(int) bool { return true }).expect(69, "stopped at line 5: MCP server a: given up after 3 restarts")
	if requests.Load() != 4 || len(s.logged("call")) != 4 {
		t.Errorf("%d requests and %d calls, want 4 of each", requests.Load(), len(s.logged("call")))
	}
}

func TestServeStartsAServerAgain(t *testing.T) {
	t.Parallel()
	s := newProject(t, "fragile")
	requests := s.callingModel("a__fragile")
	c := s.serve(mcp.Stdio, "--mcp-config=.mcp.json", "row.grsc")
	c.want("row", `{"stdin":"crash"}`, true, "out of memory")
	c.want("row", `{"stdin":"fine"}`, false, "Done.")

	s.write("fakemcp.args", "-say=broken -fail")
	c.want("row", `{"stdin":"crash"}`, true, "out of memory")
	paid := requests.Load()
	c.want("row", `{"stdin":"fine"}`, true, "broken")
	if requests.Load() != paid {
		t.Error("a request was paid for while the server was dead")
	}
}

func TestRunDoesNotGoOnWithAnotherProcess(t *testing.T) {
	t.Parallel()
	s := newProject(t, "echo die", "call a__echo {}", "stall\ncall a__echo {}", "call a__die {}", "text Done.")
	c := s.serve(mcp.Stdio, "--mcp-config=.mcp.json", helloFile)
	list, err := c.Tools(t.Context())
	must(t, err)
	tool, ended := list.Tools[0].Name, make(chan struct{})
	go func() {
		defer close(ended)
		c.want(tool, "{}", true, "exit status 1")
	}()
	<-s.server.Stalled()
	c.want(tool, "{}", true, "out of memory")
	c.want(tool, "{}", false, "Done.")
	s.server.Resume()
	<-ended
}

func TestRefusedKeyFailsTheRun(t *testing.T) {
	t.Parallel()
	for refused, paid := range map[string]int32{"server/discover": 0, "tools/list": 0, "tools/call": 1} {
		url := serveHTTP(t, func(w http.ResponseWriter, r *http.Request) {
			var req struct {
				ID     int
				Method string
			}
			if json.NewDecoder(r.Body).Decode(&req); req.Method == refused {
				http.Error(w, `{"error":"the key was revoked"}`, http.StatusUnauthorized)
				return
			}
			fmt.Fprintf(w, `{"jsonrpc":"2.0","id":%d,"result":{"supportedVersions":["2026-07-28"],"capabilities":{"tools":{}},"tools":[{"name":"t"}]}}`, req.ID)
		})
		s := newProject(t, "")
		s.configure(`"url":"` + url + `","headers":{"X-API-Key":"wrong-key"}`)
		requests := s.callingModel("a__t")
		s.runRows(50, 1, func(int) bool { return false }).expect(69, "401 Unauthorized: the key was revoked")
		if requests.Load() != paid {
			t.Errorf("refusing %s: %d requests, want %d", refused, requests.Load(), paid)
		}
	}
}

func TestLaterRowsGetChangedTools(t *testing.T) {
	t.Parallel()
	s := newProject(t, "unlock", "call a__unlock {}", "text Done.", "text Done.")
	s.write("row.grsc", scriptWith("row", "", "{{stdin}}"))
	s.runRows(2, 1, func(int) bool { return false }).expect(0, "")
	s.wantTools("a__unlocked")
}

func TestCaseHasChangedToolsAndNoInstructions(t *testing.T) {
	t.Parallel()
	s := newProject(t, "-instructions=Unlock. unlock sound", "call a__unlock {}", "call a__unlocked {}\ncall a__sound {}", "text Done.")
	s.check(0, "", "grsc", "--record="+recording, helloFile)
	if !strings.Contains(s.lastRequest().String(), "Unlock.") || strings.Contains(s.read(recording), "Unlock.") {
		t.Errorf("the model got\n%s\nand the case is\n%s", s.lastRequest(), s.read(recording))
	}
	s.offline(helloFile, recording).wantTest(recording, 0, "1 passed")
}

func TestInstructionsAreRemembered(t *testing.T) {
	t.Parallel()
	s := newProject(t, "-instructions=Echo. echo", "text Hello.", "text Hello.")
	s.check(0, "", "grsc", helloFile)
	s.write("fakemcp.args", "-wait=never")
	s.check(0, "", "grsc", helloFile)
	if request := s.lastRequest().String(); !strings.Contains(request, "> Echo.") {
		t.Errorf("the request is\n%s", request)
	}
}

func TestCalledServerHasTimeToSave(t *testing.T) {
	t.Parallel()
	s := newProject(t, "-saves echo", "call a__echo {}", "text Done.")
	s.check(0, "", "grsc", helloFile)
	if len(s.logged("saved")) != 1 {
		t.Error("the server was killed first")
	}
}
