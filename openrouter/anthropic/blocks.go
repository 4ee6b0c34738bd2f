package anthropic

import (
	"slices"
	"strings"

	"github.com/aldrinleal/garrascript/internal/jsonscan"
	"github.com/aldrinleal/garrascript/openrouter/chat"
	"github.com/aldrinleal/garrascript/openrouter/internal/exchange"
	"github.com/aldrinleal/garrascript/openrouter/internal/wire"
)

// A block is one element of a message's content while it arrives.
type block struct {
	kind, id, name string
	input          string           // a call's arguments, unless they are streamed
	body           jsonscan.Builder // text, thinking, redacted data or streamed arguments
	signature      jsonscan.Builder
}

// A piece is a block's start or one of its deltas. It shares the event's bytes.
type piece struct {
	kind, id, name, body, signature jsonscan.Quoted
	input                           []byte
}

func (d *decoder) start(index int, p *piece) {
	if d.reply.Full() {
		return
	}
	b := &block{kind: p.kind.String(), id: p.id.String(), name: p.name.String(), input: string(p.input)}
	d.reply.Keep(exchange.EntrySize + len(b.kind) + len(b.id) + len(b.name) + len(b.input))
	d.blocks, d.open[index] = append(d.blocks, b), b
	d.extend(b, p)
}

func (d *decoder) extend(b *block, p *piece) {
	switch {
	case b == nil:
		d.orphan = true
	case b.kind == "text":
		b.body.Add(p.body)
		d.reply.AddText(p.body)
	case b.kind == "thinking":
		b.body.Add(p.body)
		d.reply.AddReasoning(p.body)
		d.reply.Append(&b.signature, p.signature)
	default:
		d.reply.Append(&b.body, p.body)
	}
}

// layout returns the Opaque of a message with thinking, or nil for any other:
// an array of its blocks in order, with null in the place of each call.
func (d *decoder) layout() []byte {
	if !slices.ContainsFunc(d.blocks, func(b *block) bool { return strings.HasSuffix(b.kind, "thinking") }) {
		return nil
	}
	w := wire.Writer{Buf: []byte("[")}
	for _, b := range d.blocks {
		switch body := b.body.String(); b.kind {
		case "text":
			textBlock(&w, chat.Text{body})
		case "tool_use":
			w.Next("null")
		case "thinking":
			w.Next(`{"type":"thinking","thinking":`, wire.Quote(body), `,"signature":`, wire.Quote(b.signature.String()), "}")
		case "redacted_thinking":
			w.Next(`{"type":"redacted_thinking","data":`, wire.Quote(body), "}")
		}
	}
	return append(w.Buf, ']')
}
