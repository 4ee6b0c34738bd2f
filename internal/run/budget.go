package run

import (
	"errors"
	"math"
	"strconv"
	"sync"

	"github.com/aldrinleal/garrascript/internal/status"
	"github.com/aldrinleal/garrascript/openrouter/chat"
)

// A Budget bounds what any number of runs may cost together.
type Budget struct {
	Max *float64 // dollars; nil for no limit

	mu    sync.Mutex
	spent float64
	blind bool // a turn's cost went unreported
}

// ErrBudget is in the error of a run that the cost limit ended.
var ErrBudget = errors.New("the cost limit")

// check fails if no further request may start.
func (b *Budget) check() error {
	b.mu.Lock()
	defer b.mu.Unlock()
	const rounding = 1e-12 // 0.1 + 0.7 must reach 0.8
	switch {
	case b.Max == nil:
	case b.blind:
		return status.NoAnswer.Errorf("%w cannot be kept: the provider reports no cost", ErrBudget).
			WithHint("bound the run with --max-tokens and --max-turns instead")
	case b.spent+rounding >= *b.Max:
		return status.NoAnswer.Errorf("%w of %s is reached: %s is spent", ErrBudget, dollars(*b.Max), dollars(b.spent)).
			WithHint("--max-cost changes it")
	}
	return nil
}

// charge fails if the turn leaves the spending unknown.
func (b *Budget) charge(u *chat.Usage) error {
	known := u != nil && u.Cost != nil
	b.mu.Lock()
	if b.blind = b.blind || !known; known {
		b.spent += *u.Cost
	}
	b.mu.Unlock()
	if known {
		return nil
	}
	return b.check()
}

// dollars formats an amount to the millionth.
func dollars(amount float64) string {
	return "$" + strconv.FormatFloat(math.Round(amount*1e6)/1e6, 'f', -1, 64)
}
