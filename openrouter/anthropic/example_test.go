package anthropic_test

import (
	"context"
	"fmt"
	"log"
	"net/http"
	"net/http/httptest"

	"github.com/aldrinleal/garrascript/openrouter/anthropic"
	"github.com/aldrinleal/garrascript/openrouter/chat"
)

func ExampleClient_Complete() {
	// A stand-in for a provider. Leave BaseURL empty to use Anthropic.
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprint(w, `{"type":"message","content":[{"type":"text","text":"4"}],"stop_reason":"end_turn"}`)
	}))
	defer server.Close()

	question := chat.Message{Role: chat.User, Text: chat.Text{"What is 2+2?"}}
	client := &anthropic.Client{BaseURL: server.URL}
	turn, err := client.Complete(context.Background(), &chat.Request{Model: "m", Messages: []chat.Message{question}}, chat.Listener{})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(turn.Message.Text)
	// Output: 4
}
