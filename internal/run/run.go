// Package run holds the tool loop: it asks a model, runs the tools that it
// calls, and ends with an answer and a status. It knows no wire format.
package run

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/aldrinleal/garrascript/internal/status"
	"github.com/aldrinleal/garrascript/openrouter/chat"
)

// A Job is everything that one run touches.
type Job struct {
	Model   chat.Model
	Request chat.Request // the first, less its tools

	NoTools    bool // offer none
	NeedsTools bool // fail, rather than do without, if the model refuses them
	Predicate  bool // the run must end in exit with a code
	MaxTurns   int

	Stdout, Stderr io.Writer
	Stream         bool // print text as it arrives
	Log            Log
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
	if !j.NoTools {
		r.tools = []Tool{exitTool(j.Predicate), writeTool(&r.out)}
	}
	for _, tool := range r.tools {
		r.request.Tools = append(r.request.Tools, tool.Tool)
	}
	return r
}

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

// ask gets the next turn, without tools if the model refuses them and the job
// can do without.
func (r *run) ask(ctx context.Context) (*chat.Turn, error) {
	turn, err := r.complete(ctx)
	if refusal := (*chat.Error)(nil); errors.As(err, &refusal) && refusal.Kind == chat.NoTools && len(r.tools) > 0 {
		if r.NeedsTools || r.Predicate || r.turns > 0 {
			return nil, status.Unavailable.Errorf("the script needs tools, and %s refuses them: %w", r.request.Model, err).
				WithHint("choose a model that can call tools, with --model")
		}
		r.Log.Detail("the model refuses tools; asking again without them")
		r.tools, r.request.Tools = nil, nil
		turn, err = r.complete(ctx)
	}
	r.turns++
	return turn, err
}

func (r *run) complete(ctx context.Context) (*chat.Turn, error) {
	on := chat.Listener{
		Reasoning: func(text string) { r.Log.Detail("reasoning: " + strings.TrimSpace(text)) },
		Retry: func(err error, wait time.Duration) {
			r.Log.Detail(fmt.Sprintf("%v; trying again in %v", err, wait.Round(time.Millisecond)))
			r.Log.Wait("trying " + r.request.Model + " again")
		},
	}
	if r.Stream {
		on.Text = r.out.text
	}
	r.Log.Wait("asking " + r.request.Model)
	start := time.Now()
	turn, err := r.Model.Complete(ctx, &r.request, on)
	if endErr := r.out.endText(); err == nil {
		err = endErr
	}
	if err == nil {
		r.Log.Detail(describeTurn(r.turns+1, r.request.Model, turn, time.Since(start)))
	}
	return turn, err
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
		r.request.Messages = append(r.request.Messages, prose)
	}
	r.request.Messages = append(r.request.Messages, chat.Message{
		Role: chat.User,
		Text: chat.Text{"Now give your verdict: call the exit tool with its code."},
	})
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
