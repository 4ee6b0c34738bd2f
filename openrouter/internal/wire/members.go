package wire

import (
	"errors"
	"math"
	"slices"
	"strconv"

	"github.com/aldrinleal/garrascript/internal/jsonscan"
	"github.com/aldrinleal/garrascript/openrouter/chat"
)

// Members are those of a JSON object, in order.
type Members []Member

// A Member is a key, and a value as JSON.
type Member struct{ Key, Value string }

// Add adds a member, unless there is one with that key.
func (ms *Members) Add(key, value string) {
	if ms.Find(key) == nil {
		*ms = append(*ms, Member{key, value})
	}
}

// Find returns the member with that key, or nil.
func (ms Members) Find(key string) *Member {
	if i := slices.IndexFunc(ms, func(m Member) bool { return m.Key == key }); i >= 0 {
		return &ms[i]
	}
	return nil
}

// Members writes ms into the object that is open.
func (w *Writer) Members(ms Members) {
	for _, m := range ms {
		w.Next(Quote(m.Key), ":", m.Value)
	}
}

// Settings checks req's settings, and returns its temperature and token limit.
func (w *Writer) Settings(req *chat.Request, limitKey string) Members {
	var ms Members
	if t := req.Temperature; t != nil {
		if math.IsNaN(*t) || math.IsInf(*t, 0) {
			w.Fail(errors.New("the temperature is not a finite number"))
		}
		ms.Add("temperature", strconv.FormatFloat(*t, 'g', -1, 64))
	}
	if req.MaxTokens != 0 {
		ms.Add(limitKey, strconv.Itoa(req.MaxTokens))
	}
	if req.Reasoning.MaxTokens != 0 && req.Reasoning.Effort != "" {
		w.Fail(errors.New("reasoning takes an effort or a number of tokens, not both"))
	}
	return ms
}

// AddExtra adds the members of req.Extra that leave the rest of req in force.
func (w *Writer) AddExtra(ms *Members, req *chat.Request) {
	if len(req.Extra) == 0 {
		return
	}
	taken := map[string]bool{"model": true, "messages": true, "tools": true}
	taken["max_tokens"], taken["max_completion_tokens"] = req.MaxTokens != 0, req.MaxTokens != 0
	for _, m := range *ms {
		taken[m.Key] = true
	}
	for _, m := range w.Parse(req.Extra) {
		if !taken[m.Key] {
			*ms, taken[m.Key] = append(*ms, m), true
		}
	}
}

// Parse returns the members of an object of extra fields, which may be absent.
func (w *Writer) Parse(extra []byte) Members {
	var ms Members
	s := jsonscan.New(extra)
	for key := range s.Object() {
		ms = append(ms, Member{string(key), string(s.Raw())})
	}
	if len(extra) > 0 && s.End() != nil {
		w.Fail(errors.New("the extra fields are not a JSON object"))
	}
	return ms
}
