package openrouter

import (
	"strings"
	"testing"

	"github.com/aldrinleal/garrascript/openrouter/chat"
)

func TestExtraAndPDFParser(t *testing.T) {
	const free = `"plugins":[` + freePDFParser
	for extra, want := range map[string]string{
		``:                                   free + `],"stream":true}`,
		`{"max_tokens":9,"model":"x","a":1}`: `"a":1,` + free + `],"stream":true}`,
		`{"plugins":[{"id":"web"}]}`:         free + `,{"id":"web"}],"stream":true}`,
		`{"plugins":[{"id":"file-parser"}]}`: free + `],"stream":true}`,
		`{"stream":false,"plugins":[{"id":"file-parser","pdf":{"engine":"native"}}]}`: `"stream":false,"plugins":[{"id":"file-parser","pdf":{"engine":"native"}}]}`,
	} {
		body, err := new(Client).Body(&chat.Request{
			MaxTokens: 5,
			Extra:     []byte(extra),
			Messages:  []chat.Message{{Role: chat.User, Attachments: []chat.Attachment{{Name: "a", MediaType: "application/pdf"}}}},
		})
		if _, got, _ := strings.Cut(string(body), `"max_completion_tokens":5,`); err != nil || got != want {
			t.Errorf("extra %s: got %s, %v; want %s", extra, got, err, want)
		}
	}
}
