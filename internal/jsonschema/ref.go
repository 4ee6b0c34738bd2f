package jsonschema

import (
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/aldrinleal/garrascript/internal/jsonscan"
)

// resolve follows a JSON pointer in a URL fragment.
func (c *compiler) resolve(ref string) (*rule, error) {
	if ref != "#" && !strings.HasPrefix(ref, "#/") {
		return nil, fmt.Errorf(`must point into this schema, as "#/$defs/name" does, not to %s`, quote(ref))
	}
	pointer, err := url.PathUnescape(ref)
	if err != nil {
		return nil, fmt.Errorf("has an %w; write %% as %%25", err)
	}
	var at index
	for _, step := range strings.Split(pointer, "/")[1:] {
		step = strings.ReplaceAll(strings.ReplaceAll(step, "~1", "/"), "~0", "~")
		if at = c.stepsFrom(at)[step]; at == 0 {
			return nil, fmt.Errorf("points to %s, but there is no %s", quote(ref), quote(step))
		}
	}
	if !c.is(at, subschema) {
		return nil, fmt.Errorf("points to %s, which is %s and not a schema", quote(ref), c.describe(at))
	}
	r := c.rule(at)
	r.shared = true
	return r, nil
}

// stepsFrom returns the contents of v by their names in a pointer.
func (c *compiler) stepsFrom(v index) map[string]index {
	if c.steps[v] == nil {
		switch c.kind(v) {
		case object:
			c.steps[v] = c.members(v)
		case array:
			c.steps[v] = map[string]index{}
			for i, item := range c.children(v) {
				c.steps[v][strconv.Itoa(i)] = item
			}
		}
	}
	return c.steps[v]
}

// refuseCycles makes sure that checking ends, and on a stack of modest size:
// it looks at the chains of rules that apply to one and the same value.
func (c *compiler) refuseCycles() error {
	const open = -1
	heights := map[*rule]int{}
	var visit func(r *rule, depth int) error
	visit = func(r *rule, depth int) error {
		switch height := heights[r]; {
		case height == open:
			return fmt.Errorf(`%s: keyword "$ref" leads back here without entering a property or an item`, c.path(r.at))
		case depth+height > jsonscan.MaxDepth:
			return fmt.Errorf(`%s: keyword "$ref" chains schemas more than %d deep`, c.path(r.at), jsonscan.MaxDepth)
		case height > 0:
			return nil
		}
		heights[r] = open
		below := 0
		for _, next := range slices.Concat([]*rule{r.ref, r.not}, r.allOf, r.anyOf, r.oneOf) {
			if next == nil {
				continue
			}
			if err := visit(next, depth+1); err != nil {
				return err
			}
			below = max(below, heights[next])
		}
		heights[r] = below + 1
		return nil
	}
	for _, r := range c.rules {
		if err := visit(r, 0); err != nil {
			return err
		}
	}
	return nil
}
