package openrouter_test

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/aldrinleal/garrascript/openrouter"
	"github.com/aldrinleal/garrascript/openrouter/anthropic"
	"github.com/aldrinleal/garrascript/openrouter/chat"
	"github.com/aldrinleal/garrascript/openrouter/ollama"
	"github.com/aldrinleal/garrascript/openrouter/responses"
)

const key = "sk-secret"

type format struct {
	name    string // as in chat.Opaque
	service service
	client  func(url string, h *http.Client) chat.Model
}

// trickle delivers a byte at a time, so that text is always told before a
// failure that follows it is read.
type trickle struct{}

func (trickle) RoundTrip(r *http.Request) (*http.Response, error) {
	resp, err := http.DefaultTransport.RoundTrip(r)
	if err == nil {
		resp.Body = struct {
			io.Reader
			io.Closer
		}{iotest.OneByteReader(resp.Body), resp.Body}
	}
	return resp, err
}

var slow = &http.Client{Transport: trickle{}}

func formats() []format {
	return []format{
		{"chat-completions", completionsService{}, func(url string, h *http.Client) chat.Model {
			return &openrouter.Client{BaseURL: url + "/v1", Key: key, HTTP: h, RetryWait: 1}
		}},
		{"anthropic-messages", messagesService{}, func(url string, h *http.Client) chat.Model {
			return &anthropic.Client{BaseURL: url, Key: key, HTTP: h, RetryWait: 1}
		}},
		{"openai-responses", responsesService{}, func(url string, h *http.Client) chat.Model {
			return &responses.Client{BaseURL: url + "/v1", Key: key, HTTP: h, RetryWait: 1}
		}},
		{"ollama-chat", ollamaService{}, func(url string, h *http.Client) chat.Model {
			return &ollama.Client{BaseURL: url, Key: key, HTTP: h, RetryWait: 1}
		}},
	}
}

// A behaviour is a tool loop that must go the same way in every format.
type behaviour struct {
	name    string
	except  string         // a format that cannot do this
	history []chat.Message // after the user's "hi"
	format  *chat.Format
	replies []reply // all must be asked for
	forget  bool    // the loop clears Opaque
	want    string  // in the outcome
	sent    string  // the last request's conversation after "hi"
}

