package session

import (
	"strings"
	"testing"

	"github.com/aldrinleal/garrascript/openrouter/chat"
)

func TestCommonStart(t *testing.T) {
	long := strings.Repeat("A rule to follow.\n", 200)
	type row struct {
		system, user string
		want         chat.Prefix
		leads        bool
	}
	for name, rows := range map[string][]row{
		"short": {{"Classify.", "a", chat.Prefix{}, false}, {"Classify.", "b", chat.Prefix{}, false}},
		"system message": {
			{long, "Ticket:\na", chat.Prefix{Messages: 1}, true},
			{long, "Ticket:\nb", chat.Prefix{Messages: 1}, false},
		},
		"start of the user's message": {
			{"", long + "ticket 1", chat.Prefix{}, false},
			{"", long + "ticket 2", chat.Prefix{Bytes: len(long)}, true},
			{"", long + "other", chat.Prefix{Bytes: len(long)}, false},
		},
		"row in the system message": {
			{long + "a", "Go.", chat.Prefix{Messages: 1}, true},
			{long + "b", "Go.", chat.Prefix{Bytes: len(long)}, true},
			{long + "a", "Go.", chat.Prefix{Bytes: len(long)}, false},
		},
		"rows that agree by chance": {
			{"Be brief.", long + "x\na", chat.Prefix{}, false},
			{"Be brief.", long + "x\nb", chat.Prefix{Messages: 1, Bytes: len(long) + 2}, true},
			{"Be brief.", long + "y\nb", chat.Prefix{Messages: 1, Bytes: len(long)}, true},
			{"Be brief.", long + "x\nc", chat.Prefix{Messages: 1, Bytes: len(long)}, false},
		},
		"row first": {{"", "a\n" + long, chat.Prefix{}, false}, {"", "b\n" + long, chat.Prefix{}, false}},
		"system message that a row lacks": {
			{long, "a", chat.Prefix{Messages: 1}, true},
			{"", "b", chat.Prefix{}, false},
		},
	} {
		var common commonStart
		for i, r := range rows {
			before, after := chat.Text{r.user}.Cut(len(r.user) / 2)
			req := &chat.Request{Messages: []chat.Message{{Role: chat.User, Text: append(before, after...)}}}
			if r.system != "" {
				req.Messages = []chat.Message{{Role: chat.System, Text: chat.Text{r.system}}, req.Messages[0]}
			}
			if entry, leads := common.join(req); entry.prefix != r.want || leads != r.leads {
				t.Errorf("%s, row %d: got %+v and %t, want %+v and %t", name, i+1, entry.prefix, leads, r.want, r.leads)
			}
		}
	}
}
