package anthropic

import (
	"encoding/base64"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/aldrinleal/garrascript/internal/jsonscan"
	"github.com/aldrinleal/garrascript/openrouter/chat"
	"github.com/aldrinleal/garrascript/openrouter/internal/wire"
)

// An encoder builds a request body.
type encoder struct {
	wire.Writer
	version string // the latest that takes the body
}

func encode(r *request) *encoder {
	e := &encoder{wire.Writer{Buf: make([]byte, 0, wire.SizeBound(&r.Request))}, currentVersion}
	e.Text(`{"model":`, r.Model)
	var system chat.Text
	var dialogue []*chat.Message
	for i := range r.Messages {
		switch m := &r.Messages[i]; {
		case m.Role != chat.ToolResult && isBlank(m.Text) && len(m.Attachments)+len(m.Calls)+len(m.Opaque) == 0:
		case m.Role == chat.System:
			system = append(append(system, "\n\n"), m.Text...)
		default:
			dialogue = append(dialogue, m)
		}
	}
	settings := e.settings(r)
	if system != nil {
		e.Text(`,"system":`, system[1:]...)
		settings = slices.DeleteFunc(settings, func(m wire.Member) bool { return m.Key == "system" })
	}
	e.messages(dialogue)
	if len(r.Tools) > 0 {
		e.Raw(`,"tools":`)
		e.List(len(r.Tools), func(i int) { e.Tool(&r.Tools[i], "input_schema") })
	}
	e.Members(settings)
	e.Raw("}")
	return e
}

// messages makes one user message of all that lies between assistant ones.
func (e *encoder) messages(ms []*chat.Message) {
	e.Raw(`,"messages":[`)
	for len(ms) > 0 {
		n := 0
		for n < len(ms) && ms[n].Role != chat.Assistant {
			n++
		}
		if n > 0 {
			e.user(ms[:n])
		} else {
			e.assistant(ms[0])
		}
		ms = ms[max(n, 1):]
	}
	e.Raw("]")
}

// user writes the results of tools before all else, as the API demands.
func (e *encoder) user(ms []*chat.Message) {
	e.Next(`{"role":"user","content":[`)
	for _, m := range ms {
		if m.Role != chat.ToolResult {
			continue
		}
		e.Next(`{"type":"tool_result","tool_use_id":"`, identifier(m.CallID), `"`)
		if !isBlank(m.Text) {
			e.Text(`,"content":`, m.Text...)
		} else if m.Failed {
			e.Raw(`,"content":"failed"`) // an error may not be empty
		}
		if m.Failed {
			e.Raw(`,"is_error":true`)
		}
		e.Raw("}")
	}
	for _, m := range ms {
		if m.Role != chat.ToolResult {
			textBlock(&e.Writer, m.Text)
		}
		for _, a := range m.Attachments {
			e.attachment(a)
		}
	}
	e.Raw("]}")
}

func (e *encoder) attachment(a chat.Attachment) {
	kind := "image"
	switch a.Kind() {
	case chat.Image:
	case chat.PDF:
		kind = "document"
	default:
		e.Fail(fmt.Errorf("%s cannot be attached, as the Messages API takes images and PDF files but no %s", a.Name, a.MediaType))
	}
	e.Next(`{"type":"`, kind, `","source":{"type":"base64","media_type":"`, a.MediaType, `","data":"`)
	e.Buf = base64.StdEncoding.AppendEncode(e.Buf, a.Data)
	e.Raw(`"}}`)
}

// assistant follows m.Opaque, if there is one: see [decoder.layout].
func (e *encoder) assistant(m *chat.Message) {
	e.Next(`{"role":"assistant","content":[`)
	calls := m.Calls
	if len(m.Opaque) == 0 {
		textBlock(&e.Writer, m.Text)
	} else {
		s := jsonscan.New(m.Opaque)
		for range s.Array() {
			if !s.Null() {
				e.Next(string(s.Raw()))
			} else if len(calls) > 0 {
				e.call(&calls[0])
				calls = calls[1:]
			}
		}
		if s.End() != nil {
			e.Fail(errors.New("a message's opaque data is not a JSON array"))
		}
	}
	for i := range calls {
		e.call(&calls[i])
	}
	e.Raw("]}")
}

func (e *encoder) call(c *chat.Call) {
	e.Next(`{"type":"tool_use","id":"`, identifier(c.ID), `","name":"`, identifier(c.Name), `","input":`, wire.Arguments(c), "}")
}

// textBlock writes nothing for blank text, which the API refuses.
func textBlock(w *wire.Writer, text chat.Text) {
	if !isBlank(text) {
		w.Next(`{"type":"text"`)
		w.Text(`,"text":`, text...)
		w.Raw("}")
	}
}

func isBlank(text chat.Text) bool {
	return !slices.ContainsFunc(text, func(piece string) bool { return strings.TrimSpace(piece) != "" })
}

// identifier spells an id or a name, which another model may have written,
// in the only characters that the API takes.
func identifier(s string) string {
	var id []byte
	for _, c := range []byte(s) {
		if letter := c | 0x20; 'a' <= letter && letter <= 'z' || '0' <= c && c <= '9' || c == '_' || c == '-' {
			id = append(id, c)
		} else {
			id = fmt.Appendf(id, "_%02x", c)
		}
	}
	if id == nil {
		return "_"
	}
	return string(id)
}
