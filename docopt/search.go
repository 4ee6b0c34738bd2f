package docopt

import (
	"hash/maphash"
	"math/big"
	"slices"
)

// A result is the outcome of a search.
type result struct {
	matched  bool
	gaveUp   bool
	bound    []*param // the owner of each word, as far as any path came
	expected []*param // what could have come after those words
}

// match matches the options of c, and the words w.
func (p *pattern) match(c *commandLine, w words) result {
	root := p.narrow(c, func(p *param) bool { return p.Role != Option })
	if root == nil {
		return result{}
	}
	// Matching the words alone takes linear time, and finds most failures.
	if r := matchWords(root, w); !r.matched || len(c.options) == 0 {
		return r
	}
	return runSearch(root, c, w)
}

// narrow returns the pattern's tree without the parameters that c does not list,
// unless keep accepts them. It returns nil if what is left cannot match c.
func (p *pattern) narrow(c *commandLine, keep func(*param) bool) *node {
	if slices.ContainsFunc(c.options, func(o given) bool { return len(o.values) > p.counts[o.param].most }) {
		return nil
	}
	return p.root.rewrite(func(n *node) *node {
		if _, ok := c.slots[n.param]; !ok && !keep(n.param) {
			return nil
		}
		return n
	})
}

// matchWords matches w against root as if root named no option.
func matchWords(root *node, w words) result {
	root = root.rewrite(func(n *node) *node {
		if n.param.Role == Option {
			return group(sequence)
		}
		return n
	})
	return runSearch(root, &commandLine{}, w)
}

// A search walks an automaton depth first, on a stack of its own, and never
// enters a state twice.
//
// Options have no order, so a path does not consume them. It counts, for each,
// the uses that it needs and those that it has room for, and is a match if the
// number given lies between the two.
type search struct {
	result
	words   words
	options []given
	path    []*param // the owner of each word consumed
	agreed  int      // the length of the prefix that path shares with bound

	needed, room []int    // by option
	progress     int      // the sum of room
	visited      []int    // by fork: how far the path had come when it last passed, or 0
	trail        []change // the undo log of the counters above
	stack        []branch
	seen         map[state]struct{}
	seed         maphash.Seed
}

// A change records an overwritten counter, to be restored on backtracking.
type change struct {
	counter *int
	old     int
}

// A branch is a way not yet taken, with the lengths of path and trail at its fork.
type branch struct {
	step        *step
	path, trail int
}

// A state is all that decides whether a search can succeed from a fork.
type state struct {
	fork, words int32
	counters    uint64 // a hash
}

// runSearch compiles root and looks for a path through it that takes all of c and w.
func runSearch(root *node, c *commandLine, w words) result {
	comp := &compiler{slots: c.slots}
	at := comp.compile(root, &step{op: accept, ahead: new(big.Int)}, false)
	s := &search{
		words: w, options: c.options,
		needed: make([]int, len(c.options)), room: make([]int, len(c.options)),
		visited: make([]int, comp.forks), seen: map[state]struct{}{}, seed: maphash.MakeSeed(),
	}
	// Matching unordered options is NP-complete in general, so the search stops
	// at a multiple of the states that words alone could have.
	size := len(w.list) + 1
	for _, o := range c.options {
		size += len(o.values)
	}
	limit := 1<<16 + 2*comp.forks*size
	for !s.matched && !s.gaveUp {
		at = s.advance(at)
		if at == nil {
			at = s.backtrack()
		}
		if at == nil {
			break
		}
		s.gaveUp = len(s.seen) > limit
	}
	return s.result
}

// advance carries out one step and returns the next, or nil at a dead end.
func (s *search) advance(at *step) *step {
	switch at.op {
	case accept:
		if _, ok := s.hashCounters(at); ok && len(s.path) == len(s.words.list) {
			s.matched, s.bound = true, s.path
			return at
		}
		return nil
	case consume:
		if !s.consume(at.param) {
			return nil
		}
	case claim:
		if !s.count(need, at.slot) {
			return nil
		}
		s.path = append(s.path, at.param)
	case fork:
		if first := at.next; first.op == want && s.spare(first.slot) == 0 {
			return at.other // no choice, so nothing to remember
		}
		if !s.enter(at) {
			return nil
		}
		s.stack = append(s.stack, branch{at.other, len(s.path), len(s.trail)})
	default:
		if !s.count(at.op, at.slot) {
			return nil
		}
	}
	return at.next
}

