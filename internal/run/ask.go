package run

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/aldrinleal/garrascript/internal/status"
	"github.com/aldrinleal/garrascript/openrouter/chat"
)

// ask gets the next turn. After a refusal it asks for less, or asks another
// model, where the job allows that.
func (r *run) ask(ctx context.Context) (turn *chat.Turn, err error) {
	r.streamed = false
	if r.turns == 0 && r.Offer.Confirm != nil {
		turn, err = r.completeOnGuess(ctx)
	} else {
		turn, err = r.complete(ctx, nil)
	}
	for refusal := (*chat.Error)(nil); errors.As(err, &refusal) && !r.streamed; turn, err = r.complete(ctx, nil) {
		refusesTools := refusal.Kind == chat.NoTools && len(r.request.Tools) > 0
		isUnavailable := refusal.Kind == chat.NoModel || refusal.Kind == chat.Unavailable || refusal.Kind == chat.RateLimited
		switch {
		case refusesTools && !r.needsTools() && r.turns == 0:
			r.Log.Detail("the model refuses tools; asking again without them")
			r.request.Tools = nil
		case refusal.Kind == chat.Rejected && r.request.Format != nil:
			r.Log.Detail(err.Error() + "; asking again without the format")
			r.formatRefused, r.request.Format = true, nil
		case (refusesTools || isUnavailable) && len(r.fallbacks) > 0:
			r.Log.Detail(fmt.Sprintf("%s: %v; trying %s", r.request.Model, err, r.fallbacks[0]))
			r.fallBack()
		case refusesTools:
			return nil, status.Unavailable.Errorf("the script needs tools, and %s refuses them: %w", r.request.Model, err).
				WithHint("%s", cmp.Or(refusal.Hint, "choose a model that can call tools, with --model"))
		default:
			return nil, err
		}
	}
	return turn, err
}

// fallBack moves on to the next model for the rest of the run. It would
// refuse the signed reasoning of another.
func (r *run) fallBack() {
	r.request.Model, r.fallbacks = r.fallbacks[0], r.fallbacks[1:]
	r.formatRefused = false
	r.askForFormat(r.wantsFormat)
	r.listTools()
	r.request.Messages = slices.Clone(r.request.Messages)
	for i := range r.request.Messages {
		m := &r.request.Messages[i]
		m.Opaque, m.Calls = nil, slices.Clone(m.Calls)
		for j := range m.Calls {
			m.Calls[j].Opaque = nil
		}
	}
}

// complete makes one request. If there is a gate, nothing of the reply is
// shown unless it opens.
func (r *run) complete(ctx context.Context, gate func() error) (*chat.Turn, error) {
	if gate == nil {
		gate = func() error { return nil }
	}
	on := chat.Listener{
		Reasoning: func(text string) {
			if gate() == nil {
				r.Log.Detail("reasoning: " + strings.TrimSpace(text))
			}
		},
		Wasted: r.Account.waste,
		Retry: func(err error, wait time.Duration) {
			if wait == 0 { // the request is changed, which its author should know
				r.Log.Activity(err.Error())
				return
			}
			r.Log.Detail(fmt.Sprintf("%v; trying again in %v", err, wait.Round(time.Millisecond)))
			r.Log.Wait("trying " + r.request.Model + " again")
		},
	}
	if r.Admit != nil {
		on.Admit = r.admit
	}
	if r.streams() {
		on.Text = func(text string) error {
			if err := gate(); err != nil {
				return err
			}
			r.streamed = true
			return r.out.text(text)
		}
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

// admit waits for a request's turn, by when other jobs may have spent the budget.
func (r *run) admit(ctx context.Context) (func(chat.Attempt) bool, error) {
	done, err := r.Admit(ctx, r.request.Model)
	if err != nil {
		return nil, err
	}
	if err := r.Account.checkBudget(); err != nil {
		done(chat.Attempt{})
		return nil, err
	}
	return done, nil
}

func describeTurn(n int, asked string, turn *chat.Turn, took time.Duration) string {
	line := fmt.Sprintf("turn %d: %s, %v", n, cmp.Or(turn.Model, asked), took.Round(time.Millisecond))
	if usage := (*Usage)(nil).plus(turn.Usage); usage != nil {
		line += ", " + usage.String()
	}
	return line
}
