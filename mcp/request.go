package mcp

import (
	"context"
	"encoding/json"
	"errors"
	"maps"
	"net/http"
	"slices"

	"github.com/aldrinleal/garrascript/mcp/internal/jsonrpc"
)

const (
	modernVersion = "2026-07-28"

	metaVersion      = "io.modelcontextprotocol/protocolVersion"
	metaCapabilities = "io.modelcontextprotocol/clientCapabilities"
	metaClientInfo   = "io.modelcontextprotocol/clientInfo"
	metaServerInfo   = "io.modelcontextprotocol/serverInfo"

	codeHeaderMismatch     = -32020
	codeMissingCapability  = -32021
	codeUnsupportedVersion = -32022
)

// request makes one request in the way of the server's era.
func (c *Client) request(ctx context.Context, method string, params jsonrpc.Object, h http.Header) (json.RawMessage, error) {
	if c.era == eraModern {
		return c.requestModern(ctx, method, params, h)
	}
	return c.requestLegacy(ctx, method, params)
}

// requestModern makes a stateless request. It tries once more if the server
// refuses the version and yet lists it as supported, as during an upgrade.
func (c *Client) requestModern(ctx context.Context, method string, params jsonrpc.Object, extra http.Header) (json.RawMessage, error) {
	h := http.Header{headerVersion: {modernVersion}, headerMethod: {method}}
	maps.Copy(h, extra)
	meta := jsonrpc.Object{}.
		Text(metaVersion, modernVersion).
		Raw(metaCapabilities, []byte("{}")).
		Raw(metaClientInfo, c.clientInfo())
	req := jsonrpc.Message{Method: method, Params: params.Raw("_meta", meta.JSON()).JSON(), Header: h}
	result, err := c.conn.Call(ctx, req)
	if hasCode(err, codeUnsupportedVersion) && slices.Contains(offeredVersions(err), modernVersion) {
		return c.conn.Call(ctx, req)
	}
	return result, err
}

// clientInfo returns what the client says of itself in either era.
func (c *Client) clientInfo() json.RawMessage {
	return jsonrpc.Object{}.Text("name", c.options.ClientName).Text("version", "1").JSON()
}

// A session is the state of a legacy connection. Sessions are numbered, so that
// all the calls that find the same one expired share one new handshake.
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
		number, err = c.sessionAfter(ctx, number)
		if err != nil {
			return nil, err
		}
		result, err = c.conn.Call(ctx, req)
		if !errors.Is(err, errExpired) {
			break
		}
	}
	return result, err
}

// sessionAfter returns the number of a session later than the expired one, which
// is 0 for none. It repeats the handshake unless another call has done so.
func (c *Client) sessionAfter(ctx context.Context, expired int) (int, error) {
	s := &c.session
	select {
	case s.lock <- struct{}{}:
		defer func() { <-s.lock }()
	case <-ctx.Done():
		return 0, context.Cause(ctx)
	}
	if s.number == expired {
		s.expired = true
	}
	if s.expired {
		if _, err := c.initialize(ctx); err != nil {
			if ctx.Err() != nil {
				return 0, context.Cause(ctx)
			}
			return 0, unreachable("cannot renew the expired session: %w", err)
		}
		s.number++
		s.expired = false
		c.stale.Store(true)
	}
	return s.number, nil
}
