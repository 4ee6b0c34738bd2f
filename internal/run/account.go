package run

import (
	"cmp"
	"strings"
	"sync"

	"github.com/aldrinleal/garrascript/internal/status"
	"github.com/aldrinleal/garrascript/openrouter/chat"
)

// An Account holds a run to its limits, and keeps what it has done. It may be
// read while the run goes on, as after a time limit.
type Account struct {
	MaxTurns int // 0 for no limit
	Budget   *Budget
	above    *Account // of the run that called this one

	mu          sync.Mutex
	turns       int
	report      Report
	costUnknown bool
	content     strings.Builder
}

// Below returns the account of a run that a's run calls. It has limits of its
// own, and all that it uses counts against a too.
func (a *Account) Below(maxTurns int, maxCost *float64) *Account {
	return &Account{MaxTurns: maxTurns, Budget: &Budget{Max: maxCost}, above: a}
}

// upward applies f to a and to every account above it, and returns the first error.
func (a *Account) upward(f func(*Account) error) (err error) {
	for ; a != nil; a = a.above {
		err = cmp.Or(err, f(a))
	}
	return err
}

// startTurn fails if the limits allow no further turn.
func (a *Account) startTurn() error {
	err := a.upward(func(a *Account) error {
		a.mu.Lock()
		defer a.mu.Unlock()
		if a.turns++; a.MaxTurns > 0 && a.turns > a.MaxTurns {
			return status.NoAnswer.Errorf("no answer within the turn limit of %d", a.MaxTurns).WithHint("--max-turns raises the limit")
		}
		return nil
	})
	return cmp.Or(err, a.checkBudget())
}

func (a *Account) checkBudget() error {
	return a.upward(func(a *Account) error { return a.Budget.check() })
}

func (a *Account) endTurn(asked string, turn *chat.Turn) error {
	model := cmp.Or(turn.Model, asked)
	a.note(func(r *Report) { r.Model = &model })
	return a.charge(turn.Usage)
}

// waste counts a failed attempt, and fails if no other may follow.
func (a *Account) waste(u *chat.Usage) error { return cmp.Or(a.charge(u), a.checkBudget()) }

func (a *Account) charge(u *chat.Usage) error {
	return a.upward(func(a *Account) error {
		a.addUsage(u)
		return a.Budget.charge(u)
	})
}

func (a *Account) addUsage(u *chat.Usage) {
	a.note(func(r *Report) {
		r.Usage = r.Usage.plus(u)
		// A part of the cost must not pass for the whole.
		if a.costUnknown = a.costUnknown || u == nil || u.Cost == nil; a.costUnknown && r.Usage != nil && r.Usage.Cost != nil {
			r.Usage = &Usage{r.Usage.PromptTokens, r.Usage.CompletionTokens, r.Usage.TotalTokens, nil}
		}
	})
}

func (a *Account) note(change func(*Report)) {
	a.mu.Lock()
	defer a.mu.Unlock()
	change(&a.report)
}
