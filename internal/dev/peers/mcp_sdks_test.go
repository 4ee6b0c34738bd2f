//go:build peers

package peers

// These tests use servers that are written for them, on real SDKs.

import (
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/aldrinleal/garrascript/internal/dev/fake"
	"github.com/aldrinleal/garrascript/mcp"
)

func typeScriptTools(t *testing.T) entry {
	return entry{
		Command: installed(t, "node/bin/node"),
		Args:    []string{filepath.Join(root, "internal", "dev", "peers", "testdata", "tools.cjs")},
		Env:     map[string]string{"NODE_PATH": installed(t, "npm/node_modules")},
	}
}

// startTypeScriptTools serves those tools over HTTP, and returns their URL.
func startTypeScriptTools(t *testing.T) string {
	e, port := typeScriptTools(t), freePort(t)
	cmd := exec.Command(e.Command, e.Args[0], port)
	cmd.Env = []string{"NODE_PATH=" + e.Env["NODE_PATH"]}
	return listen(t, cmd, "127.0.0.1:"+port) + "/mcp"
}

func fastMCPTools(t *testing.T) entry {
	return entry{
		Command: installed(t, "fastmcp/bin/python"),
		Args:    []string{"-B", filepath.Join(root, "internal", "dev", "peers", "testdata", "tools.py")},
		Env:     map[string]string{"FASTMCP_CHECK_FOR_UPDATES": "off", "HOME": t.TempDir()},
	}
}

// answerEach returns the replies of runs that each make one of the calls, and answer.
func answerEach(calls ...string) (replies []string) {
	for _, call := range calls {
		replies = append(replies, "call "+call, "text Done.")
	}
	return replies
}

func modelEnv(model *fake.Server) []string {
	return []string{"OPENROUTER_BASE_URL=" + model.URL, "OPENROUTER_API_KEY=" + fake.Key}
}

func TestMCPTypeScriptSchemas(t *testing.T) {
	bodies := make(chan []byte, 1)
	model := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		bodies <- body
		w.WriteHeader(http.StatusUnauthorized)
	}))
	defer model.Close()
	p := newProject(t, typeScriptTools(t))
	got := runGrsc(t, p.dir, []string{"OPENROUTER_BASE_URL=" + model.URL, "OPENROUTER_API_KEY=" + fake.Key}, "", "--tools=peer__plot", "ask.grsc")
	if len(bodies) == 0 {
		t.Fatalf("no request: %+v", got)
	}
	var request struct {
		Tools []struct {
			Function struct {
				Parameters struct {
					Properties map[string]map[string]json.RawMessage
				}
			}
		}
	}
	must(t, json.Unmarshal(<-bodies, &request))
	plot := request.Tools[len(request.Tools)-1].Function.Parameters.Properties
	if items := string(plot["point"]["items"]); !strings.HasPrefix(items, "{") || !strings.Contains(items, "number") || !strings.Contains(items, "string") {
		t.Errorf("the tuple's items are %s", items)
	}
	if style := plot["style"]; string(style["additionalProperties"]) != "{}" {
		t.Errorf("the open object became %s", style)
	}
}

func TestMCPTypeScriptTools(t *testing.T) {
	remote := entry{URL: startTypeScriptTools(t), Headers: map[string]string{"X-API-Key": "right-key"}}
	for name, server := range map[string]entry{"stdio": typeScriptTools(t), "http": remote} {
		t.Run(name, func(t *testing.T) {
			p := newProject(t, server)
			for range 2 {
				request := p.converse(t,
					exchange{"peer__plot", `{"point": [1, "a"], "style": {"any": 2}}`, `{"point":[1,"a"],"style":{"any":2}}`},
					exchange{"peer__orders", `{}`, "Found 2 orders.\n" + `{"ids":[7,9]}`},
					exchange{"peer__ping", `{}`, "Answered."},
					exchange{"peer__extra", `{}`, "there is no tool"},
					exchange{"peer__unlock", `{}`, "Unlocked."},
					exchange{"peer__overload", `{}`, "Busy"},
					exchange{"peer__orders", `{}`, "Found"},
				)
				if !slices.Contains(request.Tools, "peer__extra") || slices.Contains(request.Tools, "peer__redraw") {
					t.Errorf("the second request offers %v", request.Tools)
				}
				if system := request.Messages[0].Text.String(); !strings.Contains(system, "longitude first") {
					t.Errorf("the system message is %q", system)
				}
			}
		})
	}
}

