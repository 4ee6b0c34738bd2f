package openrouter_test

import (
	"context"
	"fmt"
	"log"
	"net/http"
	"net/http/httptest"

	"github.com/aldrinleal/garrascript/openrouter"
	"github.com/aldrinleal/garrascript/openrouter/chat"
)

func ExampleClient_Complete() {
	// A stand-in for a provider. Leave BaseURL empty to use OpenRouter.
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprint(w, `data: {"choices":[{"delta":{"content":"Hello."},"finish_reason":"stop"}]}`+"\n\n")
	}))
	defer server.Close()

	client := &openrouter.Client{BaseURL: server.URL}
	req := &chat.Request{
		Model:    "z-ai/glm-5.2",
		Messages: []chat.Message{{Role: chat.User, Text: chat.Text{"Say hello."}}},
	}
	turn, err := client.Complete(context.Background(), req, chat.Listener{})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(turn.Message.Text, turn.Finish == chat.Complete)
	// Output: Hello. true
}
