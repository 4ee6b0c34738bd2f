// Package run holds the tool loop: it asks a model, runs the tools that it
// calls, and ends with an answer and a status. It knows no wire format.
package run

import (
	"cmp"
	"context"
	"errors"
	"io"
	"slices"
	"strings"

	"github.com/aldrinleal/garrascript/internal/status"
	"github.com/aldrinleal/garrascript/openrouter/chat"
)

// A Job is everything that one run touches.
type Job struct {
	Model     chat.Model
	Request   chat.Request // the first, less its tools and format
	Fallbacks []string     // the models to try, in order, when one is unavailable

	Tools      []Tool              // its own, besides exit and write
	Offer      Offer               // those of MCP servers
	Redact     func(string) string // applied to what tools return; may be nil
	Note       string              // about the tools, for the system message
	NoTools    bool                // offer none
	NeedsTools bool                // the prompt asks for exit or write
	Predicate  bool                // the run must end in exit with a code
	Schema     *Schema             // nil if the answer is free text
	Account    *Account
	// Admit, if set, paces the requests of many jobs; see [chat.Listener].
	Admit func(ctx context.Context, model string) (done func(chat.Attempt) bool, err error)

	Stdout io.Writer // nil to keep the output in Account
	Stderr io.Writer
	Stream bool // print text as it arrives
	Log    Log
}

// An Offer is a set of tools.
type Offer struct {
	Tools []Tool
	// Confirm is set if Tools is a guess. It waits for the real ones.
	Confirm func(context.Context) ([]Tool, error)
}

// Certain returns the real tools.
func (o Offer) Certain(ctx context.Context) ([]Tool, error) {
	if o.Confirm == nil {
		return o.Tools, nil
	}
	return o.Confirm(ctx)
}

// A Log hears how a run goes.
type Log interface {
	// Wait names what the run waits for, until it next prints or logs.
	Wait(what string)
	// Activity tells of a tool call in one line.
	Activity(line string)
	// Detail tells what only a verbose run shows.
	Detail(text string)
}

// FirstRequest returns the request that Run starts with.
func (j *Job) FirstRequest() *chat.Request { return &j.start().request }

// Run returns the status that the model chose, which is 0 unless it called
// exit, or else why there is no whole answer.
func (j *Job) Run(ctx context.Context) (int, error) {
	r := j.start()
	for {
		err := r.step(ctx)
		if end := (*exit)(nil); errors.As(err, &end) {
			return end.code, nil
		} else if err != nil {
			return 0, WithStatus(err)
		}
	}
}

// A run is a job in progress.
type run struct {
	*Job
	request   chat.Request
	fallbacks []string
	tools     []Tool
	out       output

	turns         int
	streamed      bool // some text of the current turn has been streamed
	wantsFormat   bool
	formatRefused bool // by the current model
	repairs       int
	reminded      bool
	answer        string // so far; a verdict may be yet to come
}

func (j *Job) start() *run {
	r := &run{Job: j, request: j.Request, fallbacks: j.Fallbacks}
	r.out = output{stdout: j.Stdout, stderr: j.Stderr, reserved: j.Schema != nil}
	if j.Stdout == nil {
		r.out.stdout, r.out.bare = capture{j.Account}, true
	}
	r.request.Messages = slices.Clip(r.request.Messages)
	if j.Note != "" {
		r.instruct(j.Note)
	}
	if j.Schema != nil {
		r.instruct(j.Schema.instruction())
	}
	r.offer(j.Offer.Tools)
	return r
}

// instruct adds text to the system message.
func (r *run) instruct(text string) {
	system, rest := chat.Text{text}, r.request.Messages
	if rest[0].Role == chat.System {
		system, rest = slices.Concat(rest[0].Text, chat.Text{"\n\n", text}), rest[1:]
	}
	r.request.Messages = slices.Concat([]chat.Message{{Role: chat.System, Text: system}}, rest)
}

// builtins counts the tools that every run offers.
const builtins = 2

func (r *run) offer(tools []Tool) {
	if !r.NoTools {
		r.tools = append([]Tool{exitTool(r.Predicate), writeTool(&r.out)}, r.Tools...)
		// A server that is named "script" must not take a script's place.
		for _, tool := range tools {
			if !slices.ContainsFunc(r.Tools, func(own Tool) bool { return own.Name == tool.Name }) {
				r.tools = append(r.tools, tool)
			}
		}
	}
	r.askForFormat(!r.needsTools())
	r.listTools()
}

func (r *run) listTools() {
	r.request.Tools = make([]chat.Tool, len(r.tools))
	for i, tool := range r.tools {
		r.request.Tools[i] = tool.Tool
	}
}

func (r *run) needsTools() bool {
	return !r.NoTools && (r.NeedsTools || r.Predicate || len(r.tools) > builtins)
}

func (r *run) add(m chat.Message) { r.request.Messages = append(r.request.Messages, m) }

// step takes one turn. It returns an *exit when the run is done.
func (r *run) step(ctx context.Context) error {
	if err := r.Account.startTurn(); err != nil {
		return err
	}
	turn, err := r.ask(ctx)
	if err != nil {
		return err
	}
	r.turns++
	if err := r.Account.endTurn(r.request.Model, turn); err != nil {
		return err
	}
	switch {
	case turn.Finish == chat.CutOff:
		if r.Schema == nil {
			err = r.print(turn.Message.Text.String())
		}
		return cmp.Or[error](err, status.NoAnswer.Errorf("the answer was cut off by the token limit").WithHint("raise --max-tokens, or shorten the input"))
	case turn.Finish == chat.Filtered && turn.Refusal != "":
		return status.NoAnswer.Errorf("the model refused: %s", turn.Refusal)
	case turn.Finish == chat.Filtered:
		return status.NoAnswer.Errorf("the answer was stopped by a content filter")
	case len(turn.Message.Calls) > 0:
		return r.resolve(ctx, turn.Message)
	}
	return r.takeAnswer(turn.Message)
}

func isBlank(text string) bool { return strings.TrimSpace(text) == "" }