func TestMCPTypeScriptCredentials(t *testing.T) {
	url := startTypeScriptTools(t)
	project := func(keys string) *project {
		p := newProject(t, entry{})
		p.write(t, ".mcp.json", `{"peer": {"url": "`+url+`", `+keys+`}}`)
		return p
	}
	const reason = "401 Unauthorized: That key is not valid"

	model := startModel(t)
	defer model.Close()
	wrong := project(`"headers": {"X-API-Key": "wrong-key"}`)
	if got := runGrsc(t, wrong.dir, append(modelEnv(model), wrong.env...), "", "ask.grsc"); got.status != 69 || !strings.Contains(got.stderr, reason) {
		t.Errorf("a wrong key: %+v", got)
	}

	helped := project(`"headersHelper": "cat key.json", "excludeTools": ["p*", "unlock", "overload"]`)
	helped.write(t, "key.json", `{"X-API-Key": "spare-key"}`)
	got, request := helped.run(t, "call peer__revoke {}\ncall peer__orders {}")
	if got.status != 69 || !strings.Contains(got.stderr, "tool peer__orders") || !strings.Contains(got.stderr, reason) {
		t.Errorf("a key that is revoked in the run: %+v", got)
	}
	if want := []string{"exit", "write", "peer__orders", "peer__revoke"}; !slices.Equal(request.Tools, want) {
		t.Errorf("offered %v, want %v", request.Tools, want)
	}
}

func TestMCPFastMCPTools(t *testing.T) {
	p := newProject(t, fastMCPTools(t))
	request := p.converse(t,
		exchange{"peer__note", `{"text": "milk"}`, `["milk"]`},
		exchange{"peer__orders", `{}`, "Found 2 orders.\n" + `{"ids":[7,9]}`},
		exchange{"peer__export", `{}`, "orders.csv]\nid\n7\n"},
	).String()
	if strings.Contains(request, `"result"`) || !strings.Contains(request, "attached: audio/wav") || !strings.Contains(request, "kept in order") {
		t.Errorf("the model got\n%s", request)
	}
	if saved, err := os.ReadFile(filepath.Join(p.dir, "notes.txt")); string(saved) != "milk" {
		t.Errorf("the server saved %q, %v", saved, err)
	}
}

func TestMCPFastMCPCrashInABatch(t *testing.T) {
	const fine = `peer__note {"text": "x"}`
	replies := slices.Concat(answerEach(fine), []string{`call peer__note {"text": "crash"}`}, slices.Repeat(answerEach(fine), 498))
	model := startModel(t, replies...)
	p := newProject(t, fastMCPTools(t))
	got := runGrsc(t, p.dir, modelEnv(model), strings.Repeat("row\n", 500), "--each", "--jobs=1", "--trust", "-e", "{{stdin}}")
	must(t, model.Close())
	if got.status != 69 || strings.Count(got.stdout, "Done.") != 499 || strings.Count(got.stderr, "starting it again") != 1 {
		t.Errorf("status %d\n%s", got.status, got.stderr)
	}
}

func TestMCPFastMCPUnderServe(t *testing.T) {
	replies := append([]string{`call peer__note {"text": "crash"}`}, slices.Repeat(answerEach("peer__orphan {}"), 100)...)
	model := startModel(t, replies...)
	p := newProject(t, fastMCPTools(t))
	served := mcp.ServerConfig{Command: grsc, Args: []string{"serve", "--mcp-config=.mcp.json", "ask.grsc"}, Dir: p.dir}
	client, err := mcp.Connect(t.Context(), served, mcp.Options{Environ: modelEnv(model)})
	must(t, err)
	defer client.Close()
	for i := range 101 {
		result, err := client.Call(t.Context(), mcp.Tool{Name: "ask"}, nil)
		if err != nil || result.IsError != (i == 0) {
			t.Fatalf("call %d: %+v, %v", i, result, err)
		}
	}
	must(t, model.Close())
	requests := model.Requests()
	messages := requests[len(requests)-1].Messages
	// The tool may see the orphan that it has just made.
	if zombies, err := strconv.Atoi(messages[len(messages)-1].Text.String()); runtime.GOOS == "linux" && (err != nil || zombies > 1) {
		t.Errorf("%d zombies, %v", zombies, err)
	}
}
