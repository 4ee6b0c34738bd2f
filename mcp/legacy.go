package mcp

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/aldrinleal/garrascript/mcp/internal/jsonrpc"
)

const lastLegacyVersion = "2025-11-25"

var errVersion = errors.New("no protocol version in common")

func isLegacyVersion(v string) bool {
	switch v {
	case lastLegacyVersion, "2025-06-18", "2025-03-26", "2024-11-05", "2024-10-07":
		return true
	}
	return false
}

// initialize performs the handshake.
func (c *Client) initialize(ctx context.Context) (greeting, error) {
	offer := func(version string) (json.RawMessage, error) {
		params := jsonrpc.Object{}.Text("protocolVersion", version).
			Raw("capabilities", []byte("{}")).Raw("clientInfo", []byte(clientInfo))
		return c.conn.Call(ctx, jsonrpc.Message{Method: "initialize", Params: params.JSON()})
	}
	result, err := offer(lastLegacyVersion)
	// A server should answer with a version of its own, but some refuse.
	offered := offeredVersions(err)
	if i := slices.IndexFunc(offered, isLegacyVersion); i >= 0 {
		result, err = offer(offered[i])
	}
	if err != nil {
		return greeting{}, err
	}

	var version string
	if json.Unmarshal(jsonrpc.Member(result, "protocolVersion"), &version) != nil || !isLegacyVersion(version) {
		return greeting{}, fmt.Errorf("%w: the server speaks %.40q", errVersion, version)
	}
	if l, ok := c.link.(*streamable); ok {
		l.setVersion(version)
	}
	// A server that balks at the notification may serve requests all the same.
	if err := c.conn.Notify(ctx, "notifications/initialized", nil); err != nil && (isFinal(err) || ctx.Err() != nil) {
		return greeting{}, err
	}
	return greeting{era: eraLegacy, hasTools: declaresTools(result)}, nil
}

// A session counts handshakes, so that all the calls that find one expired
// share the next.
type session struct {
	lock    chan struct{} // held during a handshake; waiting for it obeys a context
	number  int           // from 1
	expired bool
}

func newSession() session { return session{lock: make(chan struct{}, 1), number: 1} }

// requestLegacy makes a request within the session. Repeating it in a new
// session is safe, since a server that does not know the old one has not run it.
func (c *Client) requestLegacy(ctx context.Context, method string, params jsonrpc.Object) (result json.RawMessage, err error) {
	req := jsonrpc.Message{Method: method, Params: params.JSON()}
	number := 0
	for range 2 {
		if number, err = c.sessionAfter(ctx, number); err != nil {
			return nil, err
		}
		if result, err = c.conn.Call(ctx, req); !errors.Is(err, errExpired) {
			break
		}
	}
	return result, err
}

// sessionAfter returns the number of a session later than the expired one.
func (c *Client) sessionAfter(ctx context.Context, expired int) (int, error) {
	s := &c.session
	select {
	case s.lock <- struct{}{}:
		defer func() { <-s.lock }()
	case <-ctx.Done():
		return 0, context.Cause(ctx)
	}
	if s.expired = s.expired || s.number == expired; s.expired {
		if _, err := c.initialize(ctx); err != nil {
			if ctx.Err() != nil {
				return 0, context.Cause(ctx)
			}
			return 0, unreachable("cannot renew the expired session: %w", err)
		}
		s.number, s.expired = s.number+1, false
	}
	return s.number, nil
}
