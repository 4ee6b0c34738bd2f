package run

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
	"sync"
	"time"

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
		return status.NoAnswer.Errorf("%w of %s is reached: %s is spent", ErrBudget, Dollars(*b.Max), Dollars(b.spent)).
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

// Dollars formats an amount to the millionth.
func Dollars(amount float64) string {
	return "$" + strconv.FormatFloat(math.Round(amount*1e6)/1e6, 'f', -1, 64)
}

// An Account holds a run to its limits, and keeps what it has done. It may be
// read while the run goes on, as after a time limit.
type Account struct {
	MaxTurns int
	Budget   *Budget

	mu          sync.Mutex
	turns       int
	report      Report
	costUnknown bool
	content     strings.Builder
}

// startTurn fails if the limits allow no further turn.
func (a *Account) startTurn() error {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.turns == a.MaxTurns {
		return status.NoAnswer.Errorf("no answer within the turn limit of %d", a.MaxTurns).WithHint("--max-turns raises the limit")
	}
	a.turns++
	return a.Budget.check()
}

func (a *Account) endTurn(asked string, turn *chat.Turn) error {
	model := cmp.Or(turn.Model, asked)
	a.note(func(r *Report) { r.Model = &model })
	return a.charge(turn.Usage)
}

// waste counts a failed attempt, and fails if no other may follow.
func (a *Account) waste(u *chat.Usage) error { return cmp.Or(a.charge(u), a.Budget.check()) }

func (a *Account) charge(u *chat.Usage) error {
	a.note(func(r *Report) {
		r.Usage = r.Usage.plus(u)
		// A part of the cost must not pass for the whole.
		if a.costUnknown = a.costUnknown || u == nil || u.Cost == nil; a.costUnknown && r.Usage != nil && r.Usage.Cost != nil {
			r.Usage = &Usage{r.Usage.PromptTokens, r.Usage.CompletionTokens, r.Usage.TotalTokens, nil}
		}
	})
	return a.Budget.charge(u)
}

func (a *Account) note(change func(*Report)) {
	a.mu.Lock()
	defer a.mu.Unlock()
	change(&a.report)
}

func describeTurn(n int, asked string, turn *chat.Turn, took time.Duration) string {
	line := fmt.Sprintf("turn %d: %s, %v", n, cmp.Or(turn.Model, asked), took.Round(time.Millisecond))
	if usage := (*Usage)(nil).plus(turn.Usage); usage != nil {
		line += ", " + usage.String()
	}
	return line
}
