package jsonschema

import "slices"

func (c *compiler) strict() bool {
	if root := c.rules[0]; root.types != object || root.anyOf != nil {
		return false
	}
	closers := map[*rule]bool{} // the one place where a boolean may stand
	for _, r := range c.rules { // parents come before their subschemas
		closers[r.additional] = true
		if !(r.never && closers[r] && !r.shared) && !c.strictRule(r) {
			return false
		}
	}
	return true
}

func (c *compiler) strictRule(r *rule) bool {
	switch {
	case r.types == 0 && r.ref == nil && r.anyOf == nil,
		r.ref != nil && c.size(r.at) > 1,
		r.types&array != 0 && r.items == nil,
		(r.types&object != 0 || r.properties != nil) && !r.closed():
		return false
	}
	for _, key := range c.children(r.at) {
		switch c.text(key) {
		case "allOf", "oneOf", "not", "nullable", "prefixItems", "uniqueItems", "minProperties", "maxProperties":
			return false
		case "format":
			known := []string{"date-time", "time", "date", "duration", "email", "hostname", "ipv4", "ipv6", "uuid"}
			if !slices.Contains(known, c.text(key+1)) {
				return false
			}
		}
	}
	return true
}

// closed reports whether r admits exactly the properties that it lists.
func (r *rule) closed() bool {
	for name := range r.properties {
		if !r.required[name] {
			return false
		}
	}
	return r.properties != nil && len(r.required) == len(r.properties) && r.additional != nil && r.additional.never
}
