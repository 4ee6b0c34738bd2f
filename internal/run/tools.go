package run

import (
	"context"
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/aldrinleal/garrascript/openrouter/chat"
)

// A Tool is something that the model may call.
type Tool struct {
	chat.Tool
	ReadOnly bool // so it may run beside other such tools
	// Call gets the arguments as the model wrote them. A failure that the
	// model should hear of is a Result; an error ends the run.
	Call func(ctx context.Context, arguments string) (Result, error)
}

// A Result is what a tool tells the model.
type Result struct {
	Text   string
	Images []chat.Attachment
	Failed bool
}

// Failf returns the result of a call that failed.
func Failf(format string, args ...any) Result {
	return Result{Text: fmt.Sprintf(format, args...), Failed: true}
}

// MaxResult is how much of a result's text the model gets.
const MaxResult = 256 << 10

// message returns the result as the answer to a call.
func (r Result) message(callID string) chat.Message {
	text := r.Text
	if len(text) > MaxResult {
		end := MaxResult
		for end > MaxResult-utf8.UTFMax && !utf8.RuneStart(text[end]) {
			end--
		}
		text = fmt.Sprintf("%s\n[cut: the result has %d bytes, and the limit is %d KiB]", text[:end], len(text), MaxResult>>10)
	}
	if isBlank(text) {
		text += "[no output]" // some providers refuse a blank message
	}
	if r.Failed {
		text = "error: " + text
	}
	return chat.Message{Role: chat.ToolResult, CallID: callID, Failed: r.Failed, Text: chat.Text{text}}
}

// MaxName is the length of the longest tool name that every provider accepts.
const MaxName = 64

// PortableName spells name, which is not empty, in the characters that every
// provider accepts.
func PortableName(name string) string {
	name = strings.Map(func(r rune) rune {
		if 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' || '0' <= r && r <= '9' || r == '-' {
			return r
		}
		return '_'
	}, name)
	if strings.IndexAny(name, "-0123456789") == 0 {
		return "_" + name
	}
	return name
}
