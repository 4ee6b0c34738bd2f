package docopt

import (
	"maps"
	"slices"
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
	isRequest := !p.takesValue && u.request(p.Key) != nil
	return !p.isDashes() && !isRequest
}

func (p *param) isDashes() bool { return p.Key == "-" || p.Key == "--" }

// Requires reports whether every pattern that has room for the given values, and
// finds among them all that it needs, needs the parameter with that key.
func (u *Usage) Requires(key string, values Values) bool {
	required := false
	for _, pat := range u.patterns {
		isMisfit := func(p *param) bool {
			n, hasRoom := pat.counts[p]
			if values[p.Key].IsGiven() {
				return !hasRoom && !p.isDashes()
			}
			return n.least > 0
		}
		if slices.ContainsFunc(u.params, isMisfit) {
			continue
		}
		isNeeded := func(p *param) bool { return p.Key == key && pat.counts[p].least > 0 }
		if !slices.ContainsFunc(u.params, isNeeded) {
			return false
		}
		required = true
	}
	return required
}

// Missing returns nil if some pattern requires only parameters that have the given
// keys. Otherwise it returns the alternatives for the first that each one lacks.
func (u *Usage) Missing(keys []string) []string {
	present := map[*param]bool{}
	for _, p := range u.params {
		present[p] = p.isDashes() || slices.Contains(keys, p.Key)
	}
	var missing []string
	for _, pat := range u.patterns {
		if pat.helpOnly {
			continue
		}
		wanted, _ := pat.root.missing(present)
		if wanted == nil || pat.root.nullable {
			return nil
		}
		for _, p := range wanted {
			missing = append(missing, p.Key)
		}
	}
	return distinct(missing)
}

// Constrained reports whether the patterns may have rules that [Usage.Inputs]
// does not show, such as alternatives or an order. If not, any values fit, provided
// that each is of its Kind and the Required ones are present.
func (u *Usage) Constrained() bool {
	ordinary := slices.DeleteFunc(slices.Clone(u.patterns), func(p *pattern) bool { return p.helpOnly })
	if len(ordinary) != 1 {
		return true
	}
	for p, n := range ordinary[0].counts {
		if !u.isInput(p) {
			continue
		}
		needsSeveral := n.least > 1
		isRequiredFlag := n.least > 0 && !p.takesValue
		hasLimit := n.most > 1 && n.most < unbounded
		if needsSeveral || isRequiredFlag || hasLimit {
			return true
		}
	}
	return u.hasDependency(ordinary[0].root)
}

// hasDependency reports whether n makes one input depend on another.
func (u *Usage) hasDependency(n *node) bool {
	bracketsAddNothing := n.kind == optional && n.children[0].nullable
	if n.kind == sequence || bracketsAddNothing {
		return slices.ContainsFunc(n.children, u.hasDependency)
	}
	inputs := slices.DeleteFunc(slices.Collect(n.params), func(p *param) bool { return !u.isInput(p) })
	if n.kind == choice {
		return len(inputs) > 0
	}
	return len(inputs) > 1
}

// A Call is a set of values that fits a usage, and its command line.
type Call struct {
	Values Values
	// Words are the options in the order of the usage, then the arguments and
	// commands in the order of their pattern. No "--" is put among them.
	Words []string
	// Ambiguous is set when the order of Words does not tell whose they are,
	// as for "[<a>] [<b>]" with only <b>.
	Ambiguous bool
}

// Bind checks values that are given by name, not by position, and adds the
// defaults. For each of the [Usage.Inputs] it reads the value's Words, or its
// Count if the parameter takes no word. The error is an [*ArgError].
func (u *Usage) Bind(named Values) (*Call, error) {
	// Arguments and commands have no position yet, so they are listed as options.
	c := newCommandLine()
	for _, p := range u.params {
		v := named[p.Key]
		switch {
		case p.Required && p.isDashes():
			v = Value{Count: 1}
		case !u.isInput(p):
			continue
		}
		if !p.takesValue {
			v.Words = slices.Repeat([]string{p.Key}, v.Count)
		}
		for _, word := range v.Words {
			c.add(p, use{name: p.Key, value: word})
		}
	}
	a := u.latest.Load()
	if a == nil || !a.suits(c) {
		var err error
		a, err = u.findArrangement(c)
		if err != nil {
			return nil, err
		}
		u.latest.Store(a)
	}
	if a.addsDashes {
		c = u.withDashes(c)
	}
	call, _ := u.buildCall(c, a.order)
	call.Ambiguous = a.isAmbiguous
	return call, nil
}

// An arrangement is how named values fit a pattern. It depends on how many words
// each parameter has, and not on the words, so the rows of a table mostly share one.
type arrangement struct {
	params      []*param // those that have words
	counts      []int    // how many each has
	addsDashes  bool
	order       []*param // the owner of each positional word
	isAmbiguous bool
}

func (a *arrangement) suits(c *commandLine) bool {
	return slices.EqualFunc(a.params, c.options, func(p *param, o given) bool { return p == o.param }) &&
		slices.EqualFunc(a.counts, c.options, func(n int, o given) bool { return n == len(o.values) })
}

func (u *Usage) findArrangement(named *commandLine) (*arrangement, error) {
	// A pattern may need the "--" that others lack, so each is also tried with one.
	readings := []*commandLine{named}
	if p := u.byName["--"]; p != nil && !p.Required {
		readings = append(readings, u.withDashes(named))
	}
	gaveUp := false
	for _, c := range readings {
		for _, p := range u.patterns {
			r := p.arrange(c)
			gaveUp = gaveUp || r.gaveUp
			if !r.matched {
				continue
			}
			_, written := u.buildCall(c, r.bound)
			a := &arrangement{addsDashes: c != named, order: r.bound, isAmbiguous: u.isAmbiguous(written, r.bound)}
			for _, o := range named.options {
				a.params, a.counts = append(a.params, o.param), append(a.counts, len(o.values))
			}
			return a, nil
		}
	}
	return nil, u.explainNamed(named, gaveUp)
}

func (u *Usage) withDashes(named *commandLine) *commandLine {
	c := &commandLine{options: slices.Clone(named.options), slots: maps.Clone(named.slots)}
	c.add(u.byName["--"], use{name: "--", value: "--"})
	return c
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

// buildCall writes the command line for values that were given by name. Its
// positional word i belongs to order[i].
func (u *Usage) buildCall(named *commandLine, order []*param) (*Call, *commandLine) {
	call := &Call{}
	c := newCommandLine()
	for _, o := range named.options {
		if o.param.Role != Option {
			continue
		}
		for _, value := range o.values {
			c.add(o.param, use{name: o.name, value: value})
			call.Words = append(call.Words, o.param.format(value)...)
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
	return call, c
}

// isAmbiguous reports whether matching c gives its words to other owners than order has.
func (u *Usage) isAmbiguous(c *commandLine, order []*param) bool {
	for _, p := range u.patterns {
		if r := p.match(c, c.words); r.matched {
			return !slices.Equal(r.bound, order)
		}
	}
	return false
}

// format returns the words for one use of an option.
func (p *param) format(value string) []string {
	switch {
	case !p.takesValue:
		return []string{p.Key}
	case isLong(p.Key):
		return []string{p.Key + "=" + value}
	}
	return []string{p.Key, value}
}