func behaviours() []behaviour {
	ok := reply{text: "ok"}
	calling := reply{thought: "hm\n\"é\"", text: "so", arguments: []string{`{"a":1}`, `{}`}}
	whole := calling
	whole.whole = true
	const calls = `assistant:so call:{"a":1} call:{} tool:done tool:done`
	const schema = `{"additionalProperties":false,"properties":{},"type":"object"}`
	image, pdf := chat.Attachment{MediaType: "image/png", Data: []byte("x")}, chat.Attachment{MediaType: "application/pdf", Data: []byte("x")}
	return []behaviour{
		{name: "stream", replies: []reply{{text: "h😀\n"}}, want: `"h😀\n" finish 0 by served for 7+3`},
		{name: "whole body", replies: []reply{{text: "ok", whole: true}}, want: `"ok" finish 0 by served for 7+3`},
		{name: "think tags", replies: []reply{{text: "<think>hm</think> ok"}}, want: `(hm)"ok"`},
		{name: "tools", replies: []reply{calling, ok}, want: "(hm\n\"é\")", sent: "thought:hm\n\"é\" " + calls},
		{name: "tools in a whole body", replies: []reply{whole, ok}, want: `"sook"`, sent: "thought:hm\n\"é\" " + calls},
		{name: "another model goes on", replies: []reply{calling, ok}, forget: true, want: `"sook"`, sent: calls},
		{name: "blank text, broken and empty arguments", replies: []reply{{thought: "t", text: "\n", arguments: []string{`{"a`, ""}}, ok},
			want: "finish 0", sent: "thought:t call:{} call:{} tool:done tool:done"},
		{name: "foreign ids and files after results", replies: []reply{ok}, want: "finish 0", history: []chat.Message{
			{Role: chat.Assistant, Calls: []chat.Call{{ID: "f.g:0", Name: "f", Arguments: "[]"}}},
			{Role: chat.ToolResult, CallID: "f.g:0", Text: chat.Text{"no"}, Failed: true},
			{Role: chat.User, Text: chat.Text{"see"}, Attachments: []chat.Attachment{image, image}},
		}, sent: "call:{} tool:no user:see image image"},
		{name: "PDF", except: "ollama-chat", replies: []reply{ok}, want: "finish 0", history: []chat.Message{
			{Role: chat.User, Text: chat.Text{"see"}, Attachments: []chat.Attachment{image, pdf}},
		}, sent: "user:see image document"},
		{name: "empty turn", replies: []reply{ok}, want: "finish 0", history: []chat.Message{{Role: chat.Assistant}, {Role: chat.User, Text: chat.Text{"and?"}}}, sent: "user:and?"},
		{name: "schema", format: &chat.Format{Schema: []byte(schema)}, replies: []reply{{text: "{}"}}, want: `"{}" finish 0`, sent: "schema:" + schema},
		{name: "token limit", replies: []reply{{text: "o", end: tokenLimit}}, want: `"o" finish 1`},
		{name: "filter", replies: []reply{{end: filtered}}, want: "finish 2"},
		{name: "pause", replies: []reply{{text: "o", end: paused}}, want: "finish reason pause_turn"},
		{name: "passing failures", replies: []reply{{status: 529}, {end: overloaded}, {end: dropped}, ok}, want: `"ok" finish 0`},
		{name: "error after text", replies: []reply{{text: "o", end: overloaded}}, want: "Overloaded"},
		{name: "break after text", replies: []reply{{text: "o", end: dropped}}, want: "broke off"},
		{name: "rate limit", replies: slices.Repeat([]reply{{status: 429}}, 4), want: "tried 4 times"},
		{name: "bad key", replies: []reply{{status: 401}}, want: "answered 401: no [redacted]"},
	}
}

func TestEveryFormat(t *testing.T) {
	for _, f := range formats() {
		for _, b := range behaviours() {
			if b.except == f.name {
				continue
			}
			t.Run(f.name+"/"+b.name, func(t *testing.T) {
				requests, sent := 0, ""
				server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
					if r.URL.Path == "/api/show" {
						io.WriteString(w, `{"capabilities":["vision"]}`)
						return
					}
					transcript, err := f.service.read(r)
					next := b.replies[min(requests, len(b.replies)-1)]
					requests, sent = requests+1, strings.Join(transcript, " ")
					if err != nil {
						t.Error("refused:", err)
					}
					if err != nil || next.status != 0 {
						http.Error(w, `{"type":"error","error":{"message":"no `+key+`"}}`, cmp.Or(next.status, 400))
						return
					}
					f.service.write(w, next)
				}))
				got := b.run(t, f.client(server.URL, slow))
				server.Close()
				if !strings.Contains(got, b.want) || requests != len(b.replies) || sent != strings.TrimSpace("system:be user:hi "+b.sent) {
					t.Errorf("got %s\nafter %d requests, the last being %s", got, requests, sent)
				}
			})
		}
	}
}

func (b behaviour) run(t *testing.T, model chat.Model) string {
	req := &chat.Request{Model: "m", Tools: []chat.Tool{{Name: "f"}}, Format: b.format}
	req.Messages = append([]chat.Message{{Role: chat.System, Text: chat.Text{"be"}}, {Role: chat.User, Text: chat.Text{"h", "i"}}}, b.history...)
	var text, thought string
	on := chat.Listener{Text: func(s string) error { text += s; return nil }, Reasoning: func(s string) { thought += s }}
	for {
		turn, err := model.Complete(t.Context(), req, on)
		if err != nil {
			return err.Error()
		}
		if len(turn.Message.Calls) == 0 {
			return fmt.Sprintf("(%s)%q finish %d by %s for %d+%d", thought, text, turn.Finish, turn.Model, turn.Usage.PromptTokens, turn.Usage.CompletionTokens)
		}
		if b.forget {
			turn.Message.Opaque = nil
		}
		req.Messages = append(req.Messages, turn.Message)
		for _, c := range turn.Message.Calls {
			req.Messages = append(req.Messages, chat.Message{Role: chat.ToolResult, CallID: c.ID, Text: chat.Text{"done"}})
		}
	}
}

