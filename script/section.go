package script

import (
	"slices"
	"strings"
)

// readTag reads the placeholder written, whose braces hold name, if it has the
// form of a section's tag. Other template languages write theirs the same way.
func readTag(name, written string) (n node, ok bool) {
	hasMark := startsWithAny(name, "#/") && strings.IndexFunc(strings.TrimSpace(name[1:]), isWordRune) == 0
	_, isInclude := cutIncludeVerb(name) // one that named a file is gone by now
	isPartial := strings.HasPrefix(name, ">")
	if !hasMark && !isInclude && !isPartial && !meansElse(name) {
		return node{}, false
	}
	return node{kind: tagNode, text: written}, true
}

// meansElse reports whether a tag starts with else, as any template language spells it.
func meansElse(name string) bool {
	verb, _ := cutWord(name)
	return slices.Contains([]string{"else", "#else", "elif", "elsif", "elseif", "^"}, strings.ToLower(verb))
}

// tagWords returns the parts of a tag: "#if" and "x" for {{#if x}}.
func (n node) tagWords() (verb, operand string) {
	name, _, _ := cutBraces(n.text)
	mark := ""
	if startsWithAny(name, "#/") {
		mark, name = name[:1], name[1:]
	}
	verb, operand = cutWord(name)
	return mark + verb, operand
}

// readSections turns the tags of m into sections. Tags in code fences stay text.
// So do all the tags of a script that tests none of its own names, because it
// is quoting another tool's template.
func (sc *scope) readSections(m messages) *Error {
	if !m.has(tagNode) {
		return nil
	}
	m.system.quoteFencedTags()
	m.user.quoteFencedTags()
	opensOwn := false
	for n := range m.placeholders(tagNode) {
		if verb, operand := n.tagWords(); verb == "#if" {
			opensOwn = opensOwn || sc.meansOwnName(operand)
		}
	}
	if !opensOwn {
		opensAny := strings.Contains(m.system.written.text+m.user.written.text, "#if")
		for n := range m.placeholders(tagNode) {
			if verb, _ := n.tagWords(); verb == "/if" && !opensAny {
				return strayTag(n)
			}
		}
		return nil
	}
	unclosed, err := sc.pairTags(m.system.nodes)
	if err != nil {
		return err
	}
	if unclosed != nil && !isBlank(m.user.written.text) {
		return unclosed.errorf("this section is not closed in the system message").
			hint("put {{/if}} above the --- line; a section cannot span two messages")
	}
	if unclosed == nil {
		unclosed, err = sc.pairTags(m.user.nodes)
	}
	if err != nil {
		return err
	}
	if unclosed != nil {
		return unclosed.errorf("this section is never closed").hint("end it with {{/if}}")
	}
	m.system.dropTagLines()
	m.user.dropTagLines()
	return nil
}

const quoteHint = "to send a tag as text, put it in a code fence"

func strayTag(n node) *Error {
	return n.errorf("%s belongs to no section", n.text).hint("start one with {{#if name}}; " + quoteHint)
}

// quoteFencedTags makes literal text of the tags in code fences.
func (t template) quoteFencedTags() {
	blocks := t.written.codeBlocks()
	for i, n := range t.nodes {
		if n.kind != tagNode {
			continue
		}
		for len(blocks) > 0 && blocks[0].end <= int(n.at) {
			blocks = blocks[1:]
		}
		if len(blocks) > 0 && blocks[0].start <= int(n.at) {
			t.nodes[i].kind = literalNode
		}
	}
}

// meansOwnName reports whether the operand of an {{#if}} is, or tries to be, one
// of the script's names.
func (sc *scope) meansOwnName(operand string) bool {
	name, _ := cutWord(strings.TrimLeft(operand, "!"))
	if _, ok := sc.variable(name); ok {
		return true
	}
	_, name = cutFilePrefix(name)
	return sc.keys[name] != nil || sc.nearMiss(name, sc.names()) != ""
}

