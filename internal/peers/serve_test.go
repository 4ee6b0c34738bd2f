//go:build peers

package peers

import (
	"encoding/json"
	"fmt"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/aldrinleal/garrascript/internal/fake"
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
		Progress int
	}
}

// typeScript has the official client list the server's tools and make calls, a JSON array.
func typeScript(t *testing.T, server entry, calls string) (s session) {
	config, err := json.Marshal(server)
	must(t, err)
	cmd := exec.CommandContext(t.Context(), installed(t, "node/bin/node"),
		filepath.Join(root, "internal", "peers", "testdata", "client.cjs"), fmt.Sprintf(`{"server": %s, "calls": %s}`, config, calls))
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
	proxy := httptest.NewServer(&httputil.ReverseProxy{Rewrite: func(r *httputil.ProxyRequest) {
		r.Out.URL.Scheme, r.Out.URL.Host = target.Scheme, target.Host
		for name, value := range server.Headers {
			r.Out.Header.Set(name, value)
		}
	}})
	t.Cleanup(proxy.Close)
	return proxy.URL + target.Path
}

func TestServeConformance(t *testing.T) {
	const write = `call write {"text": "A step."}`
	all := []string{older, legacy, modern}
	for _, tt := range []struct {
		scenario  string
		revisions []string
		tool      string   // the name of the script that is served
		replies   []string // of its model
		unmet     []string
	}{
		{scenario: "server-initialize", revisions: []string{older, legacy}, tool: "ask"},
		{scenario: "ping", revisions: []string{older, legacy}, tool: "ask"},
		{scenario: "tools-list", revisions: all, tool: "ask"},
		{scenario: "tools-call-simple-text", revisions: all, tool: "test_simple_text", replies: []string{"text Some text."}},
		{scenario: "tools-call-error", revisions: all, tool: "test_error_handling", replies: []string{`call exit {"code": 1}`}},
		{scenario: "tools-call-with-progress", revisions: all, tool: "test_tool_with_progress", replies: []string{write, write, write, "text Done."}},
		{scenario: "dns-rebinding-protection", revisions: []string{legacy, modern}, tool: "ask"},
		{scenario: "server-sse-multiple-streams", revisions: []string{modern}, tool: "ask"},
		{scenario: "http-header-validation", revisions: []string{modern}, tool: "ask"},
		{scenario: "server-stateless", revisions: []string{modern}, tool: "ask"},
		{scenario: "caching", revisions: []string{modern}, tool: "ask"},
	} {
		for _, revision := range tt.revisions {
			t.Run(tt.scenario+"/"+revision, func(t *testing.T) {
				p := &project{dir: t.TempDir()}
				p.write(t, tt.tool+".grsc", "\"\"\"\nAnswers a question.\n\nUsage: "+tt.tool+"\n\"\"\"\n---\nAnswer.\n")
				model := startModel(t, tt.replies...)
				address := withHeaders(t, serveHTTP(t, model, filepath.Join(p.dir, tt.tool+".grsc")))
				grade(t, p.dir, tt.unmet, "server", "--url", address, "--scenario", tt.scenario, "--spec-version", revision)
				must(t, model.Close())
			})
		}
	}
}
