package anthropic

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/aldrinleal/garrascript/openrouter/chat"
	"github.com/aldrinleal/garrascript/openrouter/internal/exchange"
)

type transport func(*http.Request) (status int, body io.Reader)

func (f transport) RoundTrip(r *http.Request) (*http.Response, error) {
	status, body := f(r)
	return &http.Response{StatusCode: status, Body: io.NopCloser(body)}, nil
}

// mock returns a client whose requests are answered in memory.
func mock(answer transport) *Client {
	return &Client{BaseURL: "http://127.0.0.1", HTTP: &http.Client{Transport: answer}, RetryWait: 1}
}

func schema(text string) *chat.Format { return &chat.Format{Schema: []byte(text)} }

func TestBaseURLs(t *testing.T) {
	for base, want := range map[string]string{"": "", "/": "", "/v1/": "", "/v1/messages": "", "/api": "/api", "/a%2Fb/v1": "/a%2Fb"} {
		var got string
		c := mock(func(r *http.Request) (int, io.Reader) {
			got = r.URL.RequestURI()
			return 200, strings.NewReader(stop("end_turn"))
		})
		c.BaseURL += base + "?q=1"
		if _, err := c.Complete(t.Context(), new(chat.Request), chat.Listener{}); err != nil || got != want+"/v1/messages?q=1" {
			t.Errorf("%q: got %s, %v", base, got, err)
		}
	}
}

func TestBodies(t *testing.T) {
	const closed = `{"type":"object","properties":{"minimum":{"type":"array","items":{"enum":["a"]}}},"additionalProperties":false}`
	const plain = `[],"max_tokens":32000,"stream":true}`
	for _, tt := range []struct {
		req  chat.Request
		want string
	}{
		{chat.Request{MaxTokens: 5, Reasoning: chat.Reasoning{Effort: "none"}}, `"max_tokens":5,"thinking":{"type":"disabled"},"stream"`},
		{chat.Request{Reasoning: chat.Reasoning{Effort: "high"}}, `"max_tokens":64000`},
		{chat.Request{Reasoning: chat.Reasoning{Effort: "max"}}, `"max_tokens":128000`},
		{chat.Request{Reasoning: chat.Reasoning{MaxTokens: 40000}}, `"budget_tokens":40000},"max_tokens":72000`},
		{chat.Request{Reasoning: chat.Reasoning{Effort: "minimal"}, Format: schema(closed)}, `{"type":"adaptive"},"output_config":{"effort":"low","format":{"type":"json_schema","schema":` + closed + "}}"},
		{chat.Request{Format: schema(`{"type":"null"}`), Extra: []byte(`{"max_tokens":9,"output_config":{"effort":"max"}}`)}, `"max_tokens":9,"output_config":{"effort":"max","format":`},
		{chat.Request{Format: schema(`{"type":"object"}`)}, plain},
		{chat.Request{Format: schema(`{"type":"array","items":{"type":"integer","minimum":1}}`)}, `"items":{"type":"integer","description":"{minimum: 1}"}`},
		{chat.Request{Format: schema(`{"anyOf":[{"$ref":"#"}]}`)}, plain},
		{chat.Request{Format: schema(`true`)}, plain},
		{chat.Request{Messages: []chat.Message{{Role: chat.ToolResult, CallID: "a.b", Failed: true}}}, `"tool_use_id":"a_2eb","content":"failed","is_error":true}`},
		{chat.Request{Messages: []chat.Message{{Attachments: []chat.Attachment{{MediaType: "image/png", Data: []byte("x")}}}}}, `[{"type":"image","source":{"type":"base64","media_type":"image/png","data":"eA=="}}]`},
		{chat.Request{Messages: []chat.Message{{Attachments: []chat.Attachment{{Name: "a.wav", MediaType: "audio/wav"}}}}}, "a.wav cannot be attached"},
	} {
		if body, err := mock(nil).Body(&tt.req); !strings.Contains(fmt.Sprint(string(body), err), tt.want) {
			t.Errorf("got %s, %v; want %s in it", body, err, tt.want)
		}
	}
}

func TestOnlyTheModelsOwnLimitIsLearnt(t *testing.T) {
	for refusal, want := range map[string]string{
		"max_tokens: 32000 > 8192, which is the maximum":          `"max_tokens":8192`,
		"exceed context limit: 190000 + 32000 > 200000, decrease": `"max_tokens":32000`,
	} {
		c := mock(func(r *http.Request) (int, io.Reader) {
			if body, _ := io.ReadAll(r.Body); strings.Contains(string(body), "32000") {
				return 400, strings.NewReader(refusal)
			}
			return 200, strings.NewReader(stop("end_turn"))
		})
		_, err := c.Complete(t.Context(), new(chat.Request), chat.Listener{})
		if next, _ := c.Body(new(chat.Request)); err != nil || !strings.Contains(string(next), want) {
			t.Errorf("%s: %v, and then %s", refusal, err, next)
		}
	}
}

