package responses_test

import (
	"context"
	"fmt"
	"log"
	"net/http"
	"net/http/httptest"

	"github.com/aldrinleal/garrascript/openrouter/chat"
	"github.com/aldrinleal/garrascript/openrouter/responses"
)

func ExampleClient_Complete() {
	// A stand-in for a provider. Leave BaseURL empty to use OpenAI.
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprint(w, `{"status":"completed","output":[{"type":"message","content":[{"type":"output_text","text":"4"}]}]}`)
	}))
	defer server.Close()

	question := chat.Message{Role: chat.User, Text: chat.Text{"What is 2+2?"}}
	client := &responses.Client{BaseURL: server.URL}
	turn, err := client.Complete(context.Background(), &chat.Request{Model: "m", Messages: []chat.Message{question}}, chat.Listener{})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(turn.Message.Text)
	// Output: 4
}
