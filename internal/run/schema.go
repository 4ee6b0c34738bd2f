package run

import (
	"errors"
	"strings"

	"github.com/aldrinleal/garrascript/internal/jsonscan"
	"github.com/aldrinleal/garrascript/internal/status"
	"github.com/aldrinleal/garrascript/openrouter/chat"
)

// A Schema is what an answer must be.
type Schema struct {
	chat.Format
	// Validate says, in words for the model, why text is not one valid value.
	Validate func(text []byte) error
}

// maxRepairs is how many more tries a model gets after a wrong value.
const maxRepairs = 2

// instruction goes in the prompt, since a provider may drop the format
// silently, or not be asked for it.
func (s *Schema) instruction() string {
	return "Your final answer must be one JSON value, with no other text, that is valid under this JSON Schema:\n" + string(s.Schema)
}

// value returns the answer's value on one line, or the mistake in it.
func (s *Schema) value(answer string) (string, error) {
	text := []byte(unfence(answer))
	if len(text) == 0 {
		return "", errors.New("there is no JSON value")
	}
	if err := s.Validate(text); err != nil {
		return "", err
	}
	return string(jsonscan.Compact(text)), nil
}

// unfence removes one code fence that encloses all of text.
func unfence(text string) string {
	text = strings.TrimSpace(text)
	for _, fence := range []string{"```", "~~~"} {
		if len(text) >= 2*len(fence) && strings.HasPrefix(text, fence) && strings.HasSuffix(text, fence) {
			text = strings.Trim(text, fence[:1])
			if info, rest, _ := strings.Cut(text, "\n"); !isBlank(rest) && !strings.ContainsAny(info, `{["`) {
				text = rest
			} else {
				text = strings.TrimPrefix(text, "json")
			}
			return strings.TrimSpace(text)
		}
	}
	return text
}

// askForFormat has the provider enforce the schema from now on, or not. With a
// format some servers silently drop tool calls.
func (r *run) askForFormat(ask bool) {
	r.wantsFormat, r.request.Format = ask, nil
	if ask && r.Schema != nil && !r.formatRefused {
		r.request.Format = &r.Schema.Format
	}
}

// repair returns what to tell a model about its mistake, unless it has had
// its tries.
func (r *run) repair(mistake error) (string, error) {
	if r.repairs == maxRepairs {
		return "", status.NoAnswer.Errorf("no valid answer in %d tries: %w", maxRepairs+1, mistake)
	}
	r.repairs++
	r.Log.Detail("the answer is not valid: " + mistake.Error())
	return "Your answer is not valid: " + mistake.Error() + "\nAnswer again with the whole JSON value, corrected, and no other text.", nil
}
