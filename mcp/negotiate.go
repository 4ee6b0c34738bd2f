package mcp

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"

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

// knownEraPatience is how many times longer the client waits for a first reply
// if the era is remembered. A slow start is then likelier than a wrong era.
const knownEraPatience = 5

// A serverInfo is what negotiation has learned about the server.
type serverInfo struct {
	era          Era
	hasTools     bool
	tellsChanges bool // to its tool list
	instructions string
}

// infoOf reads the result of a probe or a handshake.
func infoOf(era Era, result json.RawMessage) serverInfo {
	tools := jsonrpc.Member(jsonrpc.Member(result, "capabilities"), "tools")
	info := serverInfo{era: era, hasTools: tools != nil, tellsChanges: string(jsonrpc.Member(tools, "listChanged")) == "true"}
	_ = json.Unmarshal(jsonrpc.Member(result, "instructions"), &info.instructions) // any other type gives none
	return info
}

// negotiate opens a link and finds out the server's era.
func (c *Client) negotiate(ctx context.Context) (serverInfo, error) {
	switch c.server.Transport {
	case SSE:
		return c.negotiateSSE(ctx)
	case HTTP:
		return c.negotiateHTTP(ctx)
	}
	return c.negotiateStdio(ctx)
}

// negotiateStdio starts the child a second time if it exits, because some
// servers exit on a request of an era that they do not know.
func (c *Client) negotiateStdio(ctx context.Context) (serverInfo, error) {
	spawn := func() error {
		return c.dial(ctx, &stdio{server: c.server, environ: c.options.Environ, log: c.log})
	}
	if err := spawn(); err != nil {
		return serverInfo{}, err
	}
	info, err := c.findEra(ctx)
	if !errors.Is(err, ErrUnreachable) || ctx.Err() != nil {
		return info, err
	}
	if err := spawn(); err != nil {
		return serverInfo{}, err
	}
	switch {
	case info.era == eraModern: // the probe succeeded, and then the handshake ended the child
		return c.probe(ctx)
	case c.options.Era == eraLegacy:
		return c.detect(ctx)
	}
	return c.initialize(ctx)
}

// negotiateHTTP tries streamable HTTP and HTTP+SSE, the likelier first.
func (c *Client) negotiateHTTP(ctx context.Context) (serverInfo, error) {
	if c.options.Era == eraSSE {
		brief, cancel := withTimeout(ctx, knownEraPatience*c.timing.silence)
		defer cancel()
		info, err := c.negotiateSSE(brief)
		if err == nil {
			return info, nil
		}
	}
	if err := c.dial(ctx, &streamable{remote: c.newRemote(), missed: func() { c.stale.Store(true) }}); err != nil {
		return serverInfo{}, err
	}
	info, err := c.findEra(ctx)
	refusedPost := hasStatus(err, http.StatusBadRequest, http.StatusNotFound, http.StatusMethodNotAllowed)
	if !refusedPost || hasCode(err, codeUnsupportedVersion) {
		return info, err
	}
	info, sseErr := c.negotiateSSE(ctx)
	if sseErr == nil || isFinal(sseErr) || errors.Is(sseErr, errForeignEndpoint) {
		return info, sseErr
	}
	return serverInfo{}, err
}

func (c *Client) negotiateSSE(ctx context.Context) (serverInfo, error) {
	if err := c.dial(ctx, &eventStream{remote: c.newRemote()}); err != nil {
		return serverInfo{}, err
	}
	info, err := c.initialize(ctx)
	info.era = eraSSE
	return info, err
}

// findEra tries the remembered era first, on a link that is open.
func (c *Client) findEra(ctx context.Context) (serverInfo, error) {
	if c.options.Era == eraLegacy {
		info, err := c.initialize(ctx)
		if err == nil || isFinal(err) {
			return info, err
		}
	}
	return c.detect(ctx)
}

