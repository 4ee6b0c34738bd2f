package casefile

import (
	"crypto/sha256"
	"fmt"
	"strings"

	"github.com/aldrinleal/garrascript/openrouter/chat"
)

// A Request is what a model was asked, in no provider's terms.
type Request struct {
	Headers  []Field // only those that a case should check
	Model    string
	Settings []Field // the body's other fields, with compact JSON values
	Tools    []string
	Messages []chat.Message // their opaque data is not shown
	// Reasoning is what went back to the model with the message of each index,
	// under the names of the wire format. Only a provider's side can know it.
	Reasoning map[int][]Field
}

// A Field is a header or a setting.
type Field struct{ Name, Value string }

// String returns the request as a request section holds it, unabbreviated.
func (r Request) String() string {
	var b strings.Builder
	for _, h := range r.Headers {
		formatText(&b, "header "+quoteWord(h.Name)+":", h.Value)
	}
	formatText(&b, "model:", r.Model)
	for _, s := range r.Settings {
		b.WriteString(quoteWord(s.Name) + " = " + s.Value + "\n")
	}
	if len(r.Tools) > 0 {
		formatText(&b, "tools:", strings.Join(r.Tools, ", "))
	}
	for i, m := range r.Messages {
		label := quoteWord(string(m.Role))
		if m.CallID != "" {
			label += " " + quoteWord(m.CallID)
		}
		formatText(&b, label+":", m.Text.String())
		for _, a := range m.Attachments {
			sum := sha256.Sum256(a.Data)
			fmt.Fprintf(&b, "attached: %s, %d bytes, sha256 %x\n", quoteWord(a.MediaType), len(a.Data), sum[:4])
		}
		for _, f := range r.Reasoning[i] {
			formatText(&b, "with "+quoteWord(f.Name)+":", f.Value)
		}
		for _, call := range m.Calls {
			formatText(&b, "call "+quoteWord(call.ID)+": "+quoteWord(call.Name), call.Arguments)
		}
	}
	return b.String()
}

// ToolsOf returns the tools that an unabbreviated request offers.
func ToolsOf(request string) []string {
	_, rest, _ := strings.Cut(request, "\ntools: ")
	list, _, _ := strings.Cut(rest, "\n")
	return strings.Fields(strings.ReplaceAll(list, ",", " "))
}

// ellipsis, as a request's first line, stands for the request before it.
const ellipsis = "...\n"

// abbreviate puts the ellipsis in the place of previous, if request starts with that.
func abbreviate(request, previous string) string {
	rest, extends := strings.CutPrefix(request, previous)
	continuesLastText := strings.HasPrefix(rest, " ")
	if extends && previous != "" && !continuesLastText {
		return ellipsis + rest
	}
	return request
}

// expand undoes abbreviate, and drops the blank lines that may end a section.
func expand(section, previous string) string {
	if rest, ok := strings.CutPrefix(section, ellipsis); ok {
		section = previous + rest
	}
	for strings.HasSuffix(section, "\n\n") {
		section = section[:len(section)-1]
	}
	return section
}
