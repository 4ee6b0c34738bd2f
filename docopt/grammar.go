package docopt

import (
	"slices"
	"strings"
	"unicode/utf8"
)

const (
	maxDepth     = 200
	maxExpansion = 100_000 // uses of [options] times the options that it stands for
)

// A parser turns the tokens of patterns into trees.
type parser struct {
	*Usage
	tokens    []piece
	described bool // some option is, so [OPTIONS] is no argument
	seen      map[*param]bool
	shortcut  *node // stands for every [options]
	shortcuts []int // the offset of each
	position  int   // where in params the first [options] is, or -1
}

func (u *Usage) parsePatterns(patterns [][]piece, described []*param) error {
	p := &parser{Usage: u, described: len(described) > 0, seen: map[*param]bool{}, shortcut: group(sequence), position: -1}
	for _, tokens := range patterns {
		u.declareValued(tokens)
	}
	var roots []*node
	for _, p.tokens = range patterns {
		branches, err := p.alternatives(0)
		if err != nil {
			return err
		}
		if len(p.tokens) > 0 {
			return syntaxErrorf(p.tokens[0].at, "%q closes nothing", p.tokens[0].text)
		}
		for _, items := range branches {
			roots = append(roots, group(sequence, items...))
		}
	}
	unnamed := slices.DeleteFunc(described, func(o *param) bool { return p.seen[o] })
	if len(p.shortcuts)*len(unnamed) > maxExpansion {
		return syntaxErrorf(p.shortcuts[maxExpansion/len(unnamed)],
			"%d uses of [options] times %d options is over the limit of %d; join patterns, as in (a | b) [options]",
			len(p.shortcuts), len(unnamed), maxExpansion)
	}
	for _, o := range unnamed {
		p.shortcut.children = append(p.shortcut.children, group(optional, leafOf(o)))
	}
	if p.position < 0 {
		p.position = len(u.params)
	}
	u.params = slices.Insert(u.params, p.position, unnamed...)
	for _, root := range roots {
		u.patterns = append(u.patterns, &pattern{root: root, counts: root.counts()})
	}
	return nil
}

// declareValued gives a value to each undescribed option that is written
// "[--to <lang>]", or so in one alternative of the brackets. It runs ahead of
// the parser so that the option reads alike in every pattern.
func (u *Usage) declareValued(tokens []piece) {
	var open []string
	for i, t := range tokens {
		switch t.text {
		case "[", "(":
			open = append(open, t.text)
		case "]", ")":
			open = open[:max(len(open)-1, 0)]
		}
		if t.text != "[" && t.text != "|" || len(open) == 0 || open[len(open)-1] != "[" || i+3 >= len(tokens) {
			continue
		}
		name, value, end := tokens[i+1].text, tokens[i+2].text, tokens[i+3].text
		if optionName(name) == name && u.byName[name] == nil && isArgument(value) && (end == "]" || end == "|") {
			u.byName[name] = &param{Param: Param{Key: name, Role: Option}, names: []string{name}, valued: true}
		}
	}
}

func (p *parser) peek() string {
	if len(p.tokens) == 0 {
		return ""
	}
	return p.tokens[0].text
}

func (p *parser) take() piece {
	t := p.tokens[0]
	p.tokens = p.tokens[1:]
	return t
}

// alternatives reads "a b | c" up to a closing bracket, and returns the items
// of each branch.
func (p *parser) alternatives(depth int) ([][]*node, error) {
	var branches [][]*node
	var items []*node
	for {
		switch p.peek() {
		case "", ")", "]":
			return append(branches, items), nil
		case "|":
			p.take()
			branches, items = append(branches, items), nil
			continue
		}
		atoms, err := p.atom(depth)
		if err != nil {
			return nil, err
		}
		for p.peek() == "..." {
			p.take()
			atoms = []*node{group(repeat, group(sequence, atoms...))}
		}
		items = append(items, atoms...)
	}
}

