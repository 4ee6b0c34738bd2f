//go:build peers

package peers

import (
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/aldrinleal/garrascript/internal/corpus"
)

// startLlama serves a model with random weights, and returns the variables
// that point grsc at it. The model knows nothing: it tests the protocol.
func startLlama(t *testing.T) []string {
	port := freePort(t)
	base := "http://127.0.0.1:" + port
	serve(t, exec.Command(installed(t, "llama/bin/llama-server"), "-m", corpus.Path(t, "tiny.gguf"),
		"--host", "127.0.0.1", "--port", port, "--jinja", "--offline", "-c", "32768", "-np", "1", "-t", "1", "--api-key", "test",
	), func() bool {
		resp, err := http.Get(base + "/health")
		if err != nil {
			return false
		}
		resp.Body.Close()
		return resp.StatusCode == http.StatusOK
	})
	return []string{"OPENROUTER_BASE_URL=" + base + "/v1", "OPENROUTER_API_KEY=test", "GRSC_MAX_TOKENS=2000"}
}

func TestLlama(t *testing.T) {
	env := startLlama(t)
	examples := []struct{ args, stdin string }{
		{"examples/demo.grsc world", ""},
		{"examples/poem.grsc --tone=solemn the sea at night", ""},
		{"examples/commit-message.grsc", "-old\n+new\n"},
		{"examples/skills/haiku autumn rain", ""},
		{"examples/is-json.grsc", "{}"},
	}
	// The model samples at random, so each example is run until it has shown
	// every behaviour, and no run may be refused by the server.
	for _, example := range examples {
		t.Run(example.args, func(t *testing.T) {
			var ended, looped bool
			for i := 0; !ended || !looped; i++ {
				if i == 200 {
					t.Fatalf("ended well: %v; sent a tool's result back: %v", ended, looped)
				}
				got := runGrsc(t, root, env, example.stdin, strings.Fields("--verbose "+example.args)...)
				byExit := strings.Contains(got.stderr, "grsc: tool exit\n")
				if strings.Contains(got.stderr, " answered ") || !byExit && got.status != 0 && got.status != 70 {
					t.Fatalf("%+v", got)
				}
				if got.status == 0 && !byExit && (strings.Contains(example.args, "is-json") || got.stdout == "" && !strings.Contains(got.stderr, "tool write")) {
					t.Fatalf("status 0 with no answer: %+v", got)
				}
				_, afterCall, _ := strings.Cut(got.stderr, "grsc: tool ")
				ended = ended || byExit || got.status == 0
				looped = looped || strings.Contains(afterCall, "grsc: turn ")
			}
		})
	}
	t.Run("cut off", func(t *testing.T) {
		got := runGrsc(t, root, env, "", "--no-tools", "--max-tokens=1", "--temperature=0", "examples/demo.grsc", "world")
		if got.status != 70 || !strings.Contains(got.stderr, "cut off") {
			t.Errorf("%+v", got)
		}
	})
	t.Run("wrong key", func(t *testing.T) {
		got := runGrsc(t, root, append(env, "OPENROUTER_API_KEY=wrong"), "", "examples/demo.grsc", "world")
		if got.status != 69 || !strings.Contains(got.stderr, "401") {
			t.Errorf("%+v", got)
		}
	})
}

const ticketScript = `"""
Usage: ticket
"""
schema: {
  "type": "object", "required": ["title", "kind", "score", "tags"], "additionalProperties": false,
  "properties": {
    "title": {"type": "string", "maxLength": 12%s},
    "kind": {"enum": ["bug", "idea"]},
    "score": {"type": "integer", "minimum": 1, "maximum": 5},
    "tags": {"type": "array", "maxItems": 3, "items": {"type": "boolean"}}
  }
  }
---
File a ticket.
`

// isTicket reports whether stdout is one line that ticketScript's schema accepts.
func isTicket(stdout, pattern string) bool {
	var fields map[string]json.RawMessage
	var ticket struct {
		Title *string
		Kind  string
		Score int
		Tags  []*bool
	}
	line, ended := strings.CutSuffix(stdout, "\n")
	if !ended || strings.Contains(line, "\n") || json.Unmarshal([]byte(line), &fields) != nil || json.Unmarshal([]byte(line), &ticket) != nil {
		return false
	}
	return slices.Equal(slices.Sorted(maps.Keys(fields)), []string{"kind", "score", "tags", "title"}) &&
		ticket.Title != nil && utf8.RuneCountInString(*ticket.Title) <= 12 && regexp.MustCompile(pattern).MatchString(*ticket.Title) &&
		(ticket.Kind == "bug" || ticket.Kind == "idea") &&
		ticket.Score >= 1 && ticket.Score <= 5 &&
		ticket.Tags != nil && len(ticket.Tags) <= 3 && !slices.Contains(ticket.Tags, nil)
}

func TestLlamaSchema(t *testing.T) {
	env := append(startLlama(t), "GRSC_MAX_TOKENS=400")
	for _, tt := range []struct {
		name, pattern string
		flags         []string
		mayFail       bool // the model is free to stray from the schema
	}{
		{"bounded", "", []string{"--no-tools"}, false},
		{"anchored pattern", "^[a-f]{3,8}$", []string{"--no-tools"}, false},
		{"with tools", "", nil, true},
		{"unanchored pattern", "[a-z]", []string{"--no-tools"}, true},
		{"unanchored pattern with tools", "[a-z]", nil, true},
	} {
		t.Run(tt.name, func(t *testing.T) {
			dir, keyword := t.TempDir(), ""
			if tt.pattern != "" {
				keyword = fmt.Sprintf(`, "pattern": %q`, tt.pattern)
			}
			if err := os.WriteFile(filepath.Join(dir, "ticket.grsc"), fmt.Appendf(nil, ticketScript, keyword), 0o600); err != nil {
				t.Fatal(err)
			}
			for range 5 {
				got := runGrsc(t, dir, env, "", append(tt.flags, "ticket.grsc")...)
				valid := got.status == 0 && isTicket(got.stdout, tt.pattern)
				byExit := got.status != 0 && strings.HasSuffix(got.stderr, "grsc: tool exit\n") // the model chose the status
				failedCleanly := (got.status == 70 || byExit) && got.stdout == ""
				if !valid && !(tt.mayFail && failedCleanly) {
					t.Errorf("%+v", got)
				}
			}
		})
	}
}
