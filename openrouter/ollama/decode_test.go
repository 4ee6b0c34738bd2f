package ollama

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/aldrinleal/garrascript/openrouter/chat"
)

type roundTripper func(*http.Request) (int, io.Reader)

func (f roundTripper) RoundTrip(r *http.Request) (*http.Response, error) {
	status, body := f(r)
	return &http.Response{StatusCode: status, Header: http.Header{}, Body: io.NopCloser(body)}, nil
}

// mock returns a client whose requests are answered in memory.
func mock(answer roundTripper) *Client {
	return &Client{BaseURL: "http://127.0.0.1:1", HTTP: &http.Client{Transport: answer}, RetryWait: 1}
}

func line(members string) string {
	return `{"model":"m","created_at":"2027-01-04T13:21:26.045555652Z","message":{"role":"assistant",` + members + `},"done":false}` + "\n"
}

func end(reason string) string { return `{"done":true,"done_reason":"` + reason + `"}` + "\n" }

// read returns how a reply ends and the messages that send it back, or the error.
func read(body func() io.Reader) string {
	c := mock(func(*http.Request) (int, io.Reader) { return 200, body() })
	turn, err := c.Complete(context.Background(), new(chat.Request), chat.Listener{})
	if err != nil {
		return err.Error()
	}
	var next struct{ Messages json.RawMessage }
	sent, err := c.Body(&chat.Request{Messages: []chat.Message{turn.Message}})
	if err != nil || json.Unmarshal(sent, &next) != nil {
		panic(fmt.Sprintf("the turn is sent back as %s, %v", sent, err))
	}
	return fmt.Sprintf("finish %d, usage %v, omitted %q: %s", turn.Finish, turn.Usage, turn.Omitted, next.Messages)
}

func replies() map[string]string {
	a := line(`"content":"a"`)
	call := func(arguments string) string {
		return line(`"tool_calls":[{"id":"c","function":{"index":0,"name":"f"` + arguments + `}}]`)
	}
	return map[string]string{
		line(`"content":"\ud83d"`) + line(`"content":"\ude00"`) + end("stop"):     `[{"role":"assistant","content":"😀"}]`,
		line(`"thinking":"h"`) + line(`"thinking":"m"`) + a + end("stop"):         `"content":"a","thinking":"hm"}`,
		call(`,"arguments":{"n":1.10}`) + end("stop"):                             `{"id":"c","function":{"index":0,"name":"f","arguments":{"n":1.10}}}`,
		call(`,"arguments":null`) + call("") + end("stop"):                        `"arguments":{}}},{"id":"call00001","function":{"index":1,"name":"f","arguments":{}}}`,
		a + "\r\n" + strings.TrimSpace(end("length")):                             "finish 1",
		`{"done":true,"done_reason":"stop","prompt_eval_count":7,"eval_count":3}`: "usage &{7 3 ",
		`{"done":true,"done_reason":"stop","eval_count":"x","error":null}`:        "finish 0, usage <nil>",
		line(`"images":["eA=="]`) + end("stop"):                                   `omitted "an image"`,
		a + end(""):                                                               "finish reason unknown (tried 4 times)",
		end("load"):                                                               "finish reason load",
		a + `{"error":"the runner has stopped"}`:                                  "the runner has stopped (tried 4 times)",
		a:                                                                         "broke off",
		a + `{"done":tr`:                                                          "broke off",
		line(`"content":1`) + end("stop"):                                         "cannot be read",
		`{"choices":[]}`:                                                          "check the base URL",
	}
}

func TestReplies(t *testing.T) {
	for body, want := range replies() {
		if got := read(func() io.Reader { return strings.NewReader(body) }); !strings.Contains(got, want) {
			t.Errorf("%s\ngot %s; want %s in it", body, got, want)
		}
	}
}

func FuzzReply(f *testing.F) {
	for body := range replies() {
		f.Add(body)
	}
	f.Fuzz(func(t *testing.T, body string) {
		whole := read(func() io.Reader { return strings.NewReader(body) })
		if split := read(func() io.Reader { return iotest.OneByteReader(strings.NewReader(body)) }); split != whole {
			t.Fatalf("whole: %s\nsplit: %s", whole, split)
		}
	})
}

func BenchmarkStream(b *testing.B) {
	body := strings.Repeat(line(`"content":"word "`), 100_000) + end("stop")
	c := mock(func(*http.Request) (int, io.Reader) { return 200, strings.NewReader(body) })
	b.ReportAllocs()
	for b.Loop() {
		if _, err := c.Complete(b.Context(), new(chat.Request), chat.Listener{Text: func(string) error { return nil }}); err != nil {
			b.Fatal(err)
		}
	}
}
