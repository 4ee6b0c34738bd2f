package docopt

import (
	"cmp"
	"slices"
	"strings"
)

// Parse reads a docstring that has a usage section. Its error is a [*SyntaxError].
func Parse(doc string) (*Usage, error) {
	lines := splitLines(doc)
	section, err := findUsage(lines)
	if err != nil {
		return nil, err
	}
	u := &Usage{
		section: doc[lines[section.first].start:lines[section.end-1].end()],
		byName:  map[string]*param{},
	}
	mentioned := mentions(section.patterns)
	above, _ := findEntries(doc, lines[:section.first], mentioned)
	below, _ := findEntries(doc, lines[section.end:], mentioned)
	entries := append(above, below...)
	described, err := u.describeOptions(entries, mentioned)
	if err != nil {
		return nil, err
	}
	if err := u.parsePatterns(section.patterns, described); err != nil {
		return nil, err
	}
	if err := u.describePositionals(entries); err != nil {
		return nil, err
	}
	u.classify()
	for _, p := range u.params {
		if err := p.settleDefault(); err != nil {
			return nil, err
		}
	}
	return u, nil
}

// mentions maps each word of the patterns to the tokens that follow it, with
// "=" for an attached value.
func mentions(patterns [][]piece) map[string][]string {
	mentioned := map[string][]string{}
	for _, tokens := range patterns {
		for i, t := range tokens {
			name, next := t.text, ""
			if before, _, ok := strings.Cut(name, "="); ok && isOption(name) {
				name, next = before, "="
			} else if i+1 < len(tokens) {
				next = tokens[i+1].text
			}
			mentioned[name] = append(mentioned[name], next)
		}
	}
	return mentioned
}

// describeOptions declares the options that entries describe, and returns them.
func (u *Usage) describeOptions(entries []entry, mentioned map[string][]string) ([]*param, error) {
	var options []*param
	for _, listed := range []bool{true, false} {
		for _, e := range entries {
			if e.listed != listed || !startsOption(e.text) {
				continue
			}
			p, err := readOption(e, mentioned)
			if err != nil {
				return nil, err
			}
			first, _, _ := strings.Cut(e.text, "\n")
			if _, text := cutGap(first); !listed && text == "" && p.preset == nil && !p.valued && len(p.names) == 1 {
				continue // prose that happens to start with an option
			}
			if earlier := u.byName[p.Key]; earlier != nil {
				if err := earlier.adopt(p.Description, p.preset); err != nil {
					return nil, err
				}
				continue
			}
			for _, name := range p.names {
				if earlier := u.byName[name]; earlier != nil && earlier != p {
					return nil, syntaxErrorf(e.at, "%s is described twice, for %s and for %s", name, earlier.Key, p.Key)
				}
				u.byName[name] = p
			}
			options = append(options, p)
		}
	}
	return options, nil
}

func (u *Usage) describePositionals(entries []entry) error {
	for _, e := range entries {
		if startsOption(e.text) {
			continue
		}
		preset, err := findDefault(e.piece)
		if err != nil {
			return err
		}
		key, text := cutPositional(e.text)
		if p := u.byName[key]; p != nil {
			if err := p.adopt(unwrap(text), preset); err != nil {
				return err
			}
		} else if preset != nil {
			return syntaxErrorf(preset.at, "this default belongs to no option or argument of the usage")
		}
	}
	return nil
}

// adopt gives p a description and a default, where it has none yet.
func (p *param) adopt(description string, preset *piece) error {
	if p.preset != nil && preset != nil && p.preset.text != preset.text {
		return syntaxErrorf(preset.at, "%s has two defaults, %q and %q", p.Key, p.preset.text, preset.text)
	}
	p.Description, p.preset = cmp.Or(p.Description, description), cmp.Or(p.preset, preset)
	return nil
}

// classify sets each parameter's Kind and Required from the patterns.
func (u *Usage) classify() {
	repeats, requiredIn, working := map[*param]bool{}, map[*param]int{}, 0
	for _, pat := range u.patterns {
		pat.auxiliary = len(pat.counts) > 0 && !pat.root.nullable
		for p, n := range pat.counts {
			repeats[p] = repeats[p] || n.most > 1
			pat.auxiliary = pat.auxiliary && u.request(p.Key) != nil
		}
		if pat.auxiliary {
			continue
		}
		working++
		for p, n := range pat.counts {
			requiredIn[p] += min(n.least, 1)
		}
	}
	for _, p := range u.params {
		p.Required = working > 0 && requiredIn[p] == working
		switch {
		case p.valued && repeats[p]:
			p.Kind = List
		case p.valued:
			p.Kind = Single
		case repeats[p]:
			p.Kind = Count
		}
	}
}

func (p *param) settleDefault() error {
	if p.preset == nil && p.valued {
		p.preset = remarkedDefault(p.Description)
	}
	switch {
	case p.preset == nil:
	case p.Kind == List:
		p.Default = strings.Fields(p.preset.text)
	case p.Kind == Single:
		p.Default = []string{p.preset.text}
	case slices.Contains([]string{"", "false", "off", "no", "0"}, strings.ToLower(p.preset.text)):
		// This is what a flag is anyway.
	case p.Role == Command:
		return syntaxErrorf(p.preset.at, "the command %s cannot have a default", p.Key)
	default:
		return syntaxErrorf(p.preset.at, "%s has a default but takes no value; write %[1]s=<value>", p.Key)
	}
	return nil
}
