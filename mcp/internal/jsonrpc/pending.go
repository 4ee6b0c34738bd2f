package jsonrpc

import (
	"context"
	"sync"
)

// Pending holds the requests being served, so that the peer that sent one can
// cancel it. The zero value is empty. It is safe for concurrent use.
type Pending struct {
	mu      sync.Mutex
	cancels map[pendingKey]*context.CancelFunc
}

type pendingKey struct{ peer, id string }

// Add holds req until done is called. The context ends if peer cancels it.
func (p *Pending) Add(ctx context.Context, peer string, req *Message) (_ context.Context, done func()) {
	ctx, cancel := context.WithCancel(ctx)
	key := pendingKey{peer, string(req.ID)}
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.cancels == nil {
		p.cancels = map[pendingKey]*context.CancelFunc{}
	}
	p.cancels[key] = &cancel
	return ctx, func() {
		cancel()
		p.mu.Lock()
		defer p.mu.Unlock()
		if p.cancels[key] == &cancel { // the peer may have used the id again
			delete(p.cancels, key)
		}
	}
}

// Notice acts on m if it cancels one of peer's requests.
func (p *Pending) Notice(peer string, m *Message) {
	if m.Method != methodCancelled {
		return
	}
	key := pendingKey{peer, string(Member(m.Params, "requestId"))}
	p.mu.Lock()
	defer p.mu.Unlock()
	if cancel := p.cancels[key]; cancel != nil {
		(*cancel)()
	}
}