// atom reads a group or a word. Only a cluster such as -abc gives several nodes.
func (p *parser) atom(depth int) ([]*node, error) {
	t := p.take()
	switch word := t.text; {
	case word == "(" || word == "[":
		n, err := p.brackets(t, depth+1)
		return []*node{n}, err
	case word == "...":
		return nil, syntaxErrorf(t.at, `"..." has nothing before it to repeat`)
	case word == "options", word == "选项", p.peek() == "]" && strings.EqualFold(word, "options") && p.described:
		if p.position < 0 {
			p.position = len(p.params)
		}
		p.shortcuts = append(p.shortcuts, t.at)
		return []*node{p.shortcut}, nil
	case word[0] == '=':
		return nil, optionalValueError(t.at)
	case strings.Count(word, "<") > strings.Count(word, ">"):
		return nil, syntaxErrorf(t.at+strings.Index(word, "<"), `"<" is never closed`)
	case isOption(word):
		return p.options(t)
	case isPunctuated(word) && !strings.HasSuffix(word, ">"), strings.ContainsAny(word, "<>") && !isArgument(word):
		return nil, syntaxErrorf(t.at, "%q is not an argument, option or command; put a blank line between the patterns and any prose", word)
	case isArgument(word):
		return []*node{p.leaf(word, Argument)}, nil
	}
	return []*node{p.leaf(t.text, Command)}, nil
}

func (p *parser) brackets(open piece, depth int) (*node, error) {
	if depth > maxDepth {
		return nil, syntaxErrorf(open.at, "brackets nest deeper than %d levels", maxDepth)
	}
	branches, err := p.alternatives(depth)
	if err != nil {
		return nil, err
	}
	if p.peek() == "" {
		return nil, syntaxErrorf(open.at, "%q is never closed", open.text)
	}
	closer := p.take()
	if pair := open.text + closer.text; pair != "()" && pair != "[]" {
		return nil, syntaxErrorf(closer.at, "%q cannot close %q", closer.text, open.text)
	}
	if items := branches[0]; open.text == "[" && len(branches) == 1 {
		for i := range items {
			items[i] = group(optional, items[i]) // [a b] means [a] [b]
		}
		return group(sequence, items...), nil
	}
	choices := make([]*node, len(branches))
	for i, items := range branches {
		choices[i] = group(sequence, items...)
	}
	if open.text == "[" {
		return group(optional, group(choice, choices...)), nil
	}
	return group(choice, choices...), nil
}

// options reads a long option or a cluster of short ones, and the name of its value.
func (p *parser) options(t piece) ([]*node, error) {
	var nodes []*node
	for rest := t.text[1:]; rest != ""; {
		_, n := utf8.DecodeRuneInString(rest)
		if isLong(t.text) {
			n = strings.IndexAny(rest+"=", "=<")
		}
		name := "-" + rest[:n]
		if optionName(name) != name {
			return nil, syntaxErrorf(t.at, "%q is not a valid option", t.text)
		}
		rest = rest[n:]
		leaf := p.leaf(name, Option)
		nodes = append(nodes, leaf)
		o := leaf.param
		if strings.HasPrefix(rest, "=") || strings.HasPrefix(rest, "<") {
			o.valued, o.equals = true, o.equals || rest[0] == '=' && !isLong(name)
		}
		if o.valued {
			if next := p.peek(); rest == "" && next != "" && (next[0] == '<' || !isSyntax(p.tokens[0])) {
				p.take()
			}
			break
		}
	}
	return nodes, nil
}

// leaf returns a node for the named parameter, which it declares if need be.
func (p *parser) leaf(name string, role Role) *node {
	target := p.byName[name]
	if target == nil {
		target = &param{Param: Param{Key: name, Role: role}, names: []string{name}, valued: role == Argument}
		p.byName[name] = target
	}
	if !p.seen[target] {
		p.seen[target] = true
		p.params = append(p.params, target)
	}
	return leafOf(target)
}
