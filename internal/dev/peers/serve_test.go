//go:build peers

package peers

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/aldrinleal/garrascript/internal/dev/fake"
)

const serveToken = "a-token-for-the-peers-tests-0123456789"

// serveStdio returns the entry that serves scripts, with model behind them.
func serveStdio(t *testing.T, model *fake.Server, scripts ...string) entry {
	return entry{Command: grsc, Args: append([]string{"serve"}, scripts...), Env: map[string]string{
		"OPENROUTER_BASE_URL": model.URL, "OPENROUTER_API_KEY": fake.Key, "HOME": t.TempDir(),
	}}
}

// serveHTTP starts the same server on loopback, and returns the entry that reaches it.
func serveHTTP(t *testing.T, model *fake.Server, scripts ...string) entry {
	addr := "127.0.0.1:" + freePort(t)
	e := serveStdio(t, model, append([]string{"--http=" + addr}, scripts...)...)
	cmd := exec.Command(e.Command, e.Args...)
	cmd.Dir, cmd.Env, cmd.Stderr = t.TempDir(), []string{"GRSC_SERVE_TOKEN=" + serveToken}, t.Output()
	for name, value := range e.Env {
		cmd.Env = append(cmd.Env, name+"="+value)
	}
	return entry{URL: listen(t, cmd, addr) + "/mcp", Headers: map[string]string{"Authorization": "Bearer " + serveToken}}
}

// A session is what the TypeScript client saw of a server.
type session struct {
	Tools []struct {
		Name, Description string
		InputSchema       struct{ Properties map[string]json.RawMessage }
	}
	Results []struct {
		Content  []struct{ Text string }
		IsError  bool
		Progress []string
	}
}

// typeScript has the official client list the server's tools and make calls, a JSON array.
func typeScript(t *testing.T, server entry, calls string) (s session) {
	config, err := json.Marshal(server)
	must(t, err)
	cmd := exec.CommandContext(t.Context(), installed(t, "node/bin/node"),
		filepath.Join(root, "internal", "dev", "peers", "testdata", "client.cjs"), fmt.Sprintf(`{"server": %s, "calls": %s}`, config, calls))
	cmd.Dir, cmd.Env, cmd.Stderr = t.TempDir(), []string{"NODE_PATH=" + installed(t, "npm/node_modules")}, t.Output()
	out, err := cmd.Output()
	must(t, err)
	must(t, json.Unmarshal(out, &s))
	return s
}

func TestServeTypeScript(t *testing.T) {
	const calls = `[
		{"name": "poem", "arguments": {"topic": ["café", "天空"], "tone": "solemn"}},
		{"name": "is-json", "arguments": {"stdin": "{oops"}},
		{"name": "poem", "arguments": {}},
		{"name": "poem", "arguments": {"topic": ["rain"]}}]`
	want := []struct {
		text   string
		failed bool
	}{{"Blue 🌍", false}, {"1", true}, {"topic", true}, {"Grey.", false}}
	for name, start := range map[string]func(*testing.T, *fake.Server, ...string) entry{"stdio": serveStdio, "http": serveHTTP} {
		t.Run(name, func(t *testing.T) {
			model := startModel(t, "text Blue 🌍", `call exit {"code": 1}`, "text Grey.")
			defer func() { must(t, model.Close()) }()
			examples := filepath.Join(root, "examples")
			got := typeScript(t, start(t, model, filepath.Join(examples, "is-json.grsc"), filepath.Join(examples, "poem.grsc")), calls)

			if len(got.Tools) != 2 || got.Tools[0].Name != "is-json" || got.Tools[1].Name != "poem" ||
				!strings.Contains(got.Tools[1].Description, "a short poem") || got.Tools[1].InputSchema.Properties["tone"] == nil {
				t.Errorf("listed %+v", got.Tools)
			}
			for i, w := range want {
				if r := got.Results[i]; r.IsError != w.failed || !strings.Contains(fmt.Sprint(r.Content), w.text) {
					t.Errorf("call %d gave %+v, want %+v", i+1, r, w)
				}
			}
			if progress := got.Results[1].Progress; !slices.Contains(progress, "tool exit") {
				t.Errorf("progress was %q, want the call of exit", progress)
			}
			asked := fmt.Sprint(model.Requests())
			for _, part := range []string{"a solemn poem", "about café 天空.", "{oops", "a playful poem"} {
				if !strings.Contains(asked, part) {
					t.Errorf("%q did not reach the model:\n%s", part, asked)
				}
			}
		})
	}
}

