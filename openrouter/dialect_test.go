package openrouter

import (
	"errors"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/aldrinleal/garrascript/openrouter/chat"
)

func TestDialectSettings(t *testing.T) {
	const local, qwen = "127.0.0.1", "dashscope-intl.aliyuncs.com"
	none, low := chat.Reasoning{Effort: "none"}, chat.Reasoning{Effort: "low"}
	for _, tt := range []struct {
		name      Dialect
		host      string
		reasoning chat.Reasoning
		want      string
	}{
		{OpenAI, local, none, `"max_completion_tokens":5,"reasoning_effort":"none","response_format"`},
		{Azure, local, low, `"max_completion_tokens":5,"reasoning_effort":"low"`},
		{"", "r.openai.azure.com", low, `"max_completion_tokens":5`},
		{"", local, low, `"max_tokens":5,"reasoning_effort":"low"`},
		{OpenAI, "generativelanguage.googleapis.com", low, `"max_tokens":5,"reasoning_effort":"low"`},
		{OpenAI, "api.deepseek.com", none, `"max_tokens":5,"thinking":{"type":"disabled"},"stream"`},
		{"", "api.z.ai", low, `"thinking":{"type":"enabled"},"reasoning_effort":"low","stream"`},
		{"", "ws-1.ap-southeast-1.maas.aliyuncs.com", none, `"enable_thinking":false`},
		{"", "api.mistral.ai", none, `"stream":true}`},
		{"", qwen, none, `"enable_thinking":false,"response_format"`},
		{"", qwen, chat.Reasoning{MaxTokens: 9}, `"enable_thinking":true,"thinking_budget":9`},
		{"", "spark-api-open.xf-yun.com", low, `"tool_calls_switch":true`},
	} {
		req := &chat.Request{MaxTokens: 5, Reasoning: tt.reasoning, Tools: []chat.Tool{{Name: "f"}}, Format: &chat.Format{Schema: []byte("{}")}}
		got, err := (&Client{BaseURL: "https://" + tt.host, Dialect: tt.name}).Body(req)
		if !strings.Contains(string(got), tt.want) {
			t.Errorf("%s at %s: got %s, %v; want %s in it", tt.name, tt.host, got, err, tt.want)
		}
	}
}

func TestAzureRequests(t *testing.T) {
	const v1, deployment = "/openai/v1/chat/completions", "/openai/deployments/a%2Fb%20c/chat/completions"
	for _, tt := range []struct{ path, version, key, want string }{
		{"", "", "k", v1 + " [k] []"},
		{"/openai/", "", "eyJa.b.c", v1 + " [] [Bearer eyJa.b.c]"},
		{"/gate/openai/v1?x=1", "", "", "/gate" + v1 + "?x=1 [] []"},
		{"/openai/v1?api-version=preview", "", "", v1 + "?api-version=preview [] []"},
		{"/openai/deployments/d", "", "", v1 + " [] []"},
		{"/openai/responses?api-version=2025-04-01-preview", "", "", deployment + "?api-version=2025-04-01-preview [] []"},
		{"/openai/v1?x=1", "2024-10-21", "", deployment + "?api-version=2024-10-21&x=1 [] []"},
		{"/openai/deployments/d/chat/completions?api-version=2024-06-01", "", "", deployment + "?api-version=2024-06-01 [] []"},
	} {
		var got string
		c := mock(func(r *http.Request) (*http.Response, error) {
			got = fmt.Sprint(r.URL.RequestURI(), " ", r.Header["Api-Key"], r.Header["Authorization"])
			return respond(200, strings.NewReader(event(`{"choices":[],"model":""}`)+finish("content_filter")+event(`{"choices":[{"content_filter_results":{}}]}`)+done))
		})
		c.BaseURL, c.Dialect, c.APIVersion, c.Key = "http://127.0.0.1"+tt.path, Azure, tt.version, tt.key
		turn, err := c.Complete(t.Context(), &chat.Request{Model: "a/b c"}, chat.Listener{})
		if err != nil || turn.Finish != chat.Filtered || got != tt.want {
			t.Errorf("%s: got %s, %v, %v; want %s", tt.path, got, turn, err, tt.want)
		}
	}
}

func TestDialectRefusals(t *testing.T) {
	for _, tt := range []struct {
		dialect    Dialect
		body       string
		kind       chat.Kind
		want, hint string
	}{
		{OpenAI, `{"error":{"message":"Function tools with reasoning_effort are not supported for m"}}`, chat.NoTools, "Function tools", "set `reasoning: none`"},
		{Azure, `{"error":{"code":"DeploymentNotFound","message":"no such deployment"}}`, chat.NoModel, "no such deployment", ""},
		{Azure, `{"error":{"code":"content_filter","message":"was filtered"}}`, chat.Refused, "was filtered", ""},
	} {
		c := mock(func(*http.Request) (*http.Response, error) { return respond(400, strings.NewReader(tt.body)) })
		c.Dialect = tt.dialect
		_, err := c.Complete(t.Context(), hello(), chat.Listener{})
		if e := new(chat.Error); !errors.As(err, &e) || e.Kind != tt.kind || !strings.Contains(e.Msg, tt.want) || !strings.HasPrefix(e.Hint, tt.hint) {
			t.Errorf("%s: got %#v", tt.dialect, err)
		}
	}
}
