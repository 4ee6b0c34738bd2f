package cli

import (
	"context"
	"io"

	"github.com/aldrinleal/garrascript/internal/await"
	"github.com/aldrinleal/garrascript/internal/conversation"
	"github.com/aldrinleal/garrascript/internal/session"
	"github.com/aldrinleal/garrascript/internal/settings"
	"github.com/aldrinleal/garrascript/internal/status"
)

// openConversation returns the conversation that the run continues, or nil. It
// gives set the conversation's provider and model.
func (c *command) openConversation(set *settings.Settings, scriptName string) (*conversation.Conversation, error) {
	switch {
	case set.Conversation == "" && !set.Chat:
		return nil, nil
	case set.Each != settings.NoBatch:
		return nil, status.Usage.Errorf("--conversation and --chat do not go with --each, whose lines know nothing of one another")
	case set.Record != "" || set.Replay != "":
		return nil, errConversationInCase
	case set.Chat && set.JSON, set.Chat && set.DryRun:
		return nil, status.Usage.Errorf("--chat does not go with --json or --dry-run")
	case set.Chat && !c.console.CanAsk(c.OpenTerminal):
		return nil, status.Usage.Errorf("--chat needs a terminal").WithHint("--conversation=<file> continues a run without one")
	case set.Conversation == "":
		return conversation.New(c.secrets), nil
	}
	talk, err := conversation.Open(set.Conversation, c.secrets)
	if err != nil {
		return nil, err
	}
	passedOver, err := set.Continue(talk.Provider, talk.Models)
	if err != nil {
		talk.Close()
		return nil, status.BadInput.Errorf("%s %w", scriptName, err).WithHint("--provider moves the conversation, and all that was said in it, to another")
	}
	if passedOver != "" {
		c.console.Warn(set.Conversation + " stays with the provider " + talk.Provider + ", whatever " + passedOver + " says; --provider moves it")
	}
	return talk, nil
}

var errConversationInCase = status.Usage.Errorf("a conversation cannot be recorded or replayed; a case holds one run")

// chat asks for the next message after each answer, and runs it as call, until
// Ctrl-D or a verdict. It returns the status of the last run.
func (c *command) chat(ctx context.Context, p *session.Program, call session.Call) (int, error) {
	c.console.Activity("type the next message; Ctrl-D ends the chat")
	code := 0
	for {
		message, err := await.Result(ctx, 0, func() (string, error) { return c.console.ReadMessage(c.OpenTerminal) })
		if err == io.EOF {
			return code, nil
		}
		if err != nil {
			return 0, status.BadInput.Errorf("the terminal could not be read: %w", err)
		}
		call.Message = message
		outcome := p.Run(ctx, call)
		code = outcome.Status
		cannotGoOn := ctx.Err() != nil || status.Is(outcome.Err, status.BadOutput)
		switch {
		case cannotGoOn || isVerdict(p, outcome):
			return code, outcome.Err
		case outcome.Err != nil:
			// The conversation is as it was before the message, so the user can try again.
			failure := status.Of(outcome.Err)
			c.console.Fail(failure.Error(), failure.Hint)
		}
	}
}

// isVerdict reports whether a run ended with a status that the model chose.
func isVerdict(p *session.Program, outcome session.Outcome) bool {
	gaveStatus := outcome.Status != 0 || p.Settings.Predicate
	return outcome.Err == nil && gaveStatus
}