func TestRefusals(t *testing.T) {
	warm := chat.Request{Temperature: new(float64)}
	for _, tt := range []struct {
		req              chat.Request
		refused, refusal string // a request that holds the first gets the second
		want             string // in the notes, then the last request or the error
	}{
		{warm, currentVersion, "temperature: Extra inputs are not permitted", samplingVersion + `{"model":"","messages":[],"temperature":0`},
		{chat.Request{Extra: []byte(`{"top_k":1}`)}, currentVersion, "top_k: Extra inputs are not permitted", samplingVersion},
		{warm, "temperature", "`temperature` is deprecated for this model.", "without the temperature)" + currentVersion},
		{warm, "temperature", "temperature: range: 0..1", "range: 0..1; "},
		{chat.Request{}, "32000", "max_tokens: 32000 > 8192, which is the maximum", `"max_tokens":8192`},
		{chat.Request{}, "32000", "exceed context limit: 190000 + 32000 > 200000, decrease", `"max_tokens":10000`},
		{chat.Request{MaxTokens: 32000}, "32000", "max_tokens: 32000 > 8192", "> 8192; "},
		{chat.Request{Format: schema(`{"type":"null"}`)}, "format", "m does not support output format", `"messages":[],"max_tokens":32000`},
		{chat.Request{Reasoning: chat.Reasoning{Effort: "none"}}, "disabled", "thinking.type.disabled is not supported", "; set `reasoning` to an effort"},
		{chat.Request{Reasoning: chat.Reasoning{Effort: "none"}}, "disabled", "Use thinking.type.between_tools instead", `"thinking":{"type":"between_tools"}`},
		{chat.Request{Reasoning: chat.Reasoning{Effort: "max"}}, "128000", "max_tokens: 128000 > 64000, which is the maximum", `"max_tokens":64000`},
	} {
		var got, last string
		c := mock(func(r *http.Request) (int, io.Reader) {
			body, _ := io.ReadAll(r.Body)
			if last = r.Header.Get("Anthropic-Version") + string(body); strings.Contains(last, tt.refused) {
				return 400, strings.NewReader(`{"type":"error","error":{"type":"invalid_request_error","message":"` + tt.refusal + `"}}`)
			}
			return 200, strings.NewReader(stop("end_turn"))
		})
		_, err := c.Complete(t.Context(), &tt.req, chat.Listener{Retry: func(err error, _ time.Duration) { got += err.Error() }})
		if e := new(chat.Error); errors.As(err, &e) {
			last = e.Msg + "; " + e.Hint
		}
		if got += last; !strings.Contains(got, tt.want) {
			t.Errorf("got %s\nwant %s in it", got, tt.want)
		}
	}
}

func TestCacheMarkers(t *testing.T) {
	system := chat.Message{Role: chat.System, Text: chat.Text{"be\nso"}}
	user := func(text string) chat.Message { return chat.Message{Role: chat.User, Text: chat.Text{text}} }
	turn := func(calls int) []chat.Message {
		return []chat.Message{{Role: chat.Assistant, Calls: make([]chat.Call, calls)}, {Role: chat.ToolResult, Text: chat.Text{"r"}}}
	}
	shared := func(messages, bytes int) chat.Reuse {
		return chat.Reuse{Shared: chat.Prefix{Messages: messages, Bytes: bytes}}
	}
	growing := chat.Reuse{Growing: true}
	shorten := strings.NewReplacer(`"type":"text","text":`, "", exchange.CacheControl, "MARK")
	for _, tt := range []struct {
		messages []chat.Message
		reuse    chat.Reuse
		want     string // it holds every marker
	}{
		{[]chat.Message{system, user("a")}, chat.Reuse{Group: "g"}, `"system":"be\nso"`},
		{[]chat.Message{system, user("a")}, growing, `"stream":trueMARK}`},
		{[]chat.Message{system, user("a")}, shared(1, 0), `"system":[{"be\nso"MARK}]`},
		{[]chat.Message{system, system, user("a")}, shared(1, 3), `"system":[{"be\nso\n\nbe\n"MARK},{"so"}]`},
		{[]chat.Message{system, user("a\nb")}, shared(1, 2), `[{"a\n"MARK},{"b"}]`},
		{[]chat.Message{system, user("a\n\n")}, shared(1, 2), `[{"a\n\n"MARK}]`},
		{[]chat.Message{system, user("\nb")}, shared(1, 1), `MARK}],"messages":[{"role":"user","content":[{"\nb"}]`},
		{append([]chat.Message{user("a")}, turn(7)...), growing, `trueMARK}`},
		{slices.Concat([]chat.Message{user("a")}, turn(1), turn(8)), growing, `"content":"r"MARK}...trueMARK}`},
	} {
		body, err := mock(nil).Body(&chat.Request{Messages: tt.messages, Reuse: tt.reuse})
		got := shorten.Replace(string(body))
		first, second, _ := strings.Cut(tt.want, "...")
		hasAll := strings.Contains(got, first) && strings.Contains(got, second)
		if !hasAll || strings.Count(got, "MARK") != strings.Count(tt.want, "MARK") || !exchange.IsObject(body) {
			t.Errorf("%+v: got %s, %v; want %s in it", tt.reuse, got, err, tt.want)
		}
	}
}

func TestCachedTokens(t *testing.T) {
	c := mock(func(*http.Request) (int, io.Reader) {
		const usage = `"input_tokens":1,"cache_creation_input_tokens":20,"cache_read_input_tokens":300`
		return 200, strings.NewReader(event("message_start", `,"message":{"usage":{`+usage+`}}`) + stop("end_turn"))
	})
	turn, err := c.Complete(t.Context(), new(chat.Request), chat.Listener{})
	if want := (chat.Usage{PromptTokens: 321, CacheWriteTokens: 20, CachedTokens: 300}); err != nil || *turn.Usage != want {
		t.Errorf("got %+v, %v", turn, err)
	}
}
