package anthropic

import (
	"bytes"
	"strconv"

	"github.com/aldrinleal/garrascript/internal/jsonscan"
	"github.com/aldrinleal/garrascript/openrouter/internal/wire"
)

// settings returns the members of a body that follow its messages and tools.
func (e *encoder) settings(r *request) wire.Members {
	ms := e.Settings(&r.Request, "max_tokens")
	var output wire.Members
	switch effort := r.Reasoning.Effort; {
	case r.Reasoning.MaxTokens != 0:
		ms.Add("thinking", `{"type":"enabled","budget_tokens":`+strconv.Itoa(max(r.Reasoning.MaxTokens, minBudget))+"}")
	case effort == "none":
		ms.Add("thinking", `{"type":"disabled"}`)
	case effort == "minimal":
		effort = "low"
		fallthrough
	case effort != "":
		ms.Add("thinking", `{"type":"adaptive"}`)
		output.Add("effort", wire.Quote(effort))
	}
	e.AddExtra(&ms, &r.Request)
	if extra := ms.Find("output_config"); extra != nil {
		for _, m := range e.Parse([]byte(extra.Value)) {
			output.Add(m.Key, m.Value)
		}
	}
	if r.Format != nil {
		if s := jsonscan.New(r.Format.Schema); enforceable(&s) && s.End() == nil {
			output.Add("format", `{"type":"json_schema","schema":`+string(r.Format.Schema)+"}")
		}
	}
	if output != nil {
		config := wire.Writer{Buf: []byte("{")}
		config.Members(output)
		ms.Add("output_config", "")
		ms.Find("output_config").Value = string(config.Buf) + "}"
	}
	ms.Add("max_tokens", strconv.Itoa(r.limit))
	ms.Add("stream", "true")
	if ms.Find("temperature") != nil || ms.Find("top_p") != nil || ms.Find("top_k") != nil {
		e.version = samplingVersion
	}
	return ms
}

// enforceable reads a schema and reports whether Anthropic is sure to take it:
// every value has a type, every object is closed, and there are no bounds or
// references.
func enforceable(s *jsonscan.Scanner) bool {
	ok := true
	var typed, object, closed, array, hasItems bool
	for key := range s.Object() {
		switch string(key) {
		case "type":
			types := s.Raw()
			typed, object, array = true, bytes.Contains(types, []byte("object")), bytes.Contains(types, []byte("array"))
		case "additionalProperties":
			closed = string(s.Raw()) == "false"
		case "items":
			hasItems, ok = true, enforceable(s) && ok
		case "properties":
			for range s.Object() {
				ok = enforceable(s) && ok
			}
		case "anyOf":
			for range s.Array() {
				typed, ok = true, enforceable(s) && ok
			}
		case "enum":
			for range s.Array() {
				ok = ok && s.Peek() != '{' && s.Peek() != '['
			}
		case "const", "required", "title", "description", "default", "$schema":
		default:
			ok = false
		}
	}
	return ok && typed && object == closed && array == hasItems
}
