package openrouter

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"strings"

	"github.com/aldrinleal/garrascript/openrouter/chat"
)

const (
	testKey = "sk-test/0123456789"
	done    = "data: [DONE]\n\n"
)

type roundTripper func(*http.Request) (*http.Response, error)

func (f roundTripper) RoundTrip(r *http.Request) (*http.Response, error) { return f(r) }

// mock returns a client whose requests are answered in memory.
func mock(answer roundTripper) *Client {
	return &Client{BaseURL: "http://127.0.0.1/v1", Key: testKey, HTTP: &http.Client{Transport: answer}, RetryWait: 1}
}

// respond builds a response; header alternates names and values.
func respond(status int, body io.Reader, header ...string) (*http.Response, error) {
	resp := &http.Response{StatusCode: status, Header: http.Header{}, Body: io.NopCloser(body)}
	for i := 0; i < len(header); i += 2 {
		resp.Header.Set(header[i], header[i+1])
	}
	return resp, nil
}

func hello() *chat.Request {
	return &chat.Request{Model: "m", Messages: []chat.Message{{Role: chat.User, Text: chat.Text{"hi"}}}}
}

func event(data string) string   { return "data: " + data + "\n\n" }
func delta(fields string) string { return event(`{"choices":[{"index":0,"delta":{` + fields + `}}]}`) }
func text(quoted string) string  { return delta(`"content":"` + quoted + `"`) }
func finish(reason string) string {
	return event(`{"choices":[{"delta":{},"finish_reason":"` + reason + `"}]}`)
}

func choice(index int, text, finishReason string) string {
	return event(fmt.Sprintf(`{"choices":[{"index":%d,"delta":{"content":%q},"finish_reason":%s}]}`, index, text, finishReason))
}

// calls is a stream with one chunk for each fragment.
func calls(fragments ...string) string {
	var stream strings.Builder
	for _, f := range fragments {
		stream.WriteString(delta(`"tool_calls":[` + f + `]`))
	}
	return stream.String() + finish("stop") + done
}

// An outcome is all that a caller learns from one reply.
type outcome struct {
	turn          *chat.Turn
	err           error
	told, thought string
}

func read(body func() io.Reader) (o outcome) {
	c := mock(func(*http.Request) (*http.Response, error) { return respond(200, body()) })
	o.turn, o.err = c.Complete(context.Background(), hello(), chat.Listener{
		Text:      func(s string) error { o.told += s; return nil },
		Reasoning: func(s string) { o.thought += s },
	})
	return o
}

func readString(body string) outcome {
	return read(func() io.Reader { return strings.NewReader(body) })
}

func ownOpaque(text string) *chat.Opaque { return &chat.Opaque{Format: formatName, JSON: []byte(text)} }

func opaqueText(opaque *chat.Opaque) string {
	if opaque == nil {
		return ""
	}
	return string(opaque.JSON)
}

// String lists what is set in the turn, or gives the error.
func (o outcome) String() string {
	if o.err != nil {
		return strings.TrimPrefix(o.err.Error(), "127.0.0.1 ")
	}
	var parts []string
	add := func(label, value string) {
		if value != "" {
			parts = append(parts, label+value)
		}
	}
	m := o.turn.Message
	add("text=", m.Text.String())
	add("thought=", o.thought)
	for _, c := range m.Calls {
		add(c.ID+":", c.Name+c.Arguments+opaqueText(c.Opaque))
	}
	add("", opaqueText(m.Opaque))
	add("", []string{"", "cut off", "filtered"}[o.turn.Finish])
	add("refusal=", o.turn.Refusal)
	add("omitted=", o.turn.Omitted)
	add("model=", o.turn.Model)
	if u := o.turn.Usage; u != nil {
		add("usage=", fmt.Sprint(u.PromptTokens, "+", u.CompletionTokens))
		if u.CachedTokens+u.CacheWriteTokens > 0 {
			add("cache=", fmt.Sprint(u.CachedTokens, "+", u.CacheWriteTokens))
		}
		if u.Cost != nil {
			add("$", fmt.Sprint(*u.Cost))
		}
	}
	return strings.Join(parts, " ")
}