// consume gives the next word to p, if it fits. It also records the longest path
// so far and what was expected after it, for error messages.
func (s *search) consume(p *param) bool {
	if !s.words.fits(len(s.path), p) {
		if len(s.path) == len(s.bound) {
			s.expected = append(s.expected, p)
		}
		return false
	}
	s.path = append(s.path, p)
	if len(s.path) > len(s.bound) {
		s.bound = append(s.bound[:s.agreed], s.path[s.agreed:]...)
		s.agreed, s.expected = len(s.path), s.expected[:0]
	}
	return true
}

// spare returns how many uses of an option have no room yet.
func (s *search) spare(slot int) int { return len(s.options[slot].values) - s.room[slot] }

// count carries out a step for the option in slot, and reports whether it can.
func (s *search) count(op opcode, slot int) bool {
	spare := s.spare(slot)
	switch {
	case op == need && s.needed[slot] == len(s.options[slot].values), op == want && spare == 0:
		return false
	case op == need:
		s.set(&s.needed[slot], s.needed[slot]+1)
	}
	if op != free {
		spare = min(spare, 1)
	}
	if spare > 0 {
		s.set(&s.room[slot], s.room[slot]+spare)
		s.set(&s.progress, s.progress+spare)
	}
	return true
}

// enter reports whether a fork is worth taking: the path has gained something
// since it was last here, can still place every option, and is in a new state.
func (s *search) enter(at *step) bool {
	mark := 1 + len(s.path) + s.progress
	if s.visited[at.slot] == mark {
		return false
	}
	counters, ok := s.hashCounters(at)
	key := state{int32(at.slot), int32(len(s.path)), counters}
	if _, again := s.seen[key]; again || !ok {
		return false
	}
	s.seen[key] = struct{}{}
	s.set(&s.visited[at.slot], mark)
	return true
}

// hashCounters hashes the counters of the options that a step or its successors
// name. It reports false if any other option still has a use with no room, since
// the path can then never match.
func (s *search) hashCounters(at *step) (hash uint64, ok bool) {
	for i := range s.options {
		if at.ahead.Bit(i) == 1 {
			hash += maphash.Comparable(s.seed, [3]int{i, s.needed[i], s.room[i]})
		} else if s.spare(i) > 0 {
			return 0, false
		}
	}
	return hash, true
}

// set changes a counter so that backtrack can restore it.
func (s *search) set(counter *int, value int) {
	s.trail = append(s.trail, change{counter, *counter})
	*counter = value
}

// backtrack returns to the latest branch, or returns nil if none is left.
func (s *search) backtrack() *step {
	if len(s.stack) == 0 {
		return nil
	}
	b := s.stack[len(s.stack)-1]
	for _, c := range slices.Backward(s.trail[b.trail:]) {
		*c.counter = c.old
	}
	s.stack, s.path, s.trail = s.stack[:len(s.stack)-1], s.path[:b.path], s.trail[:b.trail]
	s.agreed = min(s.agreed, b.path)
	return b.step
}

type opcode int

const (
	accept  opcode = iota // the end of the pattern
	consume               // take the next word as param
	claim                 // take one of the words that were given to param by name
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

// compile returns the steps that match n and go on to next. If n is skippable,
// the caller also offers a way round it, so an option in it is never required.
func (c *compiler) compile(n *node, next *step, skippable bool) *step {
	switch n.kind {
	case leaf:
		if _, named := c.slots[n.param]; named && n.param.Role != Option {
			return c.option(claim, n.param, next)
		}
		if n.param.Role != Option {
			return &step{op: consume, param: n.param, next: next, ahead: next.ahead}
		}
		if skippable {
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
		return c.choose(n.children[:last], next, c.compile(n.children[last], next, skippable), skippable)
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
func (c *compiler) choose(branches []*node, next, fallback *step, skippable bool) *step {
	for _, n := range slices.Backward(branches) {
		fallback = c.fork(c.compile(n, next, skippable), fallback)
	}
	return fallback
}

// loop compiles "body...". An option that can make up a whole repetition fits
// any number of times, so it gets room for all its uses before the loop starts.
func (c *compiler) loop(body *node, next *step) *step {
	again := c.fork(next, next)
	for p := range body.params {
		if slot, ok := c.slots[p]; ok {
			again.ahead.SetBit(again.ahead, slot, 1)
		}
	}
	again.next = c.compile(body, again, false)
	first := again.next
	body.standaloneOptions(func(p *param) { first = c.option(free, p, first) })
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
