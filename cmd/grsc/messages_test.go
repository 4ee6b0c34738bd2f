package main

import (
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

// These tests pin the messages that a golden case cannot: those that hold a
// time or a port, or that need a large file.

func TestVerboseLines(t *testing.T) {
	t.Parallel()
	refusal := func(status, message string) string {
		return "http " + status + "\nbody {\"error\":{\"message\":\"" + message + "\"}}"
	}
	for name, tt := range map[string]struct {
		settings, server string
		replies          []string
		line             string // a regular expression
	}{
		"turn": {replies: []string{"text Hello.\nusage 3 4 0.5"},
			line: `turn 1: \S+, \S+, 3 tokens in, 4 out, \$0.5`},
		"total": {replies: []string{"text Hello.\nusage 3 4 0.5"},
			line: `in all: 3 tokens in, 4 out, \$0.5`},
		"retry": {replies: []string{refusal("503", "Busy."), "text Hello."},
			line: `.*Busy.*; trying again in \S+`},
		"tools refused": {replies: []string{refusal("404", "No endpoints found that support tool use."), "text Hello."},
			line: `the model refuses tools; asking again without them`},
		"server": {server: "echo", replies: []string{"text Hello."},
			line: `MCP server a: ready in \S+`},
		"format refused": {settings: "schema: {type: object}", replies: []string{refusal("400", "No formats."), "text {}"},
			line: `.*No formats.*; asking again without the format`},
		"repair": {settings: "schema: {type: object}", replies: []string{"text 1", "text {}"},
			line: `the answer is not valid: .+`},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := helloSandbox(t, tt.replies...)
			s.write("s.grsc", scriptWith("s", tt.settings, "Say hello."))
			if tt.server != "" {
				s.configure(fakeServer(tt.server))
			}
			stderr := s.check(0, "", "grsc", "--verbose", "s.grsc").stderr.String()
			if !regexp.MustCompile(`(?m)^grsc: ` + tt.line + `$`).MatchString(stderr) {
				t.Errorf("no line matches %s:\n%s", tt.line, stderr)
			}
		})
	}
}

// writeLarge makes a file of size bytes, which are head and then zeros.
func (s *sandbox) writeLarge(name, head string, size int64) {
	s.t.Helper()
	s.write(name, head)
	must(s.t, os.Truncate(filepath.Join(s.dir, name), size))
}

func TestInputOverALimitIsNamed(t *testing.T) {
	t.Parallel()
	s := newSandbox(t)
	s.write("s.grsc", scriptWith("s <doc>...", "", "{{file.doc}}"))
	s.write("note.txt", "A note.\n")
	s.writeLarge("full.png", tinyPNG, 64<<20)
	s.writeLarge("over.png", tinyPNG, 64<<20+1)
	s.check(65, "grsc: over.png is larger than 64 MiB, the limit\n", "grsc", "s.grsc", "over.png")
	s.check(65, "grsc: with full.png the input is larger than 64 MiB, the limit\n", "grsc", "s.grsc", "note.txt", "full.png")

	s.writeLarge("huge.grsc", scriptHead, 64<<20)
	s.check(65, " MiB, the limit for a script\n", "grsc", "huge.grsc")

	s.write("mebibyte.txt", strings.Repeat("a", 1<<20))
	s.write("repeat.grsc", scriptWith("s <doc>", "", strings.Repeat("{{file.doc}}", 300)))
	s.check(65, "the prompt is larger than ", "grsc", "repeat.grsc", "mebibyte.txt")
}

func TestReadTellsTheModelOfItsLimits(t *testing.T) {
	t.Parallel()
	for name, tt := range map[string]struct{ path, result string }{
		"image": {"references/big.png", "the image is larger than 3 MiB, the limit"},
		"text":  {"references/big.txt", "a\n[line 1 has 1048576 bytes and is cut here"},
		"list":  {"references/many", "\n[entries 1 to 1000 of 1001; for more, call read with offset 1001]"},
		"path":  {strings.Repeat("a/", 4096), "the path is too long"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := helloSandbox(t, `call read {"path":"`+tt.path+`"}`, "text Done.")
			s.write("sk/SKILL.md", "---\nname: sk\ndescription: Helps.\n---\nRead references/ and help.\n")
			s.writeLarge("sk/references/big.png", tinyPNG, 4<<20)
			s.write("sk/references/big.txt", strings.Repeat("a", 1<<20))
			if name == "list" {
				for n := range 1001 {
					s.write(fmt.Sprint("sk/references/many/", n), "")
				}
			}
			s.check(0, "", "grsc", "sk")
			if got := s.lastResult(); !strings.Contains(got, tt.result) {
				t.Errorf("the result ends in %q, want %q", got[max(0, len(got)-100):], tt.result)
			}
		})
	}
}

func TestServeSaysWhyItRefusesARequest(t *testing.T) {
	t.Parallel()
	url := helloSandbox(t).listen(helloFile)
	const ping = `{"jsonrpc":"2.0","id":1,"method":"ping"}`
	for _, tt := range []struct{ method, path, header, body, want string }{
		{"POST", "", "Authorization: Bearer wrong", ping, "bearer token is missing or wrong"},
		{"POST", "", "Origin: https://example.com", ping, "only a loopback Origin is allowed"},
		{"POST", "/other", "", ping, "the server is at /mcp"},
		{"PUT", "", "", ping, "only POST is allowed"},
		{"POST", "", "", "[" + ping + "]", "batches are not supported; send each message by itself"},
		{"POST", "", "", `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"absent"}}`, "unknown tool "},
	} {
		request, err := http.NewRequestWithContext(t.Context(), tt.method, url+tt.path, strings.NewReader(tt.body))
		must(t, err)
		request.Header.Set("Authorization", "Bearer "+serveToken)
		request.Header.Set("Content-Type", "application/json")
		request.Header.Set("Accept", "application/json, text/event-stream")
		if name, value, ok := strings.Cut(tt.header, ": "); ok {
			request.Header.Set(name, value)
		}
		response, err := http.DefaultClient.Do(request)
		must(t, err)
		body, err := io.ReadAll(response.Body)
		response.Body.Close()
		must(t, err)
		if !strings.Contains(string(body), tt.want) {
			t.Errorf("got %s with %q, want %q", response.Status, body, tt.want)
		}
	}
}

func TestModelIsToldOfACutResult(t *testing.T) {
	t.Parallel()
	s := newProject(t, "huge", "call a__huge {}", "text Done.")
	s.check(0, "", "grsc", helloFile)
	const want = "\n[cut: the result has 3145728 bytes, and the limit is 256 KiB]"
	if got := s.lastResult(); !strings.HasSuffix(got, want) {
		t.Errorf("the result ends in %q, want %q", got[max(0, len(got)-100):], want)
	}
}

func TestModelIsToldThatAShellGrantsEverything(t *testing.T) {
	t.Parallel()
	p := helloSandbox(t).check(0, "", "grsc", "--dry-run", "--allow=sh", helloFile)
	if !strings.Contains(p.stdout.String(), "Every command is allowed.") {
		t.Errorf("the request is:\n%s", &p.stdout)
	}
}
