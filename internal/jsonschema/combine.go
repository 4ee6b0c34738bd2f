package jsonschema

import "fmt"

// A verdict says how far a value is from fitting a rule.
type verdict struct {
	mistakes   int
	wantTypes  kind // set if the value is of another type altogether
	wrongValue bool // it misses an enum or a const
	wrongTag   bool // one of its listed properties or positions does
}

// manyMistakes is where counting stops: shared rules can double a count at every level.
const manyMistakes = 1 << 28

func (a verdict) ok() bool { return a.mistakes == 0 }

func (a *verdict) add(b verdict) {
	a.mistakes = min(a.mistakes+b.mistakes, manyMistakes)
	a.wantTypes |= b.wantTypes
	a.wrongValue = a.wrongValue || b.wrongValue
	a.wrongTag = a.wrongTag || b.wrongTag
}

// fromParent returns what a means for the enclosing array or object.
func (a verdict) fromParent(listed bool) verdict {
	return verdict{mistakes: a.mistakes, wrongTag: listed && a.wrongValue}
}

// distance orders failed alternatives. In a tagged union the one that was
// meant has the right tag, however many its mistakes.
func (a verdict) distance() int {
	if a.wrongTag {
		return manyMistakes + a.mistakes
	}
	return a.mistakes
}

// A visit is one rule applied to one value.
type visit struct{ rule, value index }

type memory struct {
	verdict
	reported bool
}

// worthKeeping is the work above which a verdict is remembered. Repeating
// less costs a constant factor, and keeps small values out of the memo.
const worthKeeping = 32

// check applies r to v. Only a shared rule below a fork can meet a value
// twice, and remembering those verdicts keeps the time from going exponential.
func (c *checker) check(r *rule, v index) verdict {
	if !r.shared || c.forks == 0 {
		return c.apply(r, v)
	}
	key := visit{r.at, v}
	if m, ok := c.memo[key]; ok && (m.ok() || m.reported || !c.reporting) {
		return m.verdict
	}
	before := c.work
	out := c.apply(r, v)
	if c.work-before > worthKeeping {
		if c.memo == nil {
			c.memo = map[visit]memory{}
		}
		c.memo[key] = memory{out, c.reporting}
	}
	return out
}

// leaveFork drops the memo once no rule can come back to the values in it.
func (c *checker) leaveFork() {
	if c.forks--; c.forks == 0 {
		c.memo = nil
	}
}

// try checks v without reporting its mistakes.
func (c *checker) try(r *rule, v index) verdict {
	reporting := c.reporting
	c.reporting = false
	out := c.check(r, v)
	c.reporting = reporting
	return out
}

// combinations applies the keywords that hold v itself against other rules.
func (c *checker) combinations(r *rule, v index) (out verdict) {
	if r.ref != nil {
		out.add(c.check(r.ref, v))
	}
	for _, sub := range r.allOf {
		out.add(c.check(sub, v))
	}
	if r.anyOf != nil {
		out.add(c.alternatives(r.anyOf, v, false))
	}
	if r.oneOf != nil {
		out.add(c.alternatives(r.oneOf, v, true))
	}
	if r.not != nil && c.try(r.not, v).ok() {
		c.fail(&out, v, func() string { return "must not match " + c.schema.show(r.not.at) })
	}
	return out
}

// alternatives checks anyOf or, with onlyOne, oneOf.
func (c *checker) alternatives(rules []*rule, v index, onlyOne bool) (out verdict) {
	var (
		nearest    *rule
		match      int  // counted from 1
		candidates int  // failed alternatives of the right type
		types      kind // what the others want
	)
	for i, r := range rules {
		switch got := c.try(r, v); {
		case got.ok() && !onlyOne:
			return got
		case got.ok() && match != 0:
			out = verdict{}
			c.fail(&out, v, func() string {
				return fmt.Sprintf("matches alternatives %d and %d of oneOf, but must match only one", match, i+1)
			})
			return out
		case got.ok():
			match = i + 1
		case got.wantTypes != 0:
			types |= got.wantTypes
		default:
			if candidates++; nearest == nil || got.distance() < out.distance() {
				nearest, out = r, got
			}
		}
	}
	switch {
	case match != 0:
		return verdict{}
	case nearest == nil:
		return c.wrongType(v, types)
	case c.reporting && len(c.mistakes) <= maxMistakes:
		note := c.note
		if candidates > 1 {
			c.note = fmt.Sprintf(" (in the nearest of %d alternatives)", len(rules))
		}
		c.check(nearest, v)
		c.note = note
	}
	return out
}
