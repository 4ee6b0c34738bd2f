package eval

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/aldrinleal/garrascript/internal/status"
)

// A Result is what an evaluation found.
type Result struct {
	*Evaluation
	standings []standing // by candidate
	judgeCost cost

	open      int   // runs that have no verdict, or never started
	openCause error // of the first that has a cause

	// The rest is of the first candidate. With a baseline, before and now are the
	// mean shares of the cases that both have.
	common               int
	before, now          float64
	newlyFail, newlyPass []int // cases
}

// A standing is how one candidate did.
type standing struct {
	score
	cases  int // that have a verdict
	cost   cost
	median time.Duration
}

// Result sums up the evaluation once it has run.
func (e *Evaluation) Result() *Result {
	r := &Result{Evaluation: e}
	for candidate := range e.Candidates {
		r.standings = append(r.standings, r.rank(candidate))
	}
	if e.Baseline != nil {
		r.compare()
	}
	return r
}

func (r *Result) rank(candidate int) (s standing) {
	var times []time.Duration
	for i := range r.Cases {
		own := scoreOf(r.trialsOf(i, candidate))
		s.add(own)
		s.cases += min(own.runs, 1)
		r.open += r.Repeat - own.runs
		for _, t := range r.trialsOf(i, candidate) {
			s.cost.add(t.cost)
			r.judgeCost.add(t.judgeCost)
			switch t.verdict {
			case passed, failed:
				times = append(times, t.took)
			case undecided:
				r.openCause = cmp.Or(r.openCause, t.err)
			}
		}
	}
	if len(times) > 0 {
		slices.Sort(times)
		s.median = times[len(times)/2]
	}
	return s
}

func scoreOf(trials []trial) (s score) {
	for _, t := range trials {
		switch t.verdict {
		case passed:
			s.add(score{1, 1})
		case failed:
			s.add(score{0, 1})
		}
	}
	return s
}

func (r *Result) compare() {
	for i, before := range r.Baseline.byCase {
		now := scoreOf(r.trialsOf(i, 0))
		if before.runs == 0 || now.runs == 0 {
			continue
		}
		r.common++
		r.before, r.now = r.before+before.share(), r.now+now.share()
		switch cmp.Compare(now.share(), before.share()) {
		case -1:
			r.newlyFail = append(r.newlyFail, i)
		case +1:
			r.newlyPass = append(r.newlyPass, i)
		}
	}
	r.before, r.now = r.before/float64(max(r.common, 1)), r.now/float64(max(r.common, 1))
}

// usesBaseline reports whether the baseline sets the bar. Only the cases that
// both have count then, so that new easy ones cannot hide a loss.
func (r *Result) usesBaseline() bool { return r.Baseline != nil && r.Min == nil }

// bar returns the first candidate's share, and the share that it must have.
func (r *Result) bar() (share, least float64) {
	switch {
	case r.usesBaseline():
		return r.now, r.before
	case r.Min != nil:
		return r.standings[0].share(), *r.Min
	}
	return r.standings[0].share(), 1
}

func (r *Result) passes() bool {
	const rounding = 1e-9
	share, least := r.bar()
	return r.open == 0 && share+rounding >= least
}

// Status returns 0 if the script is good enough and 1 if it is not. It fails if
// any run has no verdict.
func (r *Result) Status() (int, error) {
	switch {
	case r.open > 0:
		code := status.NoAnswer
		if status.Is(r.openCause, status.Unavailable) || status.Is(r.openCause, status.TimedOut) {
			code = status.Unavailable
		}
		return 0, code.Errorf("%s", r.Summary()).WithHint("%s", status.Of(r.openCause).Hint)
	case r.passes():
		return 0, nil
	}
	return 1, nil
}

// Summary says in one line whether the script passes, and by which measure.
func (r *Result) Summary() string {
	if r.open > 0 {
		return fmt.Sprintf("%s has no result: there is no verdict for %d of %s", r.Name, r.open, counted(len(r.trials), "run"))
	}
	word, first := "fails", r.standings[0]
	if r.passes() {
		word = "passes"
	}
	share, least := r.bar()
	if r.usesBaseline() {
		return fmt.Sprintf("%s %s: %s against the baseline's %s, on the %s that both have", r.Name, word, percent(share), percent(least), counted(r.common, "case"))
	}
	unit := "case"
	if r.Repeat > 1 {
		unit = "run"
	}
	return fmt.Sprintf("%s %s: %d of %s, or %s, where %s must pass", r.Name, word, first.passes, counted(first.runs, unit), percent(share), percent(least))
}

// interval returns Wilson's 95% interval of a share that n cases gave. Repeats
// of one case do not count towards n, as they are not independent.
func interval(share float64, n int) (low, high float64) {
	const z = 1.959964
	weight := z * z / float64(n)
	centre := (share + weight/2) / (1 + weight)
	reach := math.Sqrt(weight*share*(1-share)+weight*weight/4) / (1 + weight)
	return max(centre-reach, 0), min(centre+reach, 1)
}

// A mixUp is a label that was taken for another.
type mixUp struct {
	check, expected, got string
}

// maxLabels is the most different values that a column of labels has.
const maxLabels = 50

// mixUps returns how often the first candidate took each label for another, and
// those pairs from the most frequent on. A column holds labels if its values repeat.
func (r *Result) mixUps() (pairs []mixUp, counts map[mixUp]int) {
	values, cells := make(map[string]map[string]bool), make(map[string]int)
	for _, c := range r.Cases {
		for _, k := range c.checks {
			if k.kind == equals || k.kind == endsWith {
				if values[k.name] == nil {
					values[k.name] = make(map[string]bool)
				}
				values[k.name][strings.ToLower(k.want)] = true
				cells[k.name]++
			}
		}
	}
	counts = make(map[mixUp]int)
	for i := range r.Cases {
		for _, t := range r.trialsOf(i, 0) {
			for _, m := range t.misses {
				labels := len(values[m.Check])
				if labels > maxLabels || labels == cells[m.Check] {
					continue
				}
				pair := mixUp{m.Check, strings.ToLower(m.Expected), strings.ToLower(m.Got)}
				counts[pair]++
				if counts[pair] == 1 {
					pairs = append(pairs, pair)
				}
			}
		}
	}
	slices.SortStableFunc(pairs, func(a, b mixUp) int { return cmp.Compare(counts[b], counts[a]) })
	return pairs, counts
}

// percent has at most one decimal, and rounds down, so that only all is 100%.
func percent(share float64) string {
	const rounding = 1e-6
	return fmt.Sprintf("%g%%", math.Floor(share*1000+rounding)/10)
}

func counted(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprintf("%d %s", n, noun)
}
