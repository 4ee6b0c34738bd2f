package docopt

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// Inputs returns the parameters that [Usage.Bind] takes: all but "-", "--",
// the requests for help and the version, and options that no pattern allows.
func (u *Usage) Inputs() []Param {
	allowed := map[string]bool{}
	for _, pat := range u.patterns {
		for p := range pat.counts {
			allowed[p.Key] = u.isInput(p)
		}
	}
	return slices.DeleteFunc(u.Params(), func(p Param) bool { return !allowed[p.Key] })
}

func (u *Usage) isInput(p *param) bool {
	return p.Key != "-" && p.Key != "--" && (p.valued || u.request(p.Key) == nil)
}

// Constrained reports whether the patterns may ask more of the inputs than
// that each is of its Kind and that the Required ones have a value.
func (u *Usage) Constrained() bool {
	working := slices.DeleteFunc(slices.Clone(u.patterns), func(p *pattern) bool { return p.auxiliary })
	if len(working) != 1 {
		return true
	}
	for p, n := range working[0].counts {
		if u.isInput(p) && (n.least > 1 || n.least > 0 && !p.valued || n.most > 1 && n.most < unbounded) {
			return true
		}
	}
	return u.ties(working[0].root)
}

// ties reports whether n makes one input depend on another.
func (u *Usage) ties(n *node) bool {
	if n.kind == sequence || n.kind == optional && n.children[0].nullable {
		return slices.ContainsFunc(n.children, u.ties)
	}
	inputs := slices.DeleteFunc(slices.Collect(n.params), func(p *param) bool { return !u.isInput(p) })
	return len(inputs) > 1 || len(inputs) == 1 && n.kind == choice
}

// A Call is a set of values that fits a usage, and its command line.
type Call struct {
	Values Values
	// Words are the options, in the order of the usage, then the arguments
	// and commands, in that of their pattern. No "--" is put among them.
	Words []string
	// Ambiguous is set when the order of Words does not tell whose they are,
	// as for "[<a>] [<b>]" with only <b>.
	Ambiguous bool
}

// Bind checks values that are given by name, not by position, and adds the
// defaults. Of each of the [Usage.Inputs] it reads the Words, or the Count if
// it takes none. The error is an [*ArgError].
func (u *Usage) Bind(named Values) (*Call, error) {
	c := &commandLine{slots: map[*param]int{}}
	for _, p := range u.params {
		v := named[p.Key]
		switch {
		case p.Required && (p.Key == "-" || p.Key == "--"):
			v = Value{Count: 1}
		case !u.isInput(p):
			continue
		}
		if !p.valued {
			v.Words = slices.Repeat([]string{p.Key}, v.Count)
		}
		for _, word := range v.Words {
			c.add(p, use{name: p.Key, value: word})
		}
	}
	readings := []*commandLine{c}
	if p := u.byName["--"]; p != nil && !p.Required {
		marked := &commandLine{options: slices.Clone(c.options), slots: maps.Clone(c.slots)}
		marked.add(p, use{name: p.Key, value: p.Key})
		readings = append(readings, marked)
	}
	gaveUp := false
	for _, c := range readings {
		for _, p := range u.patterns {
			r := p.arrange(c)
			if r.matched {
				return u.spell(c, r.bound), nil
			}
			gaveUp = gaveUp || r.gaveUp
		}
	}
	return nil, u.explainNamed(c, gaveUp)
}

// arrange looks for an order in which the pattern takes the arguments and
// commands that c lists among its options.
func (p *pattern) arrange(c *commandLine) result {
	root := p.narrow(c, func(*param) bool { return false })
	if root == nil {
		return result{}
	}
	n := 0
	for _, o := range c.options {
		if o.param.Role != Option {
			n += len(o.values)
		}
	}
	return runSearch(root, c, words{list: make([]string, n)})
}

// spell writes the command line whose positional words belong, in turn, to order.
func (u *Usage) spell(named *commandLine, order []*param) *Call {
	call := &Call{}
	c := &commandLine{slots: map[*param]int{}, words: words{dashes: -1}, dashes: -1}
	for _, o := range named.options {
		if o.param.Role != Option {
			continue
		}
		for _, value := range o.values {
			c.add(o.param, use{name: o.name, value: value})
			call.Words = append(call.Words, o.param.spell(value)...)
		}
	}
	taken := map[*param]int{}
	for i, p := range order {
		word := named.options[named.slots[p]].values[taken[p]]
		taken[p]++
		c.words.add(word, p.Role)
		if p.Key == "--" {
			c.words.dashes = i
		} else {
			call.Words = append(call.Words, word)
		}
	}
	call.Values = u.values(c, c.words, order)
	for _, p := range u.patterns {
		if r := p.match(c, c.words); r.matched {
			call.Ambiguous = !slices.Equal(r.bound, order)
			break
		}
	}
	return call
}

// spell returns the words for one use of an option.
func (p *param) spell(value string) []string {
	switch {
	case !p.valued:
		return []string{p.Key}
	case isLong(p.Key):
		return []string{p.Key + "=" + value}
	}
	return []string{p.Key, value}
}

// explainNamed says why no pattern takes the values of c.
func (u *Usage) explainNamed(c *commandLine, gaveUp bool) error {
	var roots []*node
	var attempts []*attempt // the patterns that have a place for all that is given
	for _, p := range u.patterns {
		roots = append(roots, p.root)
		if !p.auxiliary && !slices.ContainsFunc(c.options, func(o given) bool { return p.counts[o.param].most == 0 }) {
			attempts = append(attempts, &attempt{pattern: p})
		}
	}
	whole := group(choice, roots...)
	if err := cmp.Or(excess(c, whole.counts()), conflict(whole, c, nil), shortfall(attempts, c)); err != nil {
		return err
	}
	if gaveUp {
		return argErrorf("the usage allows too many ways to combine these values; give fewer")
	}
	if len(c.options) == 0 {
		return argErrorf("expected --help or --version")
	}
	var parts []string
	for _, o := range c.options {
		if o.param.Kind == List || o.param.Kind == Count {
			o.name = fmt.Sprintf("%d of %s", len(o.values), o.name)
		}
		parts = append(parts, o.name)
	}
	return argErrorf("no usage pattern takes %s", strings.Join(parts, " with "))
}
