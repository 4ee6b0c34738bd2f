package fake

import (
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// validate refuses whatever at least one real service refuses.
func (req *request) validate() error {
	switch {
	case req.Model == "":
		return errors.New("no model is named")
	case !req.Stream:
		return errors.New("no stream is asked for")
	case !slices.ContainsFunc(req.Messages, func(m message) bool { return m.Role == "user" }):
		return errors.New("there is no user message")
	}
	return errors.Join(validateTools(req.Tools), validateHistory(req.Messages))
}

func validateTools(tools []tool) error {
	portable := regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_-]{0,63}$`)
	seen := make(map[string]bool)
	for _, t := range tools {
		name, schema := t.Function.Name, t.Function.Parameters
		switch {
		case !portable.MatchString(name):
			return fmt.Errorf("tool name %q does not match %s", name, portable)
		case seen[name]:
			return fmt.Errorf("tool %s is offered twice", name)
		case t.Type != "function":
			return fmt.Errorf("tool %s is not of type function", name)
		case schema.Type != "object" || schema.Properties == nil:
			return fmt.Errorf("the schema of tool %s is not an object with properties", name)
		}
		for property, raw := range schema.Properties {
			var p struct{ Type, Items json.RawMessage }
			if json.Unmarshal(raw, &p) == nil && string(p.Type) == `"array"` && p.Items == nil {
				return fmt.Errorf("the array %s of tool %s has no items", property, name)
			}
		}
		seen[name] = true
	}
	return nil
}

func validateHistory(messages []message) error {
	var open []string // the ids of calls that await a result
	for _, m := range messages {
		if m.Content.inParts && m.Role != "user" {
			return fmt.Errorf("the content of a message from the %s is not a string", m.Role)
		}
		if m.Role == "tool" {
			i := slices.Index(open, m.ToolCallID)
			if i < 0 {
				return fmt.Errorf("a result answers %q, which is no open call", m.ToolCallID)
			}
			open = slices.Delete(open, i, i+1)
			continue
		}
		if len(open) > 0 {
			break
		}
		if !slices.Contains([]string{"system", "user", "assistant"}, m.Role) {
			return fmt.Errorf("unknown role %q", m.Role)
		}
		if strings.TrimSpace(m.Content.text) == "" && len(m.Content.attachments)+len(m.ToolCalls) == 0 {
			return fmt.Errorf("a message from the %s is blank", m.Role)
		}
		for _, call := range m.ToolCalls {
			if call.ID == "" || slices.Contains(open, call.ID) {
				return fmt.Errorf("call id %q is empty or repeated", call.ID)
			}
			if !json.Valid([]byte(call.Function.Arguments)) {
				return fmt.Errorf("the arguments of call %s are not JSON", call.ID)
			}
			open = append(open, call.ID)
		}
	}
	if len(open) > 0 {
		return fmt.Errorf("call %s has no result", open[0])
	}
	return nil
}
