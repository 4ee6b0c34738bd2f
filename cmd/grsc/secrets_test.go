package main

import (
	"context"
	"encoding/json"
	"net/http/httptest"
	"testing"

	"github.com/aldrinleal/garrascript/mcp"
)

func TestVariableInAServersURLIsASecret(t *testing.T) {
	t.Parallel()
	const hook = "abcdef0123456789abcdef"
	service := &mcp.Service{Tools: []mcp.ServedTool{{
		Tool: mcp.Tool{Name: "where", InputSchema: json.RawMessage(`{"type":"object"}`)},
		Call: func(context.Context, json.RawMessage, func(string)) *mcp.Result {
			return &mcp.Result{Content: []mcp.Content{{Type: "text", Text: "at " + hook + " in production"}}}
		},
	}}}
	server := httptest.NewServer(service.Handler("token"))
	defer server.Close()
	s := helloSandbox(t, "call a__where {}", "text Done.")
	s.setenv("HOOK", hook)
	s.setenv("STAGE", "production")
	s.configure(`"url":"` + server.URL + `/mcp?code=${HOOK}&stage=${STAGE}","headers":{"Authorization":"Bearer token"}`)
	s.check(0, "", "grsc", helloFile)
	if got, want := s.lastResult(), "at [redacted] in production"; got != want {
		t.Errorf("the model was told %q, want %q", got, want)
	}
}