// readCondition returns n, an {{#if}}, as the test that it makes.
func (sc *scope) readCondition(n node, name string) (node, *Error) {
	if name == stdinKey {
		n.kind, n.text = ifStdinNode, ""
		return n, nil
	}
	if variable, ok := sc.variable(name); ok {
		n.kind, n.text = ifEnvNode, variable
		return n, nil
	}
	if sc.keys[name] == nil {
		name = strings.TrimPrefix(name, "file.")
	}
	keys := sc.keys[name]
	meant := sc.nearMiss(name, sc.names())
	switch {
	case len(keys) == 1:
		n.kind, n.text = ifParamNode, keys[0]
		return n, nil
	case len(keys) > 1:
		return n, n.errorf("%s could mean %s", n.text, strings.Join(keys, " or ")).
			hint("write {{#if " + strings.Join(keys, "}} or {{#if ") + "}}")
	case !isNameLike(name):
		return n, n.errorf("%s does not test one name", n.text).hint("there are no expressions; nest sections, or use {{else}}")
	case meant != "":
		return n, n.errorf("%s names nothing; did you mean {{#if %s}}?", n.text, meant)
	}
	return n, n.errorf("%s names nothing", n.text).hint("test an argument, an option, env.X or stdin; " + quoteHint)
}

// pairTags gives each tag of a section its kind, and the index of the section's
// next tag. It returns the start of a section that is left open, if any.
func (sc *scope) pairTags(nodes []node) (unclosed *node, err *Error) {
	// A level is an open section, or the top level of the message.
	type level struct {
		first, last int // the indexes of its {{#if}} and of its latest tag
		foreign     int // how many blocks of another language are open directly in it
	}
	levels := []level{{}}
	for i, n := range nodes {
		if n.kind != tagNode {
			continue
		}
		top := &levels[len(levels)-1]
		verb, operand := n.tagWords()
		isElse := verb == "else" && top.foreign == 0
		continuesSection := verb == "/if" || isElse
		inOwnSection := len(levels) > 1 && top.foreign == 0
		if continuesSection && len(levels) > 1 {
			if err := checkSameFile(nodes[top.first], n); err != nil {
				return nil, err
			}
		}
		switch {
		case verb == "#if":
			nodes[i], err = sc.readCondition(n, operand)
			if err != nil {
				return nil, err
			}
			levels = append(levels, level{first: i, last: i})
		case inOwnSection && verb != "else" && meansElse(verb):
			// As text, it would put both of the section's parts into the prompt, or neither.
			return nil, n.errorf("%s does not divide a section", n.text).hint("write {{else}}; sections nest")
		case !continuesSection:
			if verb[0] == '#' {
				top.foreign++
			} else if verb[0] == '/' {
				top.foreign = max(top.foreign-1, 0)
			}
		case len(levels) == 1:
			return nil, strayTag(n)
		case operand != "":
			return nil, n.errorf("%s has words after %s", n.text, verb).hint("only {{#if}} takes a name; sections nest")
		case isElse && top.last != top.first:
			return nil, n.errorf("this section already has an {{else}}").hint("remove one, or nest another section")
		case isElse:
			nodes[i].kind = elseNode
			nodes[top.last].next = int32(i)
			top.last = i
		default:
			nodes[i].kind = endIfNode
			nodes[top.last].next = int32(i)
			levels = levels[:len(levels)-1]
		}
	}
	if len(levels) > 1 {
		return &nodes[levels[len(levels)-1].first], nil
	}
	return nil, nil
}

func (n node) isCondition() bool {
	return n.kind == ifParamNode || n.kind == ifEnvNode || n.kind == ifStdinNode
}

func (n node) isSectionTag() bool {
	return n.isCondition() || n.kind == elseNode || n.kind == endIfNode
}

