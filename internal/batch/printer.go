package batch

import (
	"context"
	"io"
	"sync"

	"github.com/aldrinleal/garrascript/internal/run"
	"github.com/aldrinleal/garrascript/internal/status"
)

// maxHeld bounds the bytes of results that wait for their turn in memory.
const maxHeld = 512 << 10

// A printer writes results in the order of their turns. It writes under its
// lock, so that a stdout nobody reads holds up the batch and its spending.
type printer struct {
	ctx    context.Context
	stdout io.Writer

	mu       sync.Mutex
	moved    sync.Cond
	err      error
	next     int
	held     map[int][]byte
	heldSize int
	spill    scratch
	spilled  int // results in spill that are yet to be printed
	places   index
	buf      []byte
}

// newPrinter returns a printer that lasts as long as ctx.
func newPrinter(ctx context.Context, stdout io.Writer) *printer {
	p := &printer{ctx: ctx, stdout: stdout, held: map[int][]byte{}}
	p.moved.L = &p.mu
	context.AfterFunc(ctx, func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		p.err = context.Cause(ctx)
		p.dropSpill()
		p.moved.Broadcast()
	})
	return p
}

// put prints a result and those that waited for it, or keeps it for its turn.
// If it can be kept nowhere, put waits.
func (p *printer) put(turn int, data []byte) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	for p.err == nil && turn != p.next {
		if p.keep(turn, data) {
			return nil
		}
		p.moved.Wait()
	}
	defer p.moved.Broadcast()
	for p.err == nil && data != nil {
		if p.err = context.Cause(p.ctx); p.err == nil {
			p.err = run.Print(p.stdout, string(data))
		}
		if p.err == nil {
			p.next++
			data, p.err = p.take(p.next)
		}
	}
	return p.err
}

func (p *printer) keep(turn int, data []byte) bool {
	if p.heldSize+len(data) <= maxHeld {
		p.held[turn] = data
		p.heldSize += len(data)
		return true
	}
	at := placeAt(p.spill.size, true)
	if _, err := p.spill.Write(data); err != nil || p.places.set(turn, at) != nil {
		return false
	}
	p.spilled++
	return true
}

// take returns the result that was kept for a turn, or nil. It is valid until
// the next call.
func (p *printer) take(turn int) ([]byte, error) {
	if data, ok := p.held[turn]; ok {
		delete(p.held, turn)
		p.heldSize -= len(data)
		return data, nil
	}
	at, err := p.places.get(turn)
	if at == 0 && err == nil {
		return nil, nil
	}
	if err == nil {
		p.buf, err = at.read(p.spill.file, p.buf)
	}
	if err != nil {
		return nil, status.BadOutput.Errorf("a result could not be read back from a temporary file: %w", err)
	}
	if p.spilled--; p.spilled == 0 {
		p.dropSpill()
	}
	return append(p.buf, '\n'), nil
}

func (p *printer) dropSpill() {
	p.spill.close()
	p.places.close()
}
