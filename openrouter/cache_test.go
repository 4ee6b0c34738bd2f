package openrouter

import (
	"net/http"
	"strings"
	"testing"

	"github.com/aldrinleal/garrascript/openrouter/chat"
	"github.com/aldrinleal/garrascript/openrouter/internal/exchange"
)

func reusing(model string, reuse chat.Reuse) *chat.Request {
	return &chat.Request{Model: model, Reuse: reuse, Messages: []chat.Message{
		{Role: chat.System, Text: chat.Text{"be"}},
		{Role: chat.User, Text: chat.Text{"rul", "es\nrow"}},
	}}
}

func TestCacheMarkers(t *testing.T) {
	const (
		claude = "anthropic/claude-opus-5.5"
		plain  = `"be"},"rules\nrow"}]`
		cut    = `"be"},[{"rules\n"MARK},{"row"}]}]`
	)
	growing := chat.Reuse{Growing: true}
	shared := chat.Reuse{Shared: chat.Prefix{Messages: 1, Bytes: 6}, Group: "g"}
	both := chat.Reuse{Growing: true, Shared: shared.Shared}
	shorten := strings.NewReplacer(`{"role":"user","content":`, "", `"type":"text","text":`, "",
		exchange.CacheControl, "MARK", exchange.CacheBreakpoint, "POINT")
	for _, tt := range []struct {
		model       string
		reuse       chat.Reuse
		extra, want string
	}{
		{claude, chat.Reuse{}, "", plain},
		{claude, growing, "", plain + "MARK"},
		{claude, shared, "", cut},
		{"~anthropic/latest", both, "", cut + "MARK"},
		{claude, chat.Reuse{Shared: chat.Prefix{Messages: 1}}, "", `[{"be"MARK}]},"rules\nrow"}]`},
		{claude, chat.Reuse{Shared: chat.Prefix{Messages: 9}}, "", `"be"},[{"rules\nrow"MARK}]}]`},
		{claude, both, `{"cache_control":{"ttl":"1h"}}`, plain + `,"cache_control":{"ttl":"1h"}`},
		{"qwen/qwen3-max", growing, "", `"be"},[{"rules\nrow"MARK}]}]`},
		{"qwen/qwen3-32b", both, "", plain},
		{"google/gemini-3-pro", both, "", plain},
		{"openai/gpt-6-sol", chat.Reuse{}, "", plain + `,"prompt_cache_options":{"mode":"explicit"}`},
		{"gpt-5.6", growing, "", plain},
		{"gpt-5.10-sol", shared, "", `"be"},[{"rules\n"POINT},{"row"}]}],"prompt_cache_key":"g","prompt_cache_options":{"mode":"explicit"}`},
		{"gpt-5.5", shared, "", plain},
		{"gpt-35-turbo", shared, "", plain},
		{"openai/gpt-oss-120b", shared, "", plain},
	} {
		req := reusing(tt.model, tt.reuse)
		req.Extra = []byte(tt.extra)
		body, err := mock(nil).Body(req)
		_, got, _ := strings.Cut(shorten.Replace(string(body)), `"system","content":`)
		got, _, _ = strings.Cut(got, `,"stream"`)
		if got != tt.want || !exchange.IsObject(body) {
			t.Errorf("%s, %+v: %v\n got %s\nwant %s", tt.model, tt.reuse, err, got, tt.want)
		}
	}
}

func TestRefusedMarkersAreDropped(t *testing.T) {
	for model, server := range map[string]*pickyServer{
		"claude-x":  {refused: "cache_control", status: 400, refusal: says("content must be a string")},
		"gpt-6-sol": {refused: "prompt_cache", status: 400, refusal: says("Unknown parameter: 'prompt_cache_options'.")},
	} {
		var session string
		c := mock(func(r *http.Request) (*http.Response, error) {
			session = r.Header.Get("X-Session-Id")
			return server.answer(r)
		})
		for range 2 {
			if _, err := c.Complete(t.Context(), reusing(model, chat.Reuse{Shared: chat.Prefix{Messages: 1}, Group: "g"}), chat.Listener{}); err != nil {
				t.Fatal(err)
			}
		}
		if len(server.bodies) != 3 || !strings.Contains(server.bodies[2], `"content":"be"`) || session != "g" {
			t.Errorf("%s: session %q, requests %q", model, session, server.bodies)
		}
	}
}
