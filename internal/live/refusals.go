package live

import (
	"context"
	"errors"
	"slices"
	"sync"

	"github.com/aldrinleal/garrascript/openrouter/chat"
)

// A refusalMemory stands before a provider's client, and gives a refusal again
// without a request where the provider is sure to repeat it. Each run then
// adapts as the first did, and a recording or a cache sees what that one saw.
type refusalMemory struct {
	client  chat.Model
	refused sync.Map // a *chat.Error for each refusedPart
}

// A refusedPart is a part of requests that a model does not take.
type refusedPart struct {
	model string
	kind  chat.Kind // of the refusal; Rejected stands for the format
}

// partsOf returns the parts of req that a model may refuse. A format beside
// tools is none, as the refusal may be of the two together.
func partsOf(req *chat.Request) (parts []refusedPart) {
	isImage := func(a chat.Attachment) bool { return a.Kind() == chat.Image }
	if slices.ContainsFunc(req.Messages, func(m chat.Message) bool { return slices.ContainsFunc(m.Attachments, isImage) }) {
		parts = append(parts, refusedPart{req.Model, chat.NoImages})
	}
	switch {
	case len(req.Tools) > 0:
		parts = append(parts, refusedPart{req.Model, chat.NoTools})
	case req.Format != nil:
		parts = append(parts, refusedPart{req.Model, chat.Rejected})
	}
	return parts
}

// model returns the model of one run.
func (m *refusalMemory) model() chat.Model {
	// A rejection may have any cause. It is put down to the format only if the
	// run's next request, which has none, passes.
	var rejection *chat.Error
	var suspect refusedPart
	return chat.ModelFunc(func(ctx context.Context, req *chat.Request, on chat.Listener) (*chat.Turn, error) {
		parts := partsOf(req)
		for _, part := range parts {
			if refusal, ok := m.refused.Load(part); ok {
				return nil, refusal.(*chat.Error)
			}
		}
		turn, err := m.client.Complete(ctx, req, on)
		if err == nil && rejection != nil && suspect.model == req.Model {
			m.refused.Store(suspect, rejection)
		}
		rejection = nil

		var refusal *chat.Error
		if !errors.As(err, &refusal) {
			return turn, err
		}
		switch part := (refusedPart{req.Model, refusal.Kind}); {
		case !slices.Contains(parts, part):
		case refusal.Kind == chat.Rejected:
			suspect, rejection = part, refusal
		default:
			m.refused.Store(part, refusal)
		}
		return nil, err
	})
}
