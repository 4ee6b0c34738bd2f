package anthropic

import (
	"bytes"
	"cmp"
	"errors"
	"strings"

	"github.com/aldrinleal/garrascript/internal/jsonscan"
	"github.com/aldrinleal/garrascript/internal/sse"
	"github.com/aldrinleal/garrascript/openrouter/chat"
	"github.com/aldrinleal/garrascript/openrouter/internal/exchange"
	"github.com/aldrinleal/garrascript/openrouter/internal/wire"
)

// A decoder builds a turn from the events of a stream, or from a whole message.
type decoder struct {
	reply *exchange.Reply
	s     jsonscan.Scanner // over the current event

	turn   chat.Turn
	stop   string
	blocks []*block
	open   map[int]*block // by index
	orphan bool           // a delta came for a block that never started

	input, cacheWrites, cacheReads int // tokens; the prompt is their sum
}

// decode reads the reply that follows history.
func decode(reply *exchange.Reply, history []chat.Message) (*chat.Turn, error) {
	d := &decoder{reply: reply, open: make(map[int]*block)}
	if err := reply.Read(d.event, d.whole); err != nil {
		return nil, err
	}
	turn := d.turn
	switch d.stop {
	case "end_turn", "tool_use", "stop_sequence":
		turn.Message.Opaque = d.layout()
	case "max_tokens", "model_context_window_exceeded":
		turn.Finish = chat.CutOff
	case "refusal":
		turn.Finish = chat.Filtered
	case "":
		return nil, exchange.Malformed(errors.New("it has no stop reason; check the base URL"))
	default:
		return nil, exchange.GaveUp(d.stop, d.stop == "schema_enforcement_failed")
	}
	for _, b := range d.blocks {
		if b.kind == "tool_use" {
			arguments := cmp.Or(strings.TrimSpace(b.body.String()), b.input, "{}")
			turn.Message.Calls = append(turn.Message.Calls, chat.Call{ID: b.id, Name: b.name, Arguments: arguments})
		}
	}
	wire.AssignIDs(turn.Message.Calls, history)
	return &turn, nil
}

func (d *decoder) event(ev sse.Event) (last bool, err error) {
	switch {
	case string(ev.Type) == "error":
		return true, exchange.Reported(ev.Data)
	case len(bytes.TrimSpace(ev.Data)) == 0, string(ev.Type) == "ping":
		return false, nil
	}
	return d.read(ev.Data)
}

func (d *decoder) whole(body []byte) error {
	_, err := d.read(body)
	return err
}

// read takes in an event or a whole message.
func (d *decoder) read(data []byte) (last bool, err error) {
	d.s = jsonscan.New(data)
	kind, failed := d.object()
	switch err := d.s.End(); {
	case failed:
		return true, exchange.Reported(data)
	case err != nil:
		return true, exchange.Malformed(err)
	case d.orphan:
		return true, exchange.Malformed(errors.New("it continues a block that it never started"))
	}
	return string(kind) == "message_stop", nil
}

// isKnown reports whether an event of this type is read, not passed over.
func isKnown(kind []byte) bool {
	return len(kind) == 0 || bytes.HasPrefix(kind, []byte("message")) || bytes.HasPrefix(kind, []byte("content_block"))
}

// object reads an event, or the message that one holds.
func (d *decoder) object() (kind []byte, failed bool) {
	s := &d.s
	var p piece
	index := 0
	for key := range s.Object() {
		if !isKnown(kind) && string(kind) != "error" {
			continue
		}
		switch string(key) {
		case "type":
			kind = s.Quoted()
		case "index":
			index = wire.Count(s)
		case "delta", "content_block":
			d.piece(&p)
		case "message":
			d.object()
		case "content":
			for i := range s.Array() {
				var p piece
				d.piece(&p)
				d.start(i, &p)
			}
		case "error":
			failed = !s.Null()
		default:
			d.summary(key)
		}
	}
	switch string(kind) {
	case "content_block_start":
		d.start(index, &p)
	case "content_block_delta":
		d.extend(d.open[index], &p)
	}
	return kind, failed || string(kind) == "error"
}

func (d *decoder) piece(p *piece) {
	s := &d.s
	for key := range s.Object() {
		switch string(key) {
		case "type":
			p.kind = s.Quoted()
		case "text", "thinking", "data", "partial_json":
			if q := s.Quoted(); len(q) > 0 {
				p.body = q
			}
		case "signature":
			p.signature = s.Quoted()
		case "id":
			p.id = s.Quoted()
		case "name":
			p.name = s.Quoted()
		case "input":
			if !s.Null() {
				p.input = s.Raw()
			}
		default:
			d.summary(key)
		}
	}
}

// summary reads a member that speaks of the message as a whole.
func (d *decoder) summary(key []byte) {
	s := &d.s
	switch string(key) {
	case "model":
		d.turn.Model = s.Quoted().String()
	case "stop_reason":
		d.stop = cmp.Or(s.Quoted().String(), d.stop)
	case "stop_details":
		for key := range s.Object() {
			if string(key) == "explanation" {
				d.turn.Refusal = s.Quoted().String()
			}
		}
	case "usage":
		d.usage()
	}
}

// usage reads running totals, of which an event may leave out any.
func (d *decoder) usage() {
	s := &d.s
	for key := range s.Object() {
		if c := s.Peek(); c < '0' || c > '9' {
			continue
		}
		used, n := d.reply.Used(), wire.Count(s)
		switch string(key) {
		case "input_tokens":
			d.input = cmp.Or(n, d.input)
		case "cache_creation_input_tokens":
			d.cacheWrites = cmp.Or(n, d.cacheWrites)
		case "cache_read_input_tokens":
			d.cacheReads = cmp.Or(n, d.cacheReads)
		case "output_tokens":
			used.CompletionTokens = n
		}
		used.PromptTokens = d.input + d.cacheWrites + d.cacheReads
	}
}
