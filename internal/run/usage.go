package run

import (
	"cmp"
	"fmt"
	"time"

	"github.com/aldrinleal/garrascript/openrouter/chat"
)

func describeTurn(n int, asked string, turn *chat.Turn, took time.Duration) string {
	line := fmt.Sprintf("turn %d: %s, %v", n, cmp.Or(turn.Model, asked), took.Round(time.Millisecond))
	if u := turn.Usage; u != nil {
		line += fmt.Sprintf(", %d tokens in, %d out", u.PromptTokens, u.CompletionTokens)
		if u.Cost != nil {
			line += fmt.Sprintf(", $%.6f", *u.Cost)
		}
	}
	return line
}
