package script

import (
	"slices"
	"strings"
	"time"

	"github.com/aldrinleal/garrascript/yamlfm"
)

const llmExtension = ".llm"

// readLLM reads a Viat prompt template: # lines, and one user message.
func (s *Script) readLLM(e excerpt) *Error {
	s.Name, s.NoTools = s.defaultName(), true
	var prompt, description strings.Builder
	at := e.offset
	for line := range strings.Lines(e.text) {
		text := strings.TrimSpace(line)
		if strings.HasPrefix(text, "#") {
			comment := strings.TrimSpace(text[len("#"):])
			isDirective, err := s.readDirective(comment, at+strings.IndexByte(line, '#'))
			if err != nil {
				return err
			}
			if !isDirective && prompt.Len() == 0 {
				description.WriteString(strings.TrimLeft(comment, "#"+blanks) + "\n")
			}
		} else if text != "" || prompt.Len() > 0 {
			prompt.WriteString(line)
		}
		at += len(line)
	}
	if prompt.Len() == 0 {
		return s.src.errorf(at, "the template is empty").hint("write the prompt on lines that do not start with #")
	}
	if !s.hasSetting("provider") {
		return s.src.errorf(e.offset, "the template has no # @resource line").hint("name its provider, as in: # @resource openrouter")
	}
	s.Description = strings.TrimSpace(description.String())
	s.messages.user, s.llmNames = compileLLM(strings.TrimSpace(prompt.String()))
	s.Synopsis = "Usage: " + s.Name
	if len(s.llmNames) > 0 {
		s.Synopsis += " --" + strings.Join(s.llmNames, "=<value> --") + "=<value>"
	}
	s.Help = strings.TrimSpace(s.Description + "\n\n" + s.Synopsis)
	return nil
}

// readDirective adds the setting, if any, that the comment at offset states.
func (s *Script) readDirective(comment string, offset int) (bool, *Error) {
	end := strings.IndexAny(comment+" ", blanks+":")
	word, value := strings.ToLower(comment[:end]), strings.TrimSpace(comment[end:])
	value, hasColon := strings.CutPrefix(value, ":")
	value = strings.TrimSpace(value)
	var key string
	switch {
	case word == "@resource":
		if key = "provider"; len(strings.Fields(value)) != 1 {
			return false, s.src.errorf(offset, "@resource takes one name, that of a provider")
		}
	case word == "timeout" && hasColon:
		if key = "timeout"; !isSeconds(value) {
			return false, s.src.errorf(offset, "timeout takes a number of seconds above 0, not %.60q", value)
		}
	default:
		return false, nil
	}
	if s.hasSetting(key) {
		return false, s.src.errorf(offset, "%s is given twice", word)
	}
	node := &yamlfm.Node{Kind: yamlfm.String, Offset: offset, Text: value}
	s.Settings = append(s.Settings, Setting{key, node, field{src: s.src}, offset})
	return true, nil
}

func (s *Script) hasSetting(key string) bool {
	return slices.ContainsFunc(s.Settings, func(setting Setting) bool { return setting.Key == key })
}

func isSeconds(text string) bool {
	d, err := time.ParseDuration(text + "s")
	return err == nil && d > 0 && strings.Trim(text, "0123456789.") == ""
}

// compileLLM splits text at each {{ name }}, and lists the names in order of
// first use.
func compileLLM(text string) (t template, names []string) {
	seen := make(map[string]bool)
	done := 0
	for i := range len(text) {
		inner, _ := cutBraces(text[i:])
		name := strings.Trim(inner, blanks)
		if !isIdentifier(name) {
			continue
		}
		t.slots = append(t.slots, slot{text: text[done:i]}, slot{kind: paramSlot, text: name})
		done = i + len("{{}}") + len(inner)
		if !seen[name] {
			seen[name], names = true, append(names, name)
		}
	}
	t.slots = append(t.slots, slot{text: text[done:]})
	return t, names
}
