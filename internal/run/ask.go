package run

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/aldrinleal/garrascript/internal/status"
	"github.com/aldrinleal/garrascript/openrouter/chat"
)

// ask gets the next turn. After a refusal it asks for less, or asks another
// model, where the job allows that.
func (r *run) ask(ctx context.Context) (turn *chat.Turn, err error) {
	r.told = false
	if r.turns == 0 && r.Offer.Confirm != nil {
		turn, err = r.completeOnGuess(ctx)
	} else {
		turn, err = r.complete(ctx, nil)
	}
	for refusal := (*chat.Error)(nil); errors.As(err, &refusal) && !r.told; turn, err = r.complete(ctx, nil) {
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

var errGuessedWrong = errors.New("the tools have changed")

// completeOnGuess asks while the offered tools are being confirmed. Nothing of
// the reply is used before they are, and if they differ it asks again.
func (r *run) completeOnGuess(ctx context.Context) (*chat.Turn, error) {
	guessCtx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	var live []Tool
	confirm := sync.OnceValue(func() (err error) {
		if live, err = r.Offer.Confirm(ctx); err == nil && !slices.EqualFunc(live, r.Offer.Tools, looksAlike) {
			err = errGuessedWrong
		}
		if err != nil {
			cancel(err)
		}
		return err
	})
	if r.Account.Budget.Max != nil { // a discarded reply would cost what nobody counts
		if err := confirm(); err != nil && err != errGuessedWrong {
			return nil, err
		}
		r.offer(live)
		return r.complete(ctx, nil)
	}
	go confirm()

	turn, err := r.complete(guessCtx, confirm)
	verdict := confirm()
	r.offer(live)
	switch verdict {
	case nil:
		return turn, err
	case errGuessedWrong:
		r.Log.Detail("the tools have changed; asking again")
		return r.complete(ctx, nil)
	}
	return nil, verdict
}

// looksAlike reports whether a model could not tell a from b.
func looksAlike(a, b Tool) bool {
	return a.Name == b.Name && a.Description == b.Description && bytes.Equal(a.Schema, b.Schema)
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
			r.told = true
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
