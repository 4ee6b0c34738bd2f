package tools

import (
	"fmt"
	"strings"

	"github.com/aldrinleal/garrascript/internal/console"
)

// A question must fit on a screen, or its start would scroll out of sight.
const (
	maxQuestion      = 1500 // bytes
	maxQuestionLines = 20
)

// question asks about the whole of a command, or fails if it is too long for that.
func (c command) question() (string, error) {
	var b strings.Builder
	fmt.Fprintf(&b, "the model wants to run this command:\n  %s\n", console.Words(c.argv...))
	if c.stdin != "" {
		b.WriteString("with this stdin:\n")
		for line := range strings.Lines(c.stdin) {
			fmt.Fprintf(&b, "  %s\n", console.Quote(line))
		}
	}
	if b.Len() > maxQuestion || strings.Count(b.String(), "\n") > maxQuestionLines {
		return "", fmt.Errorf("the command and its stdin are too long to show to the user, who is asked about at most %d bytes in %d lines", maxQuestion, maxQuestionLines)
	}
	return b.String() + "Run it?", nil
}