// withHeaders returns an address at which a client that cannot send the
// server's headers reaches it. All else passes as it came, Host included.
func withHeaders(t *testing.T, server entry) string {
	target, err := url.Parse(server.URL)
	must(t, err)
	forward := &httputil.ReverseProxy{Rewrite: func(r *httputil.ProxyRequest) {
		r.Out.URL.Scheme, r.Out.URL.Host = target.Scheme, target.Host
		for name, value := range server.Headers {
			r.Out.Header.Set(name, value)
		}
	}}
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		// Otherwise an early event closes the request's body while it is being forwarded.
		if err := http.NewResponseController(w).EnableFullDuplex(); err != nil {
			t.Error(err)
		}
		forward.ServeHTTP(w, r)
	}))
	t.Cleanup(proxy.Close)
	return proxy.URL + target.Path
}

func TestServeConformance(t *testing.T) {
	const write = `call write {"text": "A step."}`
	all := []string{older, legacy, modern}
	for _, tt := range []struct {
		scenario  string
		revisions []string
		tools     string   // the names of the scripts that are served
		replies   []string // of their model
		unmet     []string
	}{
		{scenario: "server-initialize", revisions: []string{older, legacy}, tools: "ask"},
		{scenario: "server-session-lifecycle", revisions: []string{"2025-03-26", older, legacy}, tools: "ask"},
		{scenario: "ping", revisions: []string{older, legacy}, tools: "ask"},
		{scenario: "tools-list", revisions: all, tools: "ask"},
		{scenario: "tools-call-simple-text", revisions: all, tools: "test_simple_text", replies: []string{"text Some text."}},
		{scenario: "tools-call-error", revisions: all, tools: "test_error_handling", replies: []string{`call exit {"code": 1, "message": "It failed."}`}},
		{scenario: "tools-call-with-progress", revisions: all, tools: "test_tool_with_progress", replies: []string{write, write, write, "text Done."}},
		{scenario: "dns-rebinding-protection", revisions: []string{legacy, modern}, tools: "ask"},
		{scenario: "server-sse-multiple-streams", revisions: []string{legacy, modern}, tools: "ask"},
		{scenario: "http-header-validation", revisions: []string{modern}, tools: "ask", replies: []string{"text Hello."}},
		{
			scenario: "server-stateless", revisions: []string{modern},
			tools: "test_streaming_elicitation test_logging_tool", replies: []string{"text One.", "text Two."},
			unmet: []string{"sep-2575-server-rejects-undeclared-capability", "sep-2575-missing-capability-http-400"},
		},
		{scenario: "caching", revisions: []string{modern}, tools: "ask", unmet: []string{
			"sep-2549-prompts-list-caching-hints", "sep-2549-resources-list-caching-hints", "sep-2549-resources-templates-list-caching-hints",
		}},
	} {
		for _, revision := range tt.revisions {
			t.Run(tt.scenario+"/"+revision, func(t *testing.T) {
				p := &project{dir: t.TempDir()}
				var scripts []string
				for name := range strings.FieldsSeq(tt.tools) {
					p.write(t, name+".grsc", "\"\"\"\nAnswers a question.\n\nUsage: "+name+"\n\"\"\"\n---\nAnswer.\n")
					scripts = append(scripts, filepath.Join(p.dir, name+".grsc"))
				}
				model := startModel(t, tt.replies...)
				address := withHeaders(t, serveHTTP(t, model, scripts...))
				grade(t, p.dir, tt.unmet, "server", "--url", address, "--scenario", tt.scenario, "--spec-version", revision)
				must(t, model.Close())
			})
		}
	}
}
