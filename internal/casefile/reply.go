package casefile

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/aldrinleal/garrascript/openrouter/chat"
)

// A Reply is the answer to one request: a model's turn, or, where Status
// is set, an HTTP response given byte for byte.
type Reply struct {
	Steps   []Step
	Headers []Field
	Status  int

	Finish  string      // empty for the natural reason; "none" for a turn that never finishes
	Model   string      // empty for the model that was asked
	Usage   *chat.Usage // nil if unreported
	Failure *chat.Error // ends the turn; a case holds only its kind and message
}

// A Step is one thing that happens in the course of a reply.
type Step struct {
	Kind Kind
	Tool string // for a ToolCall
	Text string // for a ToolCall, its arguments
	ID   string // for a ToolCall; empty to number it
}

// A Kind is the directive that a [Step] is written with.
type Kind string

// The kinds of [Step].
const (
	Text      Kind = "text"
	Reasoning Kind = "reasoning"
	ToolCall  Kind = "call"
	Body      Kind = "body"   // bytes of a JSON response
	Stream    Kind = "stream" // bytes of an event stream
	Stall     Kind = "stall"  // silence on an open connection
	Drop      Kind = "drop"   // the connection breaks
)

// failureKinds names each [chat.Kind] in a fail directive.
var failureKinds = []string{
	chat.Rejected:    "rejected",
	chat.BadKey:      "key",
	chat.NoCredit:    "credit",
	chat.NoModel:     "model",
	chat.NoTools:     "tools",
	chat.RateLimited: "rate",
	chat.Unavailable: "unavailable",
	chat.Unsendable:  "unsendable",
}

// ParseReply reads the directives of a reply section.
// A mistake is an [*Error] that gives name as its file.
func ParseReply(name, directives string) (Reply, error) {
	reply, err := parseReply(directives)
	if err != nil {
		err.File = name
		return Reply{}, err
	}
	return reply, nil
}

func parseReply(directives string) (Reply, *Error) {
	var r Reply
	var isTurn bool
	err := eachDirective(directives, func(verb, rest string, below []string) (int, error) {
		taken, err := r.parseDirective(verb, rest, below)
		switch verb {
		case "text", "reasoning", "call", "finish", "model", "usage", "fail":
			isTurn = true
		}
		if err == nil && isTurn && r.Status != 0 {
			return 0, errors.New("a reply is a model's turn or a raw response (http, body, stream), not both")
		}
		return taken, err
	})
	if err != nil {
		return Reply{}, err
	}
	return r, nil
}

// eachDirective passes over blank lines and comments. parse reports how many
// lines it took from below.
func eachDirective(text string, parse func(verb, rest string, below []string) (int, error)) *Error {
	lines := strings.Split(text, "\n")
	for i := 0; i < len(lines); i++ {
		verb, rest := cutWord(lines[i])
		if verb == "" || verb[0] == '#' {
			continue
		}
		taken, err := parse(verb, rest, lines[i+1:])
		if i += taken; err != nil {
			return errorAt(i+1, "%v", err)
		}
	}
	return nil
}

// parseDirective reports how many lines it took from below.
func (r *Reply) parseDirective(verb, rest string, below []string) (taken int, err error) {
	step := Step{Kind: Kind(verb)}
	switch step.Kind {
	case Text, Reasoning:
	case ToolCall:
		if step.Tool, rest = cutWord(rest); step.Tool == "" {
			return 0, errors.New("want call NAME ARGUMENTS")
		}
		if step.Tool, err = parseInline(step.Tool); err != nil {
			return 0, err
		}
	case "id":
		if len(r.Steps) == 0 || r.Steps[len(r.Steps)-1].Kind != ToolCall {
			return 0, errors.New("id goes below a call")
		}
		r.Steps[len(r.Steps)-1].ID, taken, err = parseText(rest, below)
		return taken, err
	case "fail":
		name, message := cutWord(rest)
		kind := slices.Index(failureKinds, name)
		if kind < 0 {
			return 0, errors.New("want fail KIND MESSAGE, where KIND is one of: " + strings.Join(failureKinds, " "))
		}
		r.Failure = &chat.Error{Kind: chat.Kind(kind)}
		r.Failure.Msg, taken, err = parseText(message, below)
		return taken, err
	case Body, Stream:
		if r.Status == 0 {
			r.Status = 200
		}
	case Stall, Drop:
		if rest != "" {
			return 0, fmt.Errorf("%s takes no value", verb)
		}
		below = nil
	default:
		return 0, r.parseProperty(verb, rest)
	}
	step.Text, taken, err = parseText(rest, below)
	r.Steps = append(r.Steps, step)
	return taken, err
}

func (r *Reply) parseProperty(verb, value string) (err error) {
	switch verb {
	case "finish":
		r.Finish = value
	case "model":
		r.Model, err = parseInline(value)
	case "usage":
		r.Usage, err = parseUsage(strings.Fields(value))
	case "http":
		if r.Status, err = strconv.Atoi(value); err != nil || r.Status < 200 || r.Status > 599 {
			return errors.New("http takes a status from 200 to 599")
		}
	case "header":
		name, text, ok := strings.Cut(value, ":")
		if !ok || name == "" {
			return errors.New("want header Name: value")
		}
		r.Headers = append(r.Headers, Field{name, strings.TrimSpace(text)})
	default:
		return fmt.Errorf("unknown directive %q; want text, reasoning, call, id, finish, usage, model, fail, http, header, body, stream, stall or drop", verb)
	}
	if value == "" {
		return fmt.Errorf("%s needs a value", verb)
	}
	return err
}

func parseUsage(words []string) (*chat.Usage, error) {
	errUsage := errors.New("want usage PROMPT_TOKENS COMPLETION_TOKENS [COST]")
	if len(words) != 2 && len(words) != 3 {
		return nil, errUsage
	}
	prompt, err1 := strconv.ParseUint(words[0], 10, 30)
	completion, err2 := strconv.ParseUint(words[1], 10, 30)
	if err1 != nil || err2 != nil {
		return nil, errUsage
	}
	usage := &chat.Usage{PromptTokens: int(prompt), CompletionTokens: int(completion)}
	if len(words) == 3 {
		cost, err := strconv.ParseFloat(words[2], 64)
		if err != nil || math.IsNaN(cost) || math.IsInf(cost, 0) {
			return nil, errUsage
		}
		usage.Cost = &cost
	}
	return usage, nil
}

func cutWord(line string) (word, rest string) {
	line = strings.Trim(line, " \t")
	if i := strings.IndexAny(line, " \t"); i >= 0 {
		return line[:i], strings.TrimLeft(line[i:], " \t")
	}
	return line, ""
}
