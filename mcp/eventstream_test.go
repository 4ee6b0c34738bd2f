package mcp

import (
	"net/http"
	"strings"
	"testing"
)

// The stream stays open, so only the client can end a call whose reply is damaged.
func TestDamagedEventEndsItsCall(t *testing.T) {
	t.Parallel()
	const note = `{"jsonrpc":"2.0","method":"notifications/message","params":{"data":1}}`
	streams := map[string]string{
		"lost: no blank line":     "data: " + note + "\ndata: REPLY\n\n",
		"lost: no line end":       "event: messagedata: REPLY\n\n",
		"lost: in a comment":      ": pingdata: REPLY\n\n",
		"lost: no field":          "REPLY\n\n",
		"lost: a stray byte":      "da\x00ta: REPLY\n\n",
		"whole: a damaged type":   "event: mes\x00sage\ndata: REPLY\n\n",
		"whole: chatter":          "data: connected\n\n: {\"a\":1}\ndata: {\"a\":1}\n\ndata: REPLY\n\n",
		"whole: a broken message": "data: " + strings.Replace(note, ":1", ":NaN", 1) + "\n\ndata: REPLY\n\n",
	}
	events := make(chan string, 10)
	s, _ := httpServer(t, wire.legacy, func(x exchange) {
		if x.r.Method == http.MethodGet {
			x.stream("event: endpoint\ndata: /post\n\n")
			for {
				select {
				case event := <-events:
					x.stream(event)
				case <-x.r.Context().Done():
					return
				}
			}
		}
		x.respond(http.StatusAccepted, "Accepted")
		if stream, ok := streams[x.Params.Name]; ok {
			events <- strings.Replace(stream, "REPLY", x.say("whole"), 1)
		} else {
			events <- "data: " + x.legacy() + "\n\n"
		}
	})
	s.Transport = SSE
	c := mustConnect(t, s, Options{})
	for name := range streams {
		got, err := call(t.Context(), c, name)
		if isLost := strings.HasPrefix(name, "lost"); isLost != (err != nil) || !isLost && got != "whole" {
			t.Errorf("%s: got %q, %v", name, got, err)
		}
	}
}
