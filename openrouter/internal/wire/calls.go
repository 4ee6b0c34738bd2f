package wire

import (
	"fmt"

	"github.com/aldrinleal/garrascript/openrouter/chat"
)

// Arguments returns c's arguments if they are a JSON object, and otherwise
// an empty one, since servers refuse a history that they cannot parse.
func Arguments(c *chat.Call) string {
	if !IsObject([]byte(c.Arguments)) {
		return "{}"
	}
	return c.Arguments
}

// AssignIDs replaces ids that are missing or taken. A new one has nine
// letters and digits, the form that the strictest servers demand.
func AssignIDs(calls []chat.Call, history []chat.Message) {
	taken := map[string]bool{"": true}
	for _, m := range history {
		for _, c := range m.Calls {
			taken[c.ID] = true
		}
	}
	serial := 0
	for i := range calls {
		for taken[calls[i].ID] {
			serial++
			calls[i].ID = fmt.Sprintf("call%05d", serial)
		}
		taken[calls[i].ID] = true
	}
}
