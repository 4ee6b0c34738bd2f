package openrouter

import (
	"bytes"
	"errors"
	"strings"

	"github.com/aldrinleal/garrascript/internal/jsonscan"
	"github.com/aldrinleal/garrascript/openrouter/chat"
	"github.com/aldrinleal/garrascript/openrouter/internal/exchange"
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
	chunkErr  error // found in the current chunk
	gaveUp    error // set by a finish reason that is a failure
}

func newDecoder(reply *exchange.Reply) exchange.Decoder {
	return &decoder{reply: reply, calls: callSet{reply: reply}, reasoning: reasoning{reply: reply}}
}

func (d *decoder) Event(data []byte) (last bool, err error) {
	if string(data) == "[DONE]" {
		return true, nil
	}
	return false, d.chunk(data)
}

func (d *decoder) Whole(body []byte) error {
	d.isWhole = true
	err := d.chunk(body)
	if err != nil || d.hasChoice {
		return err
	}
	if hasErrorMessage(body) {
		return exchange.Reported(body)
	}
	return exchange.Malformed(errors.New("it has no choices; check the base URL"))
}

func (d *decoder) Turn() (*chat.Turn, error) {
	if d.gaveUp != nil {
		return nil, d.gaveUp
	}
	turn := d.turn
	turn.Refusal = d.refusal.String()
	if turn.Refusal != "" {
		turn.Finish = chat.Filtered
	}
	turn.Message.Calls = d.calls.finish()
	turn.Message.Opaque = d.reasoning.opaque()
	return &turn, nil
}

// hasErrorMessage reports whether an object has a member that explains an error.
func hasErrorMessage(object []byte) bool {
	found := false
	s := jsonscan.New(object)
	for key := range s.Object() {
		found = found || string(key) == "message" || string(key) == "detail"
	}
	return found
}

// chunk reads one chunk. Servers report an error inside a successful response
// in several shapes: an array, or a member "error", "code" or "object".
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
			model := s.Quoted()
			if d.turn.Model == "" {
				d.turn.Model = model.String()
			}
		case "usage":
			readUsage(s, d.reply)
		case "error":
			value := s.Raw()
			failed = failed || isSet(value)
		case "code":
			code := s.Raw()
			isErrorCode := isSet(code) && string(bytes.Trim(code, `"`)) != "200"
			failed = failed || isErrorCode
		case "object":
			kind := s.Raw()
			failed = failed || string(kind) == `"error"`
		}
	}
	if err := s.End(); err != nil {
		return exchange.Malformed(err)
	}
	if failed {
		return exchange.Reported(data)
	}
	return d.chunkErr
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
			reason := d.s.Quoted()
			if len(reason) > 0 {
				d.finish(reason.String())
			}
		case "error":
			raw := d.s.Raw()
			if isSet(raw) {
				d.chunkErr = exchange.Reported([]byte(`{"error":` + string(raw) + "}"))
			}
		}
	}
	if message != nil && !d.calls.streamed {
		outer := d.s
		d.s = jsonscan.New(message)
		d.delta()
		if err := d.s.End(); err != nil {
			d.chunkErr = exchange.Malformed(err)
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

// finish records a finish reason. A later "stop" never undoes an earlier cut-off
// or failure, and an unknown reason is a failure.
func (d *decoder) finish(reason string) {
	// Gemini may add a cause, as in "content_filter: RECITATION".
	name, _, _ := strings.Cut(strings.ToLower(reason), ":")
	switch name {
	case "null":
		return
	case "stop", "tool_calls", "tool_call", "function_call", "tool_use", "end_turn", "stop_sequence",
		"eos", "eos_token", "end", "normal", "complete", "completed":
	case "length", "max_tokens", "max_output_tokens", "model_length", "model_context_window_exceeded":
		d.turn.Finish = max(d.turn.Finish, chat.CutOff)
	case "content_filter", "sensitive", "refusal", "safety", "recitation", "prohibited_content", "blocklist", "spii":
		d.turn.Finish = chat.Filtered
	case "error", "network_error", "insufficient_system_resource", "abort",
		"malformed_function_call", "function_call_filter", "unexpected_tool_call":
		d.gaveUp = exchange.GaveUp(reason, true)
	default:
		d.gaveUp = exchange.GaveUp(reason, false)
	}
	d.reply.Finished = true
}

// readUsage reads a running total, so a later figure replaces an earlier one.
func readUsage(s *jsonscan.Scanner, reply *exchange.Reply) {
	var u usage
	u.read(s, reply)
	if u.total > 0 {
		// Gemini counts its thinking in the total alone.
		used := reply.Usage()
		used.CompletionTokens = max(used.CompletionTokens, u.total-used.PromptTokens)
	}
	switch {
	case u.cost == nil:
	case !u.isOwnKey:
		reply.Usage().Cost = u.cost
	case u.upstreamCost != nil:
		sum := *u.cost + *u.upstreamCost
		reply.Usage().Cost = &sum
	}
}

// A usage holds the figures that mean something only beside the others.
type usage struct {
	total int
	// With the user's own key at the provider, cost is only OpenRouter's fee.
	// Otherwise it has the upstream cost in it.
	isOwnKey           bool
	cost, upstreamCost *float64
}

// read takes in the members of "usage", or of an object of details in it.
func (u *usage) read(s *jsonscan.Scanner, reply *exchange.Reply) {
	for key := range s.Object() {
		switch string(key) {
		case "is_byok":
			u.isOwnKey = string(s.Raw()) == "true"
		case "prompt_tokens_details", "cost_details":
			if s.Peek() == '{' {
				u.read(s, reply)
			}
		default:
			if exchange.AtCount(s) {
				u.figure(key, s, reply)
			}
		}
	}
}

func (u *usage) figure(key []byte, s *jsonscan.Scanner, reply *exchange.Reply) {
	switch string(key) {
	case "prompt_tokens":
		reply.Usage().PromptTokens = exchange.Count(s)
	case "completion_tokens":
		reply.Usage().CompletionTokens = exchange.Count(s)
	case "total_tokens":
		u.total = exchange.Count(s)
	case "cached_tokens", "prompt_cache_hit_tokens":
		reply.Usage().CachedTokens = exchange.Count(s)
	case "cache_write_tokens", "cache_creation_input_tokens":
		reply.Usage().CacheWriteTokens = exchange.Count(s)
	case "cost":
		cost := s.Float()
		u.cost = &cost
	case "upstream_inference_cost":
		cost := s.Float()
		u.upstreamCost = &cost
	}
}
