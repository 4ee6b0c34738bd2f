package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
)

// A mock is a provider that answers at once, in OpenRouter's format. It makes
// its responses beforehand and decodes requests afterwards, to add as little
// as it can to anyone's time.
type mock struct {
	*httptest.Server
	answer        []byte
	whole, events []byte // the answer as one response, and as a stream

	mu       sync.Mutex
	requests int
	body     bytes.Buffer // of the last request
}

// newMock returns a mock, not yet started, with an answer of so many chunks.
func newMock(chunks int) *mock {
	const (
		head  = `{"id":"gen-1767225600-Zk3vQ8mTn2LxW7bRc5Ya","provider":"Mock","model":"mock/instant","created":1767225600,`
		delta = "data: " + head + `"object":"chat.completion.chunk","choices":[{"index":0,"delta":{"role":"assistant","content":%s},` +
			`"finish_reason":%[2]s,"native_finish_reason":%[2]s,"logprobs":null}]%s}` + "\n\n"
		whole = head + `"object":"chat.completion","choices":[{"index":0,"message":{"role":"assistant","content":%s},` +
			`"finish_reason":"stop","native_finish_reason":"stop","logprobs":null}]%s}`
	)
	usage := fmt.Sprintf(`,"usage":{"prompt_tokens":12,"completion_tokens":%d,"total_tokens":%d,"cost":0.0001}`, chunks, chunks+12)
	m := &mock{events: []byte(": OPENROUTER PROCESSING\n\n")}
	next := words()
	for range chunks {
		word := next()
		m.answer = append(m.answer, word...)
		m.events = fmt.Appendf(m.events, delta, quote(word), "null", "")
	}
	m.events = fmt.Appendf(m.events, delta+"data: [DONE]\n\n", `""`, `"stop"`, usage)
	m.whole = fmt.Appendf(nil, whole, quote(string(m.answer)), usage)
	m.Server = httptest.NewUnstartedServer(m)
	return m
}

func quote(s string) []byte {
	quoted, _ := json.Marshal(s) // cannot fail for a string
	return quoted
}

func (m *mock) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if r.Method != http.MethodPost || r.URL.Path != "/v1/chat/completions" {
		http.NotFound(w, r)
		return
	}
	m.mu.Lock()
	m.requests++
	m.body.Reset()
	m.body.ReadFrom(r.Body) // received reports a request that was cut short
	stream := wantsStream(m.body.Bytes())
	m.mu.Unlock()

	kind, response := "application/json", m.whole
	if stream {
		kind, response = "text/event-stream", m.events
	}
	w.Header().Set("Content-Type", kind)
	for piece := range slices.Chunk(response, 64<<10) {
		w.Write(piece)
	}
}

// wantsStream looks only at the ends of body, since a large prompt is between
// them. Inside a JSON string the quotes would be escaped.
func wantsStream(body []byte) bool {
	field, n := []byte(`"stream":true`), min(len(body), 16<<10)
	return bytes.Contains(body[:n], field) || bytes.Contains(body[len(body)-n:], field)
}

// streamed reports whether the last request asked for a stream.
func (m *mock) streamed() bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	return wantsStream(m.body.Bytes())
}

func (m *mock) reset() {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.requests = 0
}

// received checks that exactly one request came since reset, and that its last
// message holds every one of parts.
func (m *mock) received(parts ...string) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.requests != 1 {
		return fmt.Errorf("the mock received %d requests, want 1", m.requests)
	}
	var req struct{ Messages []struct{ Content string } }
	if err := json.Unmarshal(m.body.Bytes(), &req); err != nil {
		return fmt.Errorf("the mock received a bad request: %w", err)
	}
	for _, part := range parts {
		if n := len(req.Messages); n == 0 || !strings.Contains(req.Messages[n-1].Content, part) {
			return fmt.Errorf("the mock did not receive all of %.60q", part)
		}
	}
	return nil
}
