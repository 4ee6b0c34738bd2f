package ollama_test

import (
	"context"
	"fmt"
	"log"
	"net/http"
	"net/http/httptest"

	"github.com/aldrinleal/garrascript/openrouter/chat"
	"github.com/aldrinleal/garrascript/openrouter/ollama"
)

func ExampleClient_Complete() {
	// A stand-in for Ollama. Leave BaseURL empty to use the one on this machine.
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprint(w, `{"message":{"content":"4"},"done":true,"done_reason":"stop"}`)
	}))
	defer server.Close()

	question := chat.Message{Role: chat.User, Text: chat.Text{"What is 2+2?"}}
	client := &ollama.Client{BaseURL: server.URL}
	turn, err := client.Complete(context.Background(), &chat.Request{Model: "m", Messages: []chat.Message{question}}, chat.Listener{})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(turn.Message.Text)
	// Output: 4
}
