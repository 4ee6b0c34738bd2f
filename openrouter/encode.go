package openrouter

import (
	"bytes"
	"encoding/base64"
	"errors"
	"fmt"
	"path"
	"strings"

	"github.com/aldrinleal/garrascript/openrouter/chat"
	"github.com/aldrinleal/garrascript/openrouter/internal/wire"
)

// An encoder builds a request body in one dialect.
type encoder struct {
	dialect
	wire.Writer
	hasPDF bool
}

func encode(req *chat.Request, d dialect) ([]byte, error) {
	e := encoder{dialect: d, Writer: wire.Writer{Buf: make([]byte, 0, wire.SizeBound(req))}}
	e.Text(`{"model":`, req.Model)
	e.Raw(`,"messages":`)
	e.List(len(req.Messages), func(i int) { e.message(&req.Messages[i]) })
	if len(req.Tools) > 0 {
		e.Raw(`,"tools":`)
		e.List(len(req.Tools), func(i int) { e.tool(&req.Tools[i]) })
	}
	e.Members(e.settings(req))
	e.Raw("}")
	return e.Buf, e.Err
}

func (e *encoder) message(m *chat.Message) {
	e.Text(`{"role":`, string(m.Role))
	if m.Role == chat.ToolResult {
		e.Text(`,"tool_call_id":`, m.CallID)
	}
	switch {
	case len(m.Attachments) > 0:
		e.Text(`,"content":[{"type":"text","text":`, m.Text...)
		e.Raw("}")
		for _, a := range m.Attachments {
			e.attachment(a)
		}
		e.Raw("]")
	case len(m.Calls) > 0 && m.Text.String() == "":
		e.Raw(`,"content":null`)
	default:
		e.Text(`,"content":`, m.Text...)
	}
	if len(m.Calls) > 0 {
		e.Raw(`,"tool_calls":`)
		e.List(len(m.Calls), func(i int) { e.call(&m.Calls[i]) })
	}
	if m.Role == chat.Assistant && len(m.Opaque) == 0 && e.noReasoning != "" {
		e.Raw(",", e.noReasoning)
	}
	e.members(m.Opaque)
	e.Raw("}")
}

func (e *encoder) attachment(a chat.Attachment) {
	switch a.Kind() {
	case chat.Image:
		e.Raw(`,{"type":"image_url","image_url":{"url":"data:`, a.MediaType, ";base64,")
	case chat.PDF:
		if e.hasPDF = true; e.name == Ollama {
			e.Fail(fmt.Errorf("%s cannot be attached, as Ollama takes no PDF files; give its text instead", a.Name))
		}
		e.Text(`,{"type":"file","file":{"filename":`, pdfName(a.Name))
		e.Raw(`,"file_data":"data:`, a.MediaType, ";base64,")
	case chat.Audio:
		e.Raw(`,{"type":"input_audio","input_audio":{"format":"`, audioFormat(a.MediaType), `","data":"`)
	default:
		e.Fail(fmt.Errorf("a file of type %q cannot be attached", a.MediaType))
	}
	e.Buf = base64.StdEncoding.AppendEncode(e.Buf, a.Data)
	e.Raw(`"}}`)
}

// pdfName adds the extension by which some servers tell a file's type.
func pdfName(name string) string {
	if strings.EqualFold(path.Ext(name), ".pdf") {
		return name
	}
	return name + ".pdf"
}

func audioFormat(mediaType string) string {
	switch mediaType {
	case "audio/mpeg":
		return "mp3"
	case "audio/mp4":
		return "m4a"
	}
	return path.Base(mediaType)
}

func (e *encoder) call(c *chat.Call) {
	e.Text(`{"id":`, c.ID)
	e.Text(`,"type":"function","function":{"name":`, c.Name)
	e.Text(`,"arguments":`, wire.Arguments(c))
	e.Raw("}")
	e.members(c.Opaque)
	e.Raw("}")
}

// members adds the members of an Opaque object to the object being written.
func (e *encoder) members(opaque []byte) {
	if len(opaque) == 0 {
		return
	}
	if !wire.IsObject(opaque) {
		e.Fail(errors.New("a message's opaque data is not a JSON object"))
		return
	}
	opaque = bytes.TrimSpace(opaque)
	if inside := bytes.TrimSpace(opaque[1 : len(opaque)-1]); len(inside) > 0 {
		e.Buf = append(append(e.Buf, ','), inside...)
	}
}

func (e *encoder) tool(t *chat.Tool) {
	e.Raw(`{"type":"function","function":`)
	e.Tool(t, "parameters")
	e.Raw("}")
}
