package run

import (
	"bytes"
	"context"
	"errors"
	"slices"
	"sync"

	"github.com/aldrinleal/garrascript/openrouter/chat"
)

var errGuessedWrong = errors.New("the tools have changed")

// completeOnGuess asks while the offered tools are being confirmed. Nothing of
// the reply is used before they are, and if they differ it asks again.
func (r *run) completeOnGuess(ctx context.Context) (*chat.Turn, error) {
	if r.Account.Budget.Max != nil { // a discarded reply would cost what nobody counts
		live, err := r.Offer.Certain(ctx)
		if err != nil {
			return nil, err
		}
		r.offer(live)
		return r.complete(ctx, nil)
	}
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
