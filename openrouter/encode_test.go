package openrouter

import (
	"fmt"
	"math"
	"strings"
	"testing"

	"github.com/aldrinleal/garrascript/openrouter/chat"
	"github.com/aldrinleal/garrascript/openrouter/internal/exchange"
)

func TestDialects(t *testing.T) {
	const usage = `"stream":true,"stream_options":{"include_usage":true}}`
	const other = `}],"max_tokens":5,"reasoning_effort":"low",` + usage
	const router = `,"reasoning_details":[]}],"max_completion_tokens":5,"reasoning":{"effort":"low"},"plugins":[` + noCompression + `],"stream":true}`
	req := &chat.Request{Model: "m", Messages: []chat.Message{{Role: chat.Assistant}}, MaxTokens: 5, Reasoning: chat.Reasoning{Effort: "low"}}
	for base, want := range map[string]string{
		"":                             router,
		"https://EU.OpenRouter.ai:443": router,
		"https://notopenrouter.ai":     other,
		"http://127.0.0.1/v1":          other,
		"https://api.openai.com/v1":    `}],"max_completion_tokens":5,"reasoning_effort":"low",` + usage,
		"https://api.deepseek.com":     `,"reasoning_content":""}],"max_tokens":5,"thinking":{"type":"enabled"},"reasoning_effort":"low",` + usage,
	} {
		want = `{"model":"m","messages":[{"role":"assistant","content":""` + want
		if got, err := (&Client{BaseURL: base}).Body(req); string(got) != want {
			t.Errorf("%q: %v\n got %s\nwant %s", base, err, got, want)
		}
	}
}

func TestConversationBody(t *testing.T) {
	req := &chat.Request{
		Model: "m", Temperature: new(float64), Reasoning: chat.Reasoning{MaxTokens: 9},
		Messages: []chat.Message{
			{Role: chat.User, Text: chat.Text{"<a>\n", "\xff\"é"}},
			{Role: chat.Assistant, Opaque: ownOpaque(`{"reasoning":"t"}`), Calls: []chat.Call{
				{ID: "a", Name: "f", Arguments: `{"x": 1}`, Opaque: ownOpaque(`{"extra_content":{"google":1}}`)},
				{ID: "b", Name: "g", Arguments: `{"x`},
			}},
			{Role: chat.ToolResult, CallID: "a"},
		},
		Tools: []chat.Tool{{Name: "f", Description: "d", Schema: []byte(`{"type":"object"}`)}, {Name: "g"}},
	}
	want := `{"model":"m","messages":[{"role":"user","content":"<a>\n` + "\uFFFD" + `\"é"},{"role":"assistant","content":null,"tool_calls":[` +
		`{"id":"a","type":"function","function":{"name":"f","arguments":"{\"x\": 1}"},"extra_content":{"google":1}},` +
		`{"id":"b","type":"function","function":{"name":"g","arguments":"{}"}}],"reasoning":"t"},{"role":"tool","tool_call_id":"a","content":""}],` +
		`"tools":[{"type":"function","function":{"name":"f","description":"d","parameters":{"type":"object"}}},` +
		`{"type":"function","function":{"name":"g","parameters":{"type":"object","properties":{}}}}],"temperature":0,"reasoning":{"max_tokens":9},` +
		`"plugins":[{"id":"context-compression","enabled":false}],"stream":true}`
	got, err := new(Client).Body(req)
	if string(got) != want || cap(got) != exchange.SizeBound(req) {
		t.Errorf("%v, room for %d of %d\n got %s\nwant %s", err, exchange.SizeBound(req), cap(got), got, want)
	}
}

func TestUnsendableRequests(t *testing.T) {
	nan := math.NaN()
	for want, req := range map[string]*chat.Request{
		"give an effort":  {Reasoning: chat.Reasoning{MaxTokens: 9}},
		"not both":        {Reasoning: chat.Reasoning{MaxTokens: 9, Effort: "low"}},
		"temperature":     {Temperature: &nan},
		`tool "f"`:        {Tools: []chat.Tool{{Name: "f", Schema: []byte("{")}}},
		"answer's schema": {Format: &chat.Format{Schema: []byte("{")}},
		"extra fields":    {Extra: []byte("[1]")},
		"opaque":          {Messages: []chat.Message{{Opaque: ownOpaque("[]")}}},
	} {
		if _, err := mock(nil).Body(req); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q in it", err, want)
		}
	}
}

func BenchmarkBody(b *testing.B) {
	req := hello()
	req.Messages[0].Text = chat.Text{"Sum up:\n", strings.Repeat("A line of some length, with \"quotes\" in it, like most.\n", 10<<20/55)}
	b.ReportAllocs()
	for b.Loop() {
		if _, err := new(Client).Body(req); err != nil {
			b.Fatal(err)
		}
	}
}

func withPDF(model, content string) *chat.Request {
	pdf := chat.Attachment{Name: "a.pdf", MediaType: "application/pdf", Data: []byte(content)}
	return &chat.Request{Model: model, Messages: []chat.Message{{Role: chat.User, Attachments: []chat.Attachment{pdf}}}}
}

func TestPlugins(t *testing.T) {
	const (
		typed, scan = "/Image /Font", "/Image"
		ocr         = `{"id":"file-parser","pdf":{"engine":"mistral-ocr"}}`
		rest        = "," + noCompression + "]"
	)
	for _, tt := range []struct{ model, pdf, extra, want string }{
		{"z-ai/glm", typed, "", "[" + textOfPDF + rest},
		{"z-ai/glm", "/Image /ObjStm", "", "[" + textOfPDF + rest},
		{"openai/gpt-oss-20b", typed, "", "[" + textOfPDF + rest},
		{"anthropic/claude", scan, "", "[" + nativePDF + rest},
		{"z-ai/glm", scan, "", "a.pdf has only pictures"},
		{"z-ai/glm", scan, `{"plugins":[` + ocr + "]}", "[" + ocr + rest},
		{"z-ai/glm", typed, `{"plugins":[{"id":"web"}]}`, `[{"id":"web"},` + textOfPDF + rest},
		{"z-ai/glm", typed, `{"plugins":[{"id":"file-parser"}]}`, "[" + textOfPDF + rest},
		{"z-ai/glm", typed, `{"plugins":[{"id":"context-compression"}]}`, `[{"id":"context-compression"},` + textOfPDF + "]"},
		{"z-ai/glm", typed, `{"plugins":{"id":"web"}}`, "plugins is not a list"},
		{"z-ai/glm", typed, `{"transforms":["middle-out"]}`, "[" + textOfPDF + "]"},
	} {
		req := withPDF(tt.model, tt.pdf)
		req.Extra = []byte(tt.extra)
		if body, err := new(Client).Body(req); !strings.Contains(fmt.Sprint(string(body), err), tt.want) {
			t.Errorf("%s, %s: got %s, %v; want %s in it", tt.model, tt.extra, body, err, tt.want)
		}
	}
}

func TestExtraOverridesOnlyTheClientsChoices(t *testing.T) {
	body, err := mock(nil).Body(&chat.Request{MaxTokens: 5, Extra: []byte(`{"max_tokens":9,"model":"x","a":1,"stream":false}`)})
	if want := `{"model":"","messages":[],"max_tokens":5,"a":1,"stream":false}`; string(body) != want {
		t.Errorf("got %s, %v", body, err)
	}
}
