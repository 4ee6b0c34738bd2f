package replay

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"

	"github.com/aldrinleal/garrascript/internal/casefile"
	"github.com/aldrinleal/garrascript/internal/run"
	"github.com/aldrinleal/garrascript/internal/status"
	"github.com/aldrinleal/garrascript/openrouter/chat"
)

// A Player answers a run from a case. It never calls what is live.
type Player struct {
	Case *casefile.Case
	// Lenient has it answer requests that differ from the case's, for a
	// caller that compares them afterwards.
	Lenient bool

	name    string
	masks   Masks
	want    []string
	replies []casefile.Reply

	mu       sync.Mutex
	results  []casefile.Result // those not yet given
	requests []string
	calls    int
	fault    error // the first way in which the run left the case
}

// NewPlayer returns a player of c, which errors call name.
func NewPlayer(name string, c *casefile.Case, redact func(string) string) (*Player, error) {
	replies, repliesErr := c.Replies()
	results, resultsErr := c.Results()
	p := &Player{Case: c, name: name, masks: Masks{Redact: redact}, want: c.Requests(), replies: replies, results: results}
	return p, cmp.Or(repliesErr, resultsErr)
}

// Masks implements [Tape].
func (p *Player) Masks() *Masks { return &p.masks }

// Offered returns the names of the tools that the case's requests offer, and
// of those that it has results for.
func (p *Player) Offered() []string {
	var names []string
	add := func(name string) {
		if name != "" && !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	for _, request := range p.want {
		for _, name := range casefile.ToolsOf(request) {
			add(name)
		}
	}
	results, _ := p.Case.Results()
	for _, result := range results {
		add(result.Tool)
	}
	return names
}

// End returns the run's requests, and fails unless it used the whole case and
// nothing more.
func (p *Player) End() ([]string, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if n := len(p.requests); n < len(p.replies) {
		p.leave("the run ended without asking for reply.%d", n+1)
	} else if len(p.results) > 0 {
		p.leave("the run ended without the call that this result answers: %s", p.results[0].Tool+" "+p.results[0].Arguments)
	}
	return p.requests, p.fault
}

// leave notes that the run has left the case. The first such error stays, so
// that no caller of a nested script can get past it.
func (p *Player) leave(format string, args ...any) error {
	if p.fault == nil {
		p.fault = status.NoAnswer.Errorf("%s: %s", p.name, fmt.Sprintf(format, args...))
	}
	return p.fault
}

// Model implements [Tape].
func (p *Player) Model(_ chat.Model, opening Opening) chat.Model {
	return modelFunc(func(_ context.Context, req *chat.Request, on chat.Listener) (*chat.Turn, error) {
		turn, thought, err := p.answer(p.masks.spell(req, opening))
		if thought != "" && on.Reasoning != nil {
			on.Reasoning(thought)
		}
		if text := turn.Message.Text.String(); text != "" && on.Text != nil {
			err = cmp.Or(on.Text(text), err)
		}
		if err != nil {
			return nil, err
		}
		return &turn, nil
	})
}

func (p *Player) answer(request string) (turn chat.Turn, thought string, err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.requests = append(p.requests, request)
	n := len(p.requests)
	if n > len(p.replies) {
		p.leave("the run makes request %d, and there is no reply.%[1]d", n)
	} else if differs := casefile.CompareRequest(p.want, n, request); differs != nil && !p.Lenient {
		p.leave("%v", differs)
	} else if p.replies[n-1].Status != 0 {
		p.leave("reply.%d is a raw response, which cannot be replayed; write fail KIND MESSAGE", n)
	}
	if p.fault != nil {
		return turn, "", p.fault
	}
	return p.play(p.replies[n-1])
}

func (p *Player) play(reply casefile.Reply) (turn chat.Turn, thought string, err error) {
	turn = chat.Turn{Message: chat.Message{Role: chat.Assistant}, Model: reply.Model, Usage: reply.Usage}
	brokeOff := &chat.Error{Kind: chat.Unavailable, Msg: "the reply broke off before the end"}
	for _, step := range reply.Steps {
		text := p.masks.reveal(step.Text)
		switch step.Kind {
		case casefile.Text:
			turn.Message.Text = append(turn.Message.Text, text)
		case casefile.Reasoning:
			thought += text
		case casefile.ToolCall:
			p.calls++
			call := chat.Call{ID: cmp.Or(step.ID, fmt.Sprint("call_", p.calls)), Name: step.Tool, Arguments: cmp.Or(text, "{}")}
			turn.Message.Calls = append(turn.Message.Calls, call)
		case casefile.Stall:
			return turn, thought, status.TimedOut.Errorf("the time limit has passed")
		case casefile.Drop:
			return turn, thought, brokeOff
		}
	}
	switch reply.Finish {
	case "", "stop", "tool_calls":
	case "length":
		turn.Finish = chat.CutOff
	case "content_filter":
		turn.Finish = chat.Filtered
	default:
		err = brokeOff
	}
	if f := reply.Failure; f != nil {
		err = &chat.Error{Kind: f.Kind, Msg: p.masks.reveal(f.Msg)}
	}
	return turn, thought, err
}

// Tool implements [Tape].
func (p *Player) Tool(live run.Tool) run.Tool {
	return run.Tool{Tool: live.Tool, Call: func(_ context.Context, arguments string) (run.Result, error) {
		p.mu.Lock()
		defer p.mu.Unlock()
		arguments = p.masks.Hide(arguments)
		i := slices.IndexFunc(p.results, func(r casefile.Result) bool {
			return cmp.Or(r.Tool, live.Name) == live.Name && cmp.Or(r.Arguments, arguments) == arguments
		})
		if i < 0 {
			return run.Result{}, p.leave("there is no result for the call %s %s", live.Name, arguments)
		}
		kept := p.results[i]
		p.results = slices.Delete(p.results, i, i+1)
		if kept.Outage != "" {
			return run.Result{}, status.Unavailable.Errorf("%s", p.masks.reveal(kept.Outage))
		}
		return run.Result{Text: p.masks.reveal(kept.Text), Images: kept.Images, Failed: kept.Failed}, nil
	}}
}
