package run

import (
	"crypto/sha256"
	"fmt"
	"testing"

	"github.com/aldrinleal/garrascript/openrouter/chat"
)

// Stored batch results hold these hashes, so what is hashed is pinned here.
func TestHashIsStable(t *testing.T) {
	temperature := 0.5
	job := Job{
		Request: chat.Request{
			Model: "a", MaxTokens: 9, Temperature: &temperature, Reasoning: chat.Reasoning{Effort: "low"}, Extra: []byte("{}"),
			Messages: []chat.Message{{Role: chat.System, Text: chat.Text{"S"}}, {Role: chat.User, Text: chat.Text{"U", "V"}}},
		},
		Fallbacks: []string{"b"}, Predicate: true, Schema: &Schema{Format: chat.Format{Schema: []byte("{}")}},
	}
	sum := sha256.Sum256([]byte("model 1\namodel 1\nbsystem 1\nSuser 2\nUVtemperature 3\n0.5reasoning 3\nlowextra 2\n{}schema 2\n{}predicate 4\ntrue"))
	if got, want := job.Hash(), fmt.Sprintf("%x", sum[:16]); got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}
