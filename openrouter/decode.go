package openrouter

import (
	"bytes"
	"errors"
	"strings"

	"github.com/aldrinleal/garrascript/internal/jsonscan"
	"github.com/aldrinleal/garrascript/internal/sse"
	"github.com/aldrinleal/garrascript/openrouter/chat"
	"github.com/aldrinleal/garrascript/openrouter/internal/exchange"
	"github.com/aldrinleal/garrascript/openrouter/internal/wire"
)

// A decoder builds a turn from the chunks of a stream. A reply that is not
// streamed is one chunk, with "message" in place of "delta".
type decoder struct {
	reply *exchange.Reply
	s     jsonscan.Scanner // over the current chunk

	turn      chat.Turn
	calls     callSet
	reasoning reasoning
	refusal   jsonscan.Builder
	isWhole   bool
	hasChoice bool
	mistake   error // found in the current chunk
	gaveUp    error // a finish reason that is a failure
}

// decode reads the reply that follows history.
func decode(reply *exchange.Reply, history []chat.Message) (*chat.Turn, error) {
	d := &decoder{reply: reply, calls: callSet{reply: reply}, reasoning: reasoning{reply: reply}}
	err := reply.Read(d.event, d.whole)
	if err == nil {
		err = d.gaveUp
	}
	if err != nil {
		return nil, err
	}
	turn := d.turn
	if turn.Refusal = d.refusal.String(); turn.Refusal != "" {
		turn.Finish = chat.Filtered
	}
	turn.Message.Calls = d.calls.finish(history)
	turn.Message.Opaque = d.reasoning.opaque()
	return &turn, nil
}

func (d *decoder) event(ev sse.Event) (last bool, err error) {
	switch data := bytes.TrimSpace(ev.Data); {
	case string(ev.Type) == "error":
		return true, exchange.Reported(data)
	case string(data) == "[DONE]":
		return true, nil
	case len(data) == 0, string(ev.Type) == "ping":
		return false, nil
	default:
		return false, d.chunk(data)
	}
}

func (d *decoder) whole(body []byte) error {
	d.isWhole = true
	if err := d.chunk(body); err != nil || d.hasChoice {
		return err
	}
	if d.s = jsonscan.New(body); d.hasMessage() {
		return exchange.Reported(body)
	}
	return exchange.Malformed(errors.New("it has no choices; check the base URL"))
}

// hasMessage reports whether an object has a member that explains an error.
func (d *decoder) hasMessage() (found bool) {
	for key := range d.s.Object() {
		found = found || string(key) == "message" || string(key) == "detail"
	}
	return found
}

func (d *decoder) chunk(data []byte) error {
	d.s = jsonscan.New(data)
	s := &d.s
	if s.Peek() == '[' && jsonscan.Valid(data) {
		return exchange.Reported(data)
	}
	failed := false
	for key := range s.Object() {
		switch string(key) {
		case "choices":
			for i := range s.Array() {
				if i == 0 {
					d.choice()
				}
			}
		case "model":
			if model := s.Quoted(); d.turn.Model == "" {
				d.turn.Model = model.String()
			}
		case "usage":
			d.usage()
		case "error":
			failed = isSet(s.Raw()) || failed
		case "code":
			code := s.Raw()
			failed = failed || isSet(code) && string(bytes.Trim(code, `"`)) != "200"
		case "object":
			failed = string(s.Raw()) == `"error"` || failed
		}
	}
	if err := s.End(); err != nil {
		return exchange.Malformed(err)
	}
	if failed {
		return exchange.Reported(data)
	}
	return d.mistake
}

// isSet reports whether a value is more than a way to say "none".
func isSet(raw []byte) bool {
	switch string(raw) {
	case "", "null", "false", "0", `"0"`, `""`, "{}":
		return false
	}
	return true
}

// choice reads "delta" in a stream and "message" in a whole reply. Some
// servers send both, and a few stream nothing but one "message".
func (d *decoder) choice() {
	d.hasChoice = true
	var message []byte
	for key := range d.s.Object() {
		switch string(key) {
		case "delta":
			if !d.isWhole {
				d.calls.streamed = true
				d.delta()
			}
		case "message":
			message = d.s.Raw()
		case "finish_reason":
			if reason := d.s.Quoted(); len(reason) > 0 {
				d.finish(reason.String())
			}
		case "error":
			if raw := d.s.Raw(); isSet(raw) {
				d.mistake = exchange.Reported([]byte(`{"error":` + string(raw) + "}"))
			}
		}
	}
	if message != nil && !d.calls.streamed {
		outer := d.s
		d.s = jsonscan.New(message)
		if d.delta(); d.s.End() != nil {
			d.mistake = exchange.Malformed(d.s.End())
		}
		d.s = outer
	}
}

func (d *decoder) delta() {
	s := &d.s
	for key := range s.Object() {
		switch string(key) {
		case "content":
			d.content()
		case "refusal":
			d.reply.Append(&d.refusal, s.Quoted())
		case "reasoning":
			d.reasoning.add(fromReasoning, s.Quoted())
		case "reasoning_content":
			d.reasoning.add(fromContent, s.Quoted())
		case "reasoning_details":
			for range s.Array() {
				d.reasoning.addDetail(s.Raw())
			}
		case "tool_calls":
			d.calls.read(s)
		case "extra_content":
			d.calls.add(fragment{index: noIndex, extra: s.Raw()})
		}
	}
}

// content reads a string or an array of parts.
func (d *decoder) content() {
	s := &d.s
	if s.Peek() != '[' {
		d.reply.AddText(s.Quoted())
		return
	}
	for range s.Array() {
		var kind, text jsonscan.Quoted
		for key := range s.Object() {
			switch string(key) {
			case "type":
				kind = s.Quoted()
			case "text":
				text = s.Quoted()
			case "refusal":
				d.reply.Append(&d.refusal, s.Quoted())
			}
		}
		switch string(kind) {
		case "", "text", "output_text":
			d.reply.AddText(text)
		}
	}
}

// finish takes in a finish reason. A good one never undoes a bad one, and
// one that is not known to be good is a failure.
func (d *decoder) finish(reason string) {
	switch strings.ToLower(reason) {
	case "null":
		return
	case "stop", "tool_calls", "tool_call", "function_call", "tool_use", "end_turn", "stop_sequence",
		"eos", "eos_token", "end", "normal", "complete", "completed":
	case "length", "max_tokens", "max_output_tokens", "model_length", "model_context_window_exceeded":
		d.turn.Finish = max(d.turn.Finish, chat.CutOff)
	case "content_filter", "sensitive", "refusal", "safety", "recitation", "prohibited_content", "blocklist":
		d.turn.Finish = chat.Filtered
	case "error", "network_error", "insufficient_system_resource", "abort":
		d.gaveUp = exchange.GaveUp(reason, true)
	default:
		d.gaveUp = exchange.GaveUp(reason, false)
	}
	d.reply.Finished = true
}

// usage reads a running total, so a later figure replaces an earlier one.
func (d *decoder) usage() {
	s := &d.s
	for key := range s.Object() {
		if c := s.Peek(); c < '0' || c > '9' {
			continue // an odd figure is not worth the answer
		}
		switch string(key) {
		case "prompt_tokens":
			d.reply.Used().PromptTokens = wire.Count(s)
		case "completion_tokens":
			d.reply.Used().CompletionTokens = wire.Count(s)
		case "cost":
			cost := s.Float()
			d.reply.Used().Cost = &cost
		}
	}
}
