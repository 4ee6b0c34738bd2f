package run

import (
	"slices"
	"strings"

	"github.com/aldrinleal/garrascript/openrouter/chat"
)

// Each message that the loop adds in the user's role starts with one of these.
// Stored cases hold them, so the text after an opening may change, and the
// opening may not.
const (
	openReminder = "Now give your verdict: "
	openRepair   = "Your answer is not valid: "
	openImages   = "The images from those tool results:"
)

// IsOwnMessage reports whether the loop, and not the user, wrote m: a reminder,
// advice on a wrong value, or the note before tools' images. It goes by the text,
// so it knows a message that was read back from a file too. A run's first user
// message is the user's, whatever it says.
func IsOwnMessage(m chat.Message) bool {
	if m.Role != chat.User || len(m.Text) == 0 {
		return false
	}
	opens := func(opening string) bool { return strings.HasPrefix(m.Text[0], opening) }
	return slices.ContainsFunc([]string{openReminder, openRepair, openImages}, opens)
}
