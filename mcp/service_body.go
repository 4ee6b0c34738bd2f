package mcp

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/aldrinleal/garrascript/mcp/internal/jsonrpc"
)

const (
	maxHeld         = 256 << 20   // bytes charged to all the HTTP requests in hand
	requestCharge   = 64 << 10    // for each, besides its body
	transferTimeout = time.Minute // for a client to send a body, or to take a message
)

var errBusy = errors.New("server has too many requests in hand; try again later")

// A meteredBody charges what is read from it to a total that has a limit.
type meteredBody struct {
	r       io.Reader
	held    *atomic.Int64
	charged int64
}

// readAll returns the body, or an error with its HTTP status.
func (b *meteredBody) readAll(w http.ResponseWriter, declared int64) (data []byte, status int, err error) {
	if declared <= jsonrpc.MaxSize {
		if err = b.charge(requestCharge); err == nil {
			// The server lifts the deadline at the end of the body. A writer
			// without deadlines has no connection to wait for.
			_ = http.NewResponseController(w).SetReadDeadline(time.Now().Add(transferTimeout))
			data, err = io.ReadAll(io.LimitReader(b, jsonrpc.MaxSize+1))
		}
	}
	switch {
	case max(declared, int64(len(data))) > jsonrpc.MaxSize:
		return nil, http.StatusRequestEntityTooLarge, jsonrpc.ErrTooLarge
	case err == errBusy:
		return nil, http.StatusServiceUnavailable, err
	case err != nil:
		return nil, http.StatusBadRequest, fmt.Errorf("cannot read the request: %w", err)
	}
	return data, http.StatusOK, nil
}

func (b *meteredBody) Read(p []byte) (int, error) {
	n, err := b.r.Read(p)
	if busy := b.charge(n); busy != nil {
		return n, busy
	}
	return n, err
}

func (b *meteredBody) charge(n int) error {
	b.charged += int64(n)
	if b.held.Add(int64(n)) > maxHeld {
		return errBusy
	}
	return nil
}

func (b *meteredBody) release() { b.held.Add(-b.charged) }

// A response is plain JSON, unless an event comes before the reply.
type response struct {
	w         http.ResponseWriter
	streaming bool
}

// event is a [jsonrpc.Sender] for one goroutine at a time.
func (r *response) event(_ context.Context, m *jsonrpc.Message) error {
	if !r.streaming {
		r.streaming = true
		r.w.Header().Set("Content-Type", typeEvents)
		r.w.Header().Set("Cache-Control", "no-cache")
	}
	return r.write([]byte("event: message\ndata: "), m.Line(), []byte("\n"))
}

// finish sends the last message. If that fails, there is nobody left to tell.
func (r *response) finish(status int, m *jsonrpc.Message) {
	if r.streaming {
		_ = r.event(context.Background(), m)
		return
	}
	body := m.Encode()
	r.w.Header().Set("Content-Type", typeJSON)
	r.w.Header().Set("Content-Length", strconv.Itoa(len(body)))
	r.w.WriteHeader(status)
	_ = r.write(body)
}

// reject refuses a request without waiting for the rest of its body.
func (r *response) reject(status int, why error) {
	r.w.Header().Set("Connection", "close")
	_ = http.NewResponseController(r.w).SetReadDeadline(time.Now().Add(drainTimeout))
	r.finish(status, jsonrpc.Refuse(nil, jsonrpc.CodeInvalidRequest, why))
}

// write gives up on a client that does not read, which also ends the context
// of its request.
func (r *response) write(pieces ...[]byte) error {
	control := http.NewResponseController(r.w)
	_ = control.SetWriteDeadline(time.Now().Add(transferTimeout))
	defer control.SetWriteDeadline(time.Time{})
	for _, p := range pieces {
		if _, err := r.w.Write(p); err != nil {
			return err
		}
	}
	return control.Flush()
}
