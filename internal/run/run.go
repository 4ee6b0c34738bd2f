// Package run holds the tool loop: it asks a model, runs the tools that it
// calls, and ends with an answer and a status. It knows no wire format.
package run

import (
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
	Model   chat.Model
	Request chat.Request // the first, less its tools

	Offer      Offer // the tools besides exit and write
	NoTools    bool  // offer none
	NeedsTools bool  // fail, rather than do without, if the model refuses them
	Predicate  bool  // the run must end in exit with a code
	MaxTurns   int

	Stdout, Stderr io.Writer
	Stream         bool // print text as it arrives
	Log            Log
}

// An Offer is a set of tools.
type Offer struct {
	Tools []Tool
	// Confirm is set if Tools is a guess. It waits for the real ones.
	Confirm func(context.Context) ([]Tool, error)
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
	for range j.MaxTurns {
		err := r.step(ctx)
		if end := (*exit)(nil); errors.As(err, &end) {
			return end.code, nil
		} else if err != nil {
			return 0, err
		}
	}
	return 0, status.NoAnswer.Errorf("no answer within %d model turns", j.MaxTurns).WithHint("--max-turns raises the limit")
}

// A run is a job in progress.
type run struct {
	*Job
	request chat.Request
	tools   []Tool
	out     output

	turns    int
	reminded bool
	answer   string // what a model said before it gave its verdict
}

func (j *Job) start() *run {
	r := &run{Job: j, request: j.Request, out: output{stdout: j.Stdout, stderr: j.Stderr}}
	r.request.Messages = slices.Clip(r.request.Messages)
	r.offer(j.Offer.Tools)
	return r
}

// builtins counts the tools that every run offers.
const builtins = 2

func (r *run) offer(tools []Tool) {
	if r.NoTools {
		return
	}
	r.tools = append([]Tool{exitTool(r.Predicate), writeTool(&r.out)}, tools...)
	r.request.Tools = make([]chat.Tool, len(r.tools))
	for i, tool := range r.tools {
		r.request.Tools[i] = tool.Tool
	}
}

func (r *run) add(m chat.Message) { r.request.Messages = append(r.request.Messages, m) }

// step takes one turn. It returns an *exit when the run is done.
func (r *run) step(ctx context.Context) error {
	turn, err := r.ask(ctx)
	if err != nil {
		return err
	}
	said := turn.Message.Text.String()
	switch {
	case turn.Finish == chat.CutOff:
		if err := r.print(said); err != nil {
			return err
		}
		return status.NoAnswer.Errorf("the answer was cut off by the token limit").WithHint("raise --max-tokens, or shorten the input")
	case turn.Finish == chat.Filtered && turn.Refusal != "":
		return status.NoAnswer.Errorf("the model refused: %s", turn.Refusal)
	case turn.Finish == chat.Filtered:
		return status.NoAnswer.Errorf("the answer was stopped by a content filter")
	case len(turn.Message.Calls) > 0:
		return r.resolve(ctx, turn.Message)
	case r.Predicate:
		return r.remind(turn.Message)
	case isBlank(said) && !r.out.exact:
		return status.NoAnswer.Errorf("the model's answer is empty")
	}
	return r.finish(said, &exit{})
}

// remind gives a predicate that answered in prose one more chance.
func (r *run) remind(prose chat.Message) error {
	if r.reminded {
		return status.NoAnswer.Errorf("no verdict: the model did not call exit, even when reminded").
			WithHint("if the script is not meant to give a verdict, set predicate: false")
	}
	r.reminded = true
	if said := prose.Text.String(); !isBlank(said) {
		r.answer = said
		r.add(prose)
	}
	r.add(chat.Message{Role: chat.User, Text: chat.Text{"Now give your verdict: call the exit tool with its code."}})
	return nil
}

// finish prints the answer and ends the run.
func (r *run) finish(answer string, end *exit) error {
	if err := r.print(answer); err != nil {
		return err
	}
	return end
}

// print prints an answer, unless it was printed as it arrived.
func (r *run) print(answer string) error {
	if r.Stream {
		return nil
	}
	if err := r.out.text(answer); err != nil {
		return err
	}
	return r.out.endText()
}

func isBlank(text string) bool { return strings.TrimSpace(text) == "" }
