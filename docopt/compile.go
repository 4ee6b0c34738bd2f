package docopt

import (
	"math/big"
	"slices"
)

type opcode int

const (
	accept  opcode = iota // the end of the pattern
	consume               // take the next word as param
	claim                 // put one of the words given to param by name next in line
	fork                  // try next, then other
	need                  // account for one use of the option, which must be there
	want                  // make room for a use of the option that has none yet
	allow                 // make room for a use of the option, if one has none yet
	free                  // make room for every use of the option
)

// A step is a state of the automaton that a pattern compiles to.
type step struct {
	op          opcode
	param       *param // for consume and claim
	slot        int    // the option's place among those given, or the fork's number
	next, other *step
	ahead       *big.Int // the slots of the options that this or a later step names
}

// A compiler builds the automaton for one pattern and one set of given options.
type compiler struct {
	slots map[*param]int
	forks int
}

// compile returns the steps that match n and go on to next. Where n is soft,
// the caller also offers a way round it.
func (c *compiler) compile(n *node, next *step, soft bool) *step {
	switch n.kind {
	case leaf:
		if _, named := c.slots[n.param]; named && n.param.Role != Option {
			return c.option(claim, n.param, next)
		}
		if n.param.Role != Option {
			return &step{op: consume, param: n.param, next: next, ahead: next.ahead}
		}
		if soft {
			return c.option(want, n.param, next)
		}
		return c.option(need, n.param, next)
	case sequence:
		for _, child := range slices.Backward(n.children) {
			next = c.compile(child, next, false)
		}
		return next
	case choice:
		last := len(n.children) - 1
		return c.choose(n.children[:last], next, c.compile(n.children[last], next, soft), soft)
	case optional:
		child := n.children[0]
		if child.kind == leaf && child.param.Role == Option {
			return c.option(allow, child.param, next)
		}
		if child.kind == choice {
			return c.choose(child.children, next, next, true)
		}
		return c.choose(n.children, next, next, true)
	}
	return c.loop(n.children[0], next)
}

// choose returns steps that try each branch in turn, and then fallback.
func (c *compiler) choose(branches []*node, next, fallback *step, soft bool) *step {
	for _, n := range slices.Backward(branches) {
		fallback = c.fork(c.compile(n, next, soft), fallback)
	}
	return fallback
}

// loop compiles "body...". An option that can be a round by itself fits any
// number of times, so no round is spent on it.
func (c *compiler) loop(body *node, next *step) *step {
	again := c.fork(next, next)
	for p := range body.params {
		if slot, ok := c.slots[p]; ok {
			again.ahead.SetBit(again.ahead, slot, 1)
		}
	}
	again.next = c.compile(body, again, false)
	first := again.next
	body.loners(func(p *param) { first = c.option(free, p, first) })
	return first
}

func (c *compiler) option(op opcode, p *param, next *step) *step {
	slot := c.slots[p]
	return &step{op: op, param: p, slot: slot, next: next, ahead: new(big.Int).SetBit(next.ahead, slot, 1)}
}

func (c *compiler) fork(next, other *step) *step {
	c.forks++
	return &step{op: fork, slot: c.forks - 1, next: next, other: other, ahead: new(big.Int).Or(next.ahead, other.ahead)}
}