// dropTagLines removes the blanks and the line end of each line that holds only
// tags of sections. Literal text and placeholders alternate in t, so a tag has
// a literal on each side.
func (t template) dropTagLines() {
	nodes := t.nodes
	isBlanks := func(text string) bool { return strings.Trim(text, blanks) == "" }
	for first := 1; first < len(nodes); first += 2 {
		if !nodes[first].isSectionTag() {
			continue
		}
		last := first
		for last+2 < len(nodes) && nodes[last+2].isSectionTag() && isBlanks(nodes[last+1].text) {
			last += 2
		}
		above := strings.TrimRight(t.written.text[:nodes[first].at], blanks)
		remainder, below, hasLineEnd := strings.Cut(nodes[last+1].text, "\n")
		startsLine := above == "" || strings.HasSuffix(above, "\n")
		reachesEnd := hasLineEnd || last+2 == len(nodes)
		if startsLine && reachesEnd && isBlanks(remainder) {
			for i := first - 1; i < last; i += 2 {
				nodes[i].text = strings.TrimRight(nodes[i].text, blanks)
			}
			nodes[last+1].text = below
		}
		first = last
	}
}

// unconditional returns m without its sections.
func (m messages) unconditional() messages {
	outside := func(t template) template {
		var nodes []node
		depth := 0
		for _, n := range t.nodes {
			switch {
			case n.isCondition():
				depth++
			case n.kind == endIfNode:
				depth--
			case depth == 0:
				nodes = append(nodes, n)
			}
		}
		return template{t.written, nodes}
	}
	return messages{outside(m.system), outside(m.user)}
}

// choose returns the nodes that the sections among them keep, without their
// tags. holds makes the test of an {{#if}}.
func choose(nodes []node, holds func(node) (bool, error)) ([]node, error) {
	if !slices.ContainsFunc(nodes, node.isCondition) {
		return nodes, nil
	}
	var kept []node
	var open []node             // the conditions of the sections round the current node
	testsOf := map[string]int{} // how many of them test each variable
	for i := 0; i < len(nodes); i++ {
		switch n := nodes[i]; {
		case n.isCondition():
			yes, err := holds(n)
			if err != nil {
				return nil, err
			}
			if !yes {
				i = int(n.next)
			}
			if nodes[i].kind == endIfNode {
				continue
			}
			open = append(open, n)
			if n.kind == ifEnvNode {
				testsOf[n.text]++
			}
		case n.kind == elseNode:
			i = int(n.next) - 1 // the loop goes on with the {{/if}}
		case n.kind == endIfNode:
			condition := open[len(open)-1]
			open = open[:len(open)-1]
			if condition.kind == ifEnvNode {
				testsOf[condition.text]--
			}
		case n.kind != literalNode || n.text != "":
			n.isTested = n.kind == envNode && testsOf[n.text] > 0
			kept = append(kept, n)
		}
	}
	return trimBlankLiterals(kept), nil
}

// trimBlankLiterals drops the blank lines that sections leave round a message.
func trimBlankLiterals(nodes []node) []node {
	var merged []node
	for len(nodes) > 0 {
		end := slices.IndexFunc(nodes, func(n node) bool { return n.kind != literalNode })
		if end < 0 {
			end = len(nodes)
		}
		var literal strings.Builder
		for _, n := range nodes[:end] {
			literal.WriteString(n.text)
		}
		text := literal.String()
		if merged == nil {
			lead := text[:len(text)-len(strings.TrimLeft(text, blanks+"\n"))]
			text = text[strings.LastIndexByte(lead, '\n')+1:]
		}
		if end == len(nodes) {
			content := strings.TrimRight(text, blanks+"\n")
			lastBlanks, _, _ := strings.Cut(text[len(content):], "\n")
			return append(merged, node{text: content + lastBlanks})
		}
		merged = append(merged, node{text: text}, nodes[end])
		nodes = nodes[end+1:]
	}
	return merged
}