// A turn goes through JSON, as into a conversation file, and then to each
// format. Only the one that wrote its reasoning may get that back.
func TestTurnContinuesInAnyFormat(t *testing.T) {
	for _, first := range formats() {
		for _, second := range formats() {
			t.Run(first.name+" to "+second.name, func(t *testing.T) {
				req := &chat.Request{Model: "m", Tools: []chat.Tool{{Name: "f"}}, Messages: []chat.Message{{Role: chat.User, Text: chat.Text{"hi"}}}}
				turn, _ := first.complete(t, req, reply{thought: "hm", text: "so", arguments: []string{`{}`}})
				stored, _ := json.Marshal(turn.Message)
				var loaded chat.Message
				if err := json.Unmarshal(stored, &loaded); err != nil {
					t.Fatal(err)
				}
				req.Messages = append(req.Messages, loaded, chat.Message{Role: chat.ToolResult, CallID: loaded.Calls[0].ID, Text: chat.Text{"done"}})

				want := "user:hi assistant:so call:{} tool:done"
				if first.name == second.name {
					want = "user:hi thought:hm assistant:so call:{} tool:done"
				}
				if _, sent := second.complete(t, req, reply{text: "ok"}); sent != want {
					t.Errorf("sent %q, want %q", sent, want)
				}
				if opaque := req.Messages[1].Opaque; opaque == nil || opaque.Format != first.name {
					t.Errorf("the caller's message is left with %+v", opaque)
				}
			})
		}
	}
}

// complete has a server answer req with next. It returns the turn, and the
// conversation that the server received.
func (f format) complete(t *testing.T, req *chat.Request, next reply) (turn *chat.Turn, sent string) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		transcript, err := f.service.read(r)
		if err != nil {
			t.Error("refused:", err)
		}
		sent = strings.Join(transcript, " ")
		f.service.write(w, next)
	}))
	turn, err := f.client(server.URL, slow).Complete(t.Context(), req, chat.Listener{})
	server.Close()
	if err != nil {
		t.Fatal(err)
	}
	return turn, sent
}

func TestKeyFollowsNoRedirect(t *testing.T) {
	elsewhere := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("the redirect was followed") }))
	defer elsewhere.Close()
	server := httptest.NewServer(http.RedirectHandler(elsewhere.URL, http.StatusTemporaryRedirect))
	defer server.Close()
	followsAll := &http.Client{CheckRedirect: func(*http.Request, []*http.Request) error { return nil }}
	for _, client := range []*http.Client{nil, {}, followsAll} {
		for _, f := range formats() {
			if got := (behaviour{}).run(t, f.client(server.URL, client)); !strings.Contains(got, "answered 307") {
				t.Errorf("%s: got %s", f.name, got)
			}
		}
	}
}

func TestOwnRedirectPolicyCanRefuseMore(t *testing.T) {
	server := httptest.NewServer(http.RedirectHandler("/moved", http.StatusTemporaryRedirect))
	defer server.Close()
	followsNone := &http.Client{CheckRedirect: func(*http.Request, []*http.Request) error { return errors.New("stay put") }}
	if got := (behaviour{}).run(t, &openrouter.Client{BaseURL: server.URL, HTTP: followsNone}); !strings.HasSuffix(got, "stay put") {
		t.Errorf("got %s", got)
	}
}
