package replay

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync"

	"github.com/aldrinleal/garrascript/internal/casefile"
	"github.com/aldrinleal/garrascript/internal/run"
	"github.com/aldrinleal/garrascript/openrouter/chat"
)

// A Recorder keeps what passes between a run and the world.
type Recorder struct {
	masks Masks

	mu     sync.Mutex
	inputs []func(*casefile.Case)
	events []func(*casefile.Case) // run at the end, when every mask is known
}

// NewRecorder returns a recorder that keeps out what redact takes out.
func NewRecorder(redact func(string) string) *Recorder {
	return &Recorder{masks: Masks{Redact: redact}}
}

// Masks implements [Tape].
func (r *Recorder) Masks() *Masks { return &r.masks }

// Input keeps a file that the run read; "-" is stdin.
func (r *Recorder) Input(path string, data []byte) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.inputs = append(r.inputs, func(c *casefile.Case) { c.AddInput(path, r.masks.Hide(string(data))) })
}

func (r *Recorder) keep(event func(*casefile.Case)) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.events = append(r.events, event)
}

// Fill adds the recording to c, and reports whether a model was asked.
func (r *Recorder) Fill(c *casefile.Case) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, add := range slices.Concat(r.inputs, r.events) {
		add(c)
	}
	return len(r.events) > 0
}

// Model implements [Tape].
func (r *Recorder) Model(live chat.Model, opening Opening) chat.Model {
	return modelFunc(func(ctx context.Context, req *chat.Request, on chat.Listener) (*chat.Turn, error) {
		asked, reply := *req, casefile.Reply{Steps: []casefile.Step{{Kind: casefile.Stall}}}
		r.keep(func(c *casefile.Case) { c.AddExchange(r.masks.spell(&asked, opening), r.hideReply(reply)) })
		var streamed strings.Builder
		if tell := on.Text; tell != nil {
			on.Text = func(text string) error {
				streamed.WriteString(text)
				return tell(text)
			}
		}
		turn, err := live.Complete(ctx, req, on)
		if ctx.Err() == nil { // otherwise the time limit came first, and it stays a stall
			r.mu.Lock()
			defer r.mu.Unlock()
			reply = replyOf(turn, err, streamed.String())
		}
		return turn, err
	})
}

func replyOf(turn *chat.Turn, err error, streamed string) (reply casefile.Reply) {
	say := func(text string) {
		if text != "" {
			reply.Steps = append(reply.Steps, casefile.Step{Kind: casefile.Text, Text: text})
		}
	}
	if err != nil {
		failure := &chat.Error{Kind: chat.Unavailable}
		errors.As(err, &failure)
		say(streamed)
		reply.Failure = &chat.Error{Kind: failure.Kind, Msg: err.Error()}
		return reply
	}
	say(turn.Message.Text.String())
	for _, call := range turn.Message.Calls {
		reply.Steps = append(reply.Steps, casefile.Step{Kind: casefile.ToolCall, Tool: call.Name, Text: call.Arguments, ID: call.ID})
	}
	reply.Finish = [...]string{chat.CutOff: "length", chat.Filtered: "content_filter"}[turn.Finish]
	reply.Model, reply.Usage = turn.Model, turn.Usage
	return reply
}

func (r *Recorder) hideReply(reply casefile.Reply) casefile.Reply {
	for i := range reply.Steps {
		reply.Steps[i].Text = r.masks.Hide(reply.Steps[i].Text)
	}
	if reply.Failure != nil {
		reply.Failure.Msg = r.masks.Hide(reply.Failure.Msg)
	}
	return reply
}

// Tool implements [Tape].
func (r *Recorder) Tool(live run.Tool) run.Tool {
	taped := live
	taped.Call = func(ctx context.Context, arguments string) (run.Result, error) {
		result, err := live.Call(ctx, arguments)
		r.keep(func(c *casefile.Case) {
			hide := r.masks.Hide
			kept := casefile.Result{Tool: live.Name, Arguments: hide(arguments), Text: hide(result.Text), Images: result.Images, Failed: result.Failed}
			if err != nil {
				kept.Outage = hide(err.Error())
			}
			c.AddResult(kept)
		})
		return result, err
	}
	return taped
}
