package docopt

import (
	"math"
	"slices"
)

// A pattern is one way to call the program.
type pattern struct {
	root      *node
	counts    map[*param]span
	auxiliary bool // only asks for help or the version
}

type nodeKind int

const (
	leaf nodeKind = iota
	sequence
	choice
	optional // has one child
	repeat   // has one child, which comes once or more
)

type node struct {
	kind     nodeKind
	param    *param // of a leaf
	children []*node
	nullable bool // matches an empty command line
}

func leafOf(p *param) *node { return &node{kind: leaf, param: p} }

// group returns a node over children, or a lone child that means the same.
func group(kind nodeKind, children ...*node) *node {
	if len(children) == 1 && (kind == sequence || kind == choice || kind == children[0].kind) {
		return children[0]
	}
	n := &node{kind: kind, children: children, nullable: true}
	switch kind {
	case choice:
		n.nullable = slices.ContainsFunc(children, func(c *node) bool { return c.nullable })
	case sequence, repeat:
		n.nullable = !slices.ContainsFunc(children, func(c *node) bool { return !c.nullable })
	}
	return n
}

func (n *node) isEmpty() bool { return n.kind == sequence && len(n.children) == 0 }

// params yields the parameter of each leaf under n.
func (n *node) params(yield func(*param) bool) { n.walk(yield) }

func (n *node) walk(yield func(*param) bool) bool {
	if n.kind == leaf {
		return yield(n.param)
	}
	return !slices.ContainsFunc(n.children, func(c *node) bool { return !c.walk(yield) })
}

// A span is how often a parameter can occur.
type span struct{ least, most int }

const unbounded = math.MaxInt / 2

func (n *node) counts() map[*param]span {
	if n.kind == leaf {
		return map[*param]span{n.param: {1, 1}}
	}
	total, branches := map[*param]span{}, map[*param]int{}
	for _, child := range n.children {
		for p, c := range child.counts() {
			t, again := total[p]
			switch {
			case n.kind == optional:
				c.least = 0
			case n.kind == repeat:
				c.most = unbounded
			case n.kind == sequence:
				c = span{t.least + c.least, min(t.most+c.most, unbounded)}
			case again:
				c = span{min(t.least, c.least), max(t.most, c.most)}
			}
			total[p] = c
			branches[p]++
		}
	}
	for p, c := range total {
		if n.kind == choice && branches[p] < len(n.children) {
			total[p] = span{0, c.most}
		}
	}
	return total
}

// rewrite replaces each leaf with what replace returns for it and
// simplifies the result. A nil node is one that cannot match.
func (n *node) rewrite(replace func(*node) *node) *node {
	if n.kind == leaf {
		return replace(n)
	}
	var children []*node
	hasEmpty := false
	for _, c := range n.children {
		switch c = c.rewrite(replace); {
		case c == nil && (n.kind == sequence || n.kind == repeat):
			return nil
		case c == nil:
		case !c.isEmpty():
			children = append(children, c)
		case n.kind == choice && !hasEmpty:
			children, hasEmpty = append(children, c), true
		}
	}
	switch {
	case len(children) > 0:
		return group(n.kind, children...)
	case n.kind == choice:
		return nil
	}
	return group(sequence)
}

// loners yields the options that can each be all that n matches.
func (n *node) loners(yield func(*param)) {
	if n.kind == leaf && n.param.Role == Option {
		yield(n.param)
	}
	children := n.children
	if n.kind == sequence && !n.nullable {
		children = slices.DeleteFunc(slices.Clone(children), func(c *node) bool { return c.nullable })
		if len(children) > 1 {
			return
		}
	}
	for _, c := range children {
		c.loners(yield)
	}
}

// companions adds to set what can be given along with p, and reports whether p
// occurs under n.
func (n *node) companions(p *param, set map[*param]bool) bool {
	var holders []*node
	for _, c := range n.children {
		if c.companions(p, set) {
			holders = append(holders, c)
		}
	}
	if len(holders) == 0 || n.kind == choice {
		return n.param == p || len(holders) > 0
	}
	for _, c := range n.children {
		if n.kind == repeat || len(holders) > 1 || c != holders[0] {
			for q := range c.params {
				set[q] = true
			}
		}
	}
	return true
}
