//go:build peers

package peers

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/aldrinleal/garrascript/internal/dev/corpus"
)

// startLlama serves a model with random weights, and returns its URL. The model
// knows nothing: it tests the protocol.
func startLlama(t *testing.T) string {
	port := freePort(t)
	base := "http://127.0.0.1:" + port
	serve(t, exec.Command(installed(t, "llama/bin/llama-server"), "-m", corpus.Path(t, "tiny.gguf"),
		"--host", "127.0.0.1", "--port", port, "--jinja", "--offline", "-c", "32768", "-np", "1", "-t", "1", "--api-key", "test",
	), func() bool { return isServed(base + "/health") })
	return base
}

// llamaEnv points grsc at the server as one provider. A token is a byte, so the
// limits keep the longest conversation well within the server's context.
func llamaEnv(provider, url, key string) []string {
	prefix := strings.ToUpper(provider)
	return []string{
		"GRSC_PROVIDER=" + provider, prefix + "_BASE_URL=" + url, prefix + "_API_KEY=" + key, prefix + "_MODEL=tiny",
		"GRSC_MAX_TOKENS=1000", "GRSC_MAX_TURNS=6",
	}
}

// until repeats try until it reports true. The model samples at random, and the
// bound is far beyond what chance needs.
func until(t *testing.T, want string, try func() bool) {
	t.Helper()
	const tries = 200
	for range tries {
		if try() {
			return
		}
	}
	t.Fatalf("%d runs did not show %s", tries, want)
}

func TestLlama(t *testing.T) {
	base := startLlama(t)
	for _, format := range []struct{ name, provider, url string }{
		{"chat completions", "openrouter", base + "/v1"},
		{"responses", "openai", base + "/v1/responses"},
		{"messages", "anthropic", base},
	} {
		t.Run(format.name, func(t *testing.T) {
			env := llamaEnv(format.provider, format.url, "test")
			t.Run("text", func(t *testing.T) { testPlainAnswer(t, env, 1000, 0, "") })
			t.Run("cut off", func(t *testing.T) { testPlainAnswer(t, env, 2, 70, "cut off") })
			for _, example := range []struct{ args, stdin string }{
				{"examples/demo.grsc world", ""},
				{"examples/poem.grsc --tone=solemn the sea at night", ""},
				{"examples/commit-message.grsc", "-old\n+new\n"},
				{"examples/skills/haiku autumn rain", ""},
				{"examples/is-json.grsc", "{}"},
			} {
				t.Run(example.args, func(t *testing.T) { testToolLoop(t, env, example.args, example.stdin) })
			}
			t.Run("wrong key", func(t *testing.T) {
				got := runGrsc(t, root, llamaEnv(format.provider, format.url, "wrong"), "", "examples/demo.grsc", "world")
				if got.status != 69 || !strings.Contains(got.stderr, "401") {
					t.Errorf("%+v", got)
				}
			})
		})
	}
}

// testPlainAnswer wants a run without tools that prints text, and ends with
// this status and message. Other runs may only be complete, empty or cut off.
func testPlainAnswer(t *testing.T, env []string, maxTokens, status int, message string) {
	until(t, fmt.Sprintf("text with status %d", status), func() bool {
		got := runGrsc(t, root, env, "", "--no-tools", fmt.Sprint("--max-tokens=", maxTokens), "examples/demo.grsc", "world")
		hasText := strings.TrimSpace(got.stdout) != ""
		noAnswer := got.status == 70 && (strings.Contains(got.stderr, "cut off") || strings.Contains(got.stderr, "is empty"))
		if !noAnswer && (got.status != 0 || !hasText) {
			t.Fatalf("%+v", got)
		}
		return hasText && got.status == status && strings.Contains(got.stderr, message)
	})
}

// testToolLoop runs an example until it has both ended well and had a tool's
// result accepted. The server may refuse no run.
func testToolLoop(t *testing.T, env []string, args, stdin string) {
	var ended, looped bool
	until(t, "both a good end and a turn after a call", func() bool {
		got := runGrsc(t, root, env, stdin, strings.Fields("--verbose "+args)...)
		byExit := strings.Contains(got.stderr, "grsc: tool exit\n") // the model may have chosen any status
		refused := regexp.MustCompile(` answered (\d|with an error)`).MatchString(got.stderr)
		if refused || !byExit && got.status != 0 && got.status != 70 {
			t.Fatalf("%+v", got)
		}
		if got.status == 0 && !byExit && (strings.Contains(args, "is-json") || got.stdout == "" && !strings.Contains(got.stderr, "tool write")) {
			t.Fatalf("status 0 with no answer: %+v", got)
		}
		_, afterCall, _ := strings.Cut(got.stderr, "grsc: tool ")
		ended = ended || byExit || got.status == 0
		looped = looped || strings.Contains(afterCall, "grsc: turn ")
		return ended && looped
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
	env := llamaEnv("openrouter", startLlama(t)+"/v1", "test")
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