// detect probes for a modern server, and falls back to the handshake.
//
// A server that ignores the probe cannot be told from one that starts slowly,
// so after a silence the handshake starts while the probe still waits. If both
// succeed the handshake wins, because the server has seen it last. Together with
// an error, detect returns whatever the probe found.
func (c *Client) detect(ctx context.Context) (serverInfo, error) {
	silence := c.timing.silence
	if c.options.Era == eraModern {
		silence *= knownEraPatience
	}
	probe := startAttempt(ctx, c.probe)
	defer probe.stop()
	if closedWithin(probe.done, silence) {
		if probe.err == nil || isFinal(probe.err) {
			return probe.info, probe.err
		}
	}

	handshake := startAttempt(ctx, c.initialize)
	defer handshake.stop()
	select {
	case <-handshake.done:
	case <-probe.done:
		if probe.err == nil && !closedWithin(handshake.done, c.timing.silence) {
			return probe.info, nil
		}
		<-handshake.done
	}
	if handshake.err == nil {
		return handshake.info, nil
	}
	if isFinal(handshake.err) {
		probe.stop()
		return probe.info, handshake.err
	}
	if errors.Is(handshake.err, errVersion) {
		probe.stop() // a server that has answered the handshake will not answer the earlier probe
	}
	<-probe.done
	if probe.err == nil {
		return probe.info, nil
	}
	return serverInfo{}, handshake.err
}

// isFinal reports whether a request of any other era would fail with err too.
func isFinal(err error) bool {
	return errors.Is(err, ErrUnreachable) || errors.Is(err, errNoToken) || hasStatus(err, http.StatusUnauthorized, http.StatusForbidden)
}

// An attempt is a probe or a handshake that runs in the background. Its info
// and err are set once done is closed.
type attempt struct {
	info   serverInfo
	err    error
	done   chan struct{}
	cancel context.CancelFunc
}

func startAttempt(ctx context.Context, run func(context.Context) (serverInfo, error)) *attempt {
	ctx, cancel := context.WithCancel(ctx)
	a := &attempt{done: make(chan struct{}), cancel: cancel}
	go func() {
		defer close(a.done)
		a.info, a.err = run(ctx)
	}()
	return a
}

func (a *attempt) stop() {
	a.cancel()
	<-a.done
}

// probe succeeds if the server is modern.
func (c *Client) probe(ctx context.Context) (serverInfo, error) {
	result, err := c.requestModern(ctx, "server/discover", jsonrpc.Object{}, nil)
	switch {
	case hasCode(err, codeHeaderMismatch, codeMissingCapability):
		return serverInfo{era: eraModern, hasTools: true}, nil
	case err != nil:
		return serverInfo{}, err
	case !slices.Contains(versions(result, "supportedVersions"), modernVersion):
		return serverInfo{}, errVersion
	}
	return infoOf(eraModern, result), nil
}

// offeredVersions returns the versions that a refusal names as supported.
func offeredVersions(err error) []string {
	if e := refusal(err); e != nil {
		return versions(e.Data, "supported")
	}
	return nil
}

func versions(object json.RawMessage, member string) (list []string) {
	_ = json.Unmarshal(jsonrpc.Member(object, member), &list) // any other type lists no versions
	return list
}

const (
	lastLegacyVersion = "2025-11-25"
	methodInitialized = "notifications/initialized"
)

var errVersion = errors.New("no protocol version in common")

func isLegacyVersion(v string) bool {
	switch v {
	case lastLegacyVersion, "2025-06-18", "2025-03-26", "2024-11-05", "2024-10-07":
		return true
	}
	return false
}

// initialize performs the handshake of the legacy era.
func (c *Client) initialize(ctx context.Context) (serverInfo, error) {
	offer := func(version string) (json.RawMessage, error) {
		params := jsonrpc.Object{}.
			Text("protocolVersion", version).
			Raw("capabilities", []byte("{}")).
			Raw("clientInfo", c.clientInfo())
		return c.conn.Call(ctx, jsonrpc.Message{Method: "initialize", Params: params.JSON()})
	}
	result, err := offer(lastLegacyVersion)
	// A server should answer with a version of its own, but some refuse.
	offered := offeredVersions(err)
	if i := slices.IndexFunc(offered, isLegacyVersion); i >= 0 {
		result, err = offer(offered[i])
	}
	if err != nil {
		return serverInfo{}, err
	}

	var version string
	_ = json.Unmarshal(jsonrpc.Member(result, "protocolVersion"), &version) // any other type is no version
	if !isLegacyVersion(version) {
		return serverInfo{}, fmt.Errorf("%w: the server speaks %.40q", errVersion, version)
	}
	if l, ok := c.link.(*streamable); ok {
		l.setVersion(version)
	}
	// A server that rejects the notification may serve requests all the same.
	err = c.conn.Notify(ctx, methodInitialized, nil)
	interrupted := err != nil && ctx.Err() != nil
	if isFinal(err) || interrupted {
		return serverInfo{}, err
	}
	return infoOf(eraLegacy, result), nil
}
