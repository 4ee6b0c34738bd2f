package jsonschema

import (
	"fmt"
	"slices"
	"unicode/utf8"
)

const maxMistakes = 5

// A checker holds one value against a schema.
type checker struct {
	*document
	schema *document

	reporting bool     // false while alternatives are tried
	note      string   // follows each mistake
	mistakes  []string // one more than is shown, if there are more

	forks int // enclosing rules that check one value in several ways
	work  int // rules applied so far
	memo  map[visit]memory
}

// fail counts a mistake at v, and words it only if it will be shown.
func (c *checker) fail(out *verdict, v index, message func() string) {
	out.add(verdict{mistakes: 1})
	if !c.reporting || len(c.mistakes) > maxMistakes {
		return
	}
	if m := c.path(v) + ": " + message() + c.note; !slices.Contains(c.mistakes, m) {
		c.mistakes = append(c.mistakes, m)
	}
}

func (c *checker) wrongType(v index, want kind) verdict {
	out := verdict{wantTypes: want}
	c.fail(&out, v, func() string { return fmt.Sprintf("expected %s, got %s", want, c.describe(v)) })
	return out
}

// apply checks v against every keyword of r.
func (c *checker) apply(r *rule, v index) (out verdict) {
	c.work++
	switch {
	case r.never:
		c.fail(&out, v, func() string { return "no value is allowed here" })
		return out
	case r.nullable && c.kind(v) == null:
		return out
	case r.types != 0 && !c.is(v, r.types):
		if r.nullable {
			return c.wrongType(v, r.types|null)
		}
		return c.wrongType(v, r.types)
	}
	if r.ref != nil || r.not != nil || r.allOf != nil || r.anyOf != nil || r.oneOf != nil {
		c.forks++
		defer c.leaveFork()
		out = c.combinations(r, v)
	}
	for _, choice := range r.choices {
		if choice.values.find(c.schema, c.document, v, false) == 0 {
			out.wrongValue = true
			c.fail(&out, v, func() string {
				return fmt.Sprintf("expected %s%s, got %s", choice.lead, c.schema.show(choice.at), c.show(v))
			})
		}
	}
	c.checkSize(&out, r, v)
	switch c.kind(v) {
	case object:
		c.checkObject(&out, r, v)
	case array:
		c.checkArray(&out, r, v)
	case number:
		c.checkNumber(&out, r, v)
	case text:
		if r.pattern != nil && !r.pattern.MatchString(c.text(v)) {
			c.fail(&out, v, func() string {
				return fmt.Sprintf("expected a match for /%s/, got %s", c.schema.text(r.patternAt), c.show(v))
			})
		}
	}
	return out
}

func (c *checker) checkSize(out *verdict, r *rule, v index) {
	for _, l := range r.limits {
		if l.of != c.kind(v) {
			continue
		}
		size := int64(c.size(v))
		if l.of == text {
			size = int64(utf8.RuneCountInString(c.text(v)))
		}
		phrase, within := "at least", size >= l.size
		if l.most {
			phrase, within = "at most", size <= l.size
		}
		if !within {
			c.fail(out, v, func() string { return fmt.Sprintf("expected %s %s, got %d", phrase, counted(l.size, l.of), size) })
		}
	}
}

func (c *checker) checkNumber(out *verdict, r *rule, v index) {
	if r.bounds == nil && r.multipleOf == nil {
		return
	}
	fail := func(phrase string, at index) {
		c.fail(out, v, func() string { return fmt.Sprintf("expected %s %s, got %s", phrase, c.schema.show(at), c.show(v)) })
	}
	n := parseDecimal(c.text(v))
	for _, b := range r.bounds {
		if side := n.compare(b.value); side == -b.side || side == 0 && b.exclusive {
			fail(b.phrase, b.at)
		}
	}
	if r.multipleOf != nil && !r.multipleOf.divides(n) {
		fail("a multiple of", r.multipleOf.at)
	}
}

func (c *checker) checkArray(out *verdict, r *rule, v index) {
	for i, item := range c.children(v) {
		sub := r.items
		if i < len(r.prefixItems) {
			sub = r.prefixItems[i]
		}
		if sub == nil {
			break
		}
		out.add(c.check(sub, item).fromParent(i < len(r.prefixItems)))
	}
	if !r.uniqueItems {
		return
	}
	if earlier, repeat := c.firstRepeat(v); repeat != 0 {
		c.fail(out, repeat, func() string { return "repeats " + c.path(earlier) + ", but items must be unique" })
	}
}

func (c *checker) checkObject(out *verdict, r *rule, v index) {
	missing := len(r.required)
	for _, key := range c.children(v) {
		name := c.text(key)
		if r.required[name] {
			missing--
		}
		sub, listed := r.properties[name]
		if !listed {
			sub = r.additional
		}
		switch {
		case sub == nil:
		case sub.never:
			c.fail(out, v, func() string { return "property " + quote(name) + " is not allowed" })
		default:
			out.add(c.check(sub, key+1).fromParent(listed))
		}
	}
	if missing > 0 {
		out.add(verdict{mistakes: missing - 1})
		c.fail(out, v, func() string { return "missing " + c.absent(r, v) })
	}
}

// absent lists the properties that r requires and v lacks.
func (c *checker) absent(r *rule, v index) string {
	list, present := "", c.members(v)
	for _, name := range c.schema.children(r.requiredAt) {
		switch {
		case present[c.schema.text(name)] != 0:
		case list == "":
			list = c.schema.show(name)
		case len(list) > maxListed:
			return list + ", ..."
		default:
			list += ", " + c.schema.show(name)
		}
	}
	return list
}
