package run

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io"
)

// Hash identifies what the job asks: the models, the filled-in prompt and the
// settings that shape an answer. Users store it, so it must never change, and
// leaves out grsc's own wording. It leaves out limits too, so that one can be
// raised for the runs that hit it.
func (j *Job) Hash() string {
	h := sha256.New()
	put := func(label string, pieces ...string) {
		size := 0
		for _, piece := range pieces {
			size += len(piece)
		}
		if size == 0 {
			return // so that a new setting leaves old hashes as they are
		}
		fmt.Fprintf(h, "%s %d\n", label, size)
		for _, piece := range pieces {
			io.WriteString(h, piece)
		}
	}
	req := &j.Request
	put("model", req.Model)
	for _, model := range j.Fallbacks {
		put("model", model)
	}
	for _, m := range req.Messages {
		put(string(m.Role), m.Text...)
		for _, a := range m.Attachments {
			put("attachment", fmt.Sprintf("%x", sha256.Sum256(a.Data)))
		}
	}
	if req.Temperature != nil {
		put("temperature", fmt.Sprint(*req.Temperature))
	}
	if req.Reasoning.MaxTokens != 0 {
		put("reasoning", fmt.Sprint(req.Reasoning.MaxTokens))
	}
	put("reasoning", req.Reasoning.Effort)
	put("extra", string(req.Extra))
	if j.Schema != nil {
		put("schema", string(j.Schema.Schema))
	}
	if j.Predicate {
		put("predicate", "true")
	}
	return hex.EncodeToString(h.Sum(nil)[:16])
}
