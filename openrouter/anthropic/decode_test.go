package anthropic

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"
	"testing/iotest"
	"testing/synctest"
	"time"

	"github.com/aldrinleal/garrascript/openrouter/chat"
)

func event(kind, members string) string {
	return "event: " + kind + "\ndata: {\"type\":\"" + kind + `"` + members + "}\n\n"
}

func start(i int, block string) string {
	return event("content_block_start", fmt.Sprintf(`,"index":%d,"content_block":{%s}`, i, block))
}

func delta(i int, delta string) string {
	return event("content_block_delta", fmt.Sprintf(`,"index":%d,"delta":{%s}`, i, delta))
}

func stop(reason string) string {
	return event("message_delta", `,"delta":{"stop_reason":"`+reason+`"}`) + event("message_stop", "")
}

// replay returns how a reply ends and the request that sends it back.
func replay(body func() io.Reader) (string, error) {
	c := mock(func(*http.Request) (int, io.Reader) { return 200, body() })
	turn, err := c.Complete(context.Background(), new(chat.Request), chat.Listener{})
	if err != nil {
		return "", err
	}
	next, err := c.Body(&chat.Request{Messages: []chat.Message{turn.Message}})
	if err != nil || !json.Valid(next) {
		panic(fmt.Sprintf("the turn is replayed as %s, %v", next, err))
	}
	return fmt.Sprintf("finish %d %s%s", turn.Finish, turn.Refusal, next), nil
}

func replies() map[string]string {
	const ordered = `{"type":"thinking","thinking":"","signature":"s"},{"type":"tool_use","id":"a","name":"f","input":{"n":1.0}},` +
		`{"type":"redacted_thinking","data":"r"},{"type":"text","text":"x"},{"type":"tool_use","id":"b","name":"f","input":{}}`
	text := start(0, `"type":"text","text":""`)
	return map[string]string{
		`{"content":[` + ordered + `],"stop_reason":"tool_use"}`:                                 "[" + ordered + "]",
		text + delta(0, `"text":"\ud83d"`) + delta(0, `"text":"\ude00"`) + stop("stop_sequence"): `"text":"😀"`,
		event("news", `,"delta":1`) + event("ping", "") + stop("end_turn"):                       "finish 0",
		stop("model_context_window_exceeded"):                                                    "finish 1",
		`{"stop_reason":"refusal","stop_details":{"explanation":"no"}}`:                          "finish 2 no",
		stop("schema_enforcement_failed"):                                                        "finish reason schema_enforcement_failed",
		text + event("message_stop", ""):                                                         "no stop reason",
		`{"choices":[]}`:                                                                         "no stop reason",
		delta(3, `"text":"x"`) + stop("end_turn"):                                                "never started",
		text + delta(0, `"text":1`) + stop("end_turn"):                                           "cannot be read",
		`{"type":"error","error":{"type":"api_error","message":"oops"}}`:                         "oops (tried 4 times)",
	}
}

func TestReplies(t *testing.T) {
	for body, want := range replies() {
		if got, err := replay(func() io.Reader { return strings.NewReader(body) }); !strings.Contains(fmt.Sprint(got, err), want) {
			t.Errorf("%s\ngot %s, %v; want %s in it", body, got, err, want)
		}
	}
}

func TestPingsAfterTheStopReasonEnd(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		c := mock(func(req *http.Request) (int, io.Reader) {
			r, w := io.Pipe()
			context.AfterFunc(req.Context(), func() { w.CloseWithError(req.Context().Err()) })
			go func() {
				_, err := io.WriteString(w, event("message_delta", `,"delta":{"stop_reason":"end_turn"}`))
				for err == nil {
					time.Sleep(time.Second)
					_, err = io.WriteString(w, event("ping", ""))
				}
			}()
			return 200, r
		})
		if _, err := c.Complete(ctx, new(chat.Request), chat.Listener{}); err != nil {
			t.Error(err)
		}
		time.Sleep(time.Minute) // for the server to notice
	})
}

func FuzzReply(f *testing.F) {
	for body := range replies() {
		f.Add(body)
	}
	f.Fuzz(func(t *testing.T, body string) {
		whole, _ := replay(func() io.Reader { return strings.NewReader(body) })
		if split, err := replay(func() io.Reader { return iotest.OneByteReader(strings.NewReader(body)) }); split != whole {
			t.Fatalf("whole: %s\nsplit: %s, %v", whole, split, err)
		}
	})
}

func BenchmarkStream(b *testing.B) {
	body := start(0, `"type":"text"`) + strings.Repeat(delta(0, `"type":"text_delta","text":"word "`), 100_000) + stop("end_turn")
	c := mock(func(*http.Request) (int, io.Reader) { return 200, strings.NewReader(body) })
	b.ReportAllocs()
	for b.Loop() {
		if _, err := c.Complete(b.Context(), new(chat.Request), chat.Listener{Text: func(string) error { return nil }}); err != nil {
			b.Fatal(err)
		}
	}
}
