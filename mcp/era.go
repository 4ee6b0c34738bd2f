package mcp

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"

	"github.com/aldrinleal/garrascript/mcp/internal/jsonrpc"
)

// An Era tells how a server is spoken to. It is opaque and can be stored;
// the empty one is unknown.
type Era string

const (
	eraModern Era = "modern" // stateless, from 2026-07-28
	eraLegacy Era = "legacy" // with a handshake
	eraSSE    Era = "sse"    // legacy, over HTTP+SSE
)

// knownEraPatience multiplies the silence that is borne before doubting a
// remembered era, since a slow start is then the likelier cause.
const knownEraPatience = 5

// A greeting is what connecting has found out.
type greeting struct {
	era       Era
	hasTools  bool
	firstPage json.RawMessage // of the tool list, if it was asked for on the way
}

func declaresTools(result json.RawMessage) bool {
	return jsonrpc.Member(jsonrpc.Member(result, "capabilities"), "tools") != nil
}

// negotiate opens a link and greets the server in the way that it expects.
func (c *Client) negotiate(ctx context.Context) (greeting, error) {
	switch c.server.Transport {
	case SSE:
		return c.greetSSE(ctx)
	case HTTP:
		return c.greetHTTP(ctx)
	}
	return c.greetChild(ctx)
}

// greetChild starts the child twice at most: some end on a request of the
// era that is not theirs.
func (c *Client) greetChild(ctx context.Context) (greeting, error) {
	spawn := func() error { return c.dial(ctx, &stdio{server: c.server, environ: c.options.Environ, log: c.log}) }
	if err := spawn(); err != nil {
		return greeting{}, err
	}
	g, err := c.greet(ctx)
	if !errors.Is(err, ErrUnreachable) || ctx.Err() != nil {
		return g, err
	}
	if err := spawn(); err != nil {
		return greeting{}, err
	}
	switch {
	case g.era == eraModern:
		return c.probe(ctx)
	case c.options.Era == eraLegacy:
		return c.detect(ctx)
	}
	return c.initialize(ctx)
}

// greetHTTP tries streamable HTTP and HTTP+SSE, the likelier first.
func (c *Client) greetHTTP(ctx context.Context) (greeting, error) {
	if c.options.Era == eraSSE {
		brief, cancel := withTimeout(ctx, knownEraPatience*c.timing.silence)
		defer cancel()
		if g, err := c.greetSSE(brief); err == nil {
			return g, nil
		}
	}
	if err := c.dial(ctx, &streamable{channel: newChannel(c.remote)}); err != nil {
		return greeting{}, err
	}
	g, err := c.greet(ctx)
	if !hasStatus(err, http.StatusBadRequest, http.StatusNotFound, http.StatusMethodNotAllowed) || hasCode(err, codeUnsupportedVersion) {
		return g, err
	}
	g, sseErr := c.greetSSE(ctx)
	if sseErr == nil || isFinal(sseErr) || errors.Is(sseErr, errForeignEndpoint) {
		return g, sseErr
	}
	return greeting{}, err
}

func (c *Client) greetSSE(ctx context.Context) (greeting, error) {
	if err := c.dial(ctx, &eventStream{channel: newChannel(c.remote)}); err != nil {
		return greeting{}, err
	}
	g, err := c.initialize(ctx)
	g.era = eraSSE
	return g, err
}

func (c *Client) greet(ctx context.Context) (greeting, error) {
	if c.options.Era == eraLegacy {
		if g, err := c.initialize(ctx); err == nil || isFinal(err) {
			return g, err
		}
	}
	return c.detect(ctx)
}

// detect probes for a modern server, and falls back to the handshake.
//
// A server that ignores the probe cannot be told from one that starts slowly,
// so after a silence both are under way. A handshake that succeeds then wins,
// as the server has seen it last. Beside an error, detect returns whatever the
// probe found.
func (c *Client) detect(ctx context.Context) (greeting, error) {
	silence := c.timing.silence
	if c.options.Era == eraModern {
		silence *= knownEraPatience
	}
	probe := try(ctx, c.probe)
	defer probe.stop()
	if within(probe.done, silence) && (probe.err == nil || isFinal(probe.err)) {
		return probe.greeting, probe.err
	}

	handshake := try(ctx, c.initialize)
	defer handshake.stop()
	select {
	case <-handshake.done:
	case <-probe.done:
		if probe.err == nil && !within(handshake.done, c.timing.silence) {
			return probe.greeting, nil
		}
		<-handshake.done
	}
	if handshake.err == nil {
		return handshake.greeting, nil
	}
	if isFinal(handshake.err) {
		probe.stop()
		return probe.greeting, handshake.err
	}
	if errors.Is(handshake.err, errVersion) {
		probe.stop() // a server that shakes hands has had its chance to answer
	}
	if <-probe.done; probe.err == nil {
		return probe.greeting, nil
	}
	return greeting{}, handshake.err
}

// isFinal reports whether err would meet a request of any era.
func isFinal(err error) bool {
	return errors.Is(err, ErrUnreachable) || hasStatus(err, http.StatusUnauthorized, http.StatusForbidden)
}

// An attempt is a greeting under way. Its outcome is set once done is closed.
type attempt struct {
	greeting greeting
	err      error
	done     chan struct{}
	cancel   context.CancelFunc
}

func try(ctx context.Context, greet func(context.Context) (greeting, error)) *attempt {
	ctx, cancel := context.WithCancel(ctx)
	a := &attempt{done: make(chan struct{}), cancel: cancel}
	go func() {
		defer close(a.done)
		a.greeting, a.err = greet(ctx)
	}()
	return a
}

func (a *attempt) stop() {
	a.cancel()
	<-a.done
}
