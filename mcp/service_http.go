package mcp

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"crypto/subtle"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/netip"
	"net/url"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/aldrinleal/garrascript/mcp/internal/jsonrpc"
)

// Handler serves streamable HTTP at the path /mcp, to requests that have
// token as their bearer token, and no Origin header or a loopback one.
//
// A body may be 64 MiB long. With 256 MiB of bodies or about 4000 requests in
// hand, the next gets 503. A call is cancelled when its request's context
// ends, in either era, since a response cannot be resumed.
func (s *Service) Handler(token string) http.Handler {
	return &endpoint{service: s, token: sha256.Sum256([]byte(token))}
}

type endpoint struct {
	service *Service
	token   [sha256.Size]byte // hashed, so that comparing does not tell its length
	held    atomic.Int64      // bytes charged to the requests in hand
	pending jsonrpc.Pending
}

func (e *endpoint) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	out := &response{w: w}
	if status, why := e.admit(w.Header(), r); status != http.StatusOK {
		out.reject(status, errors.New(why))
		return
	}
	body := &meteredBody{r: r.Body, held: &e.held}
	defer body.release()
	data, status, err := body.readAll(w, r.ContentLength)
	if err != nil {
		out.reject(status, err)
		return
	}
	m, refusal := jsonrpc.DecodeOne(data)
	switch {
	case refusal != nil:
		out.finish(http.StatusBadRequest, refusal)
	case m.IsRequest():
		e.serve(r.Context(), out, r.Header, m)
	default:
		e.pending.HandleCancellation(r.Header.Get(headerSession), m)
		w.WriteHeader(http.StatusAccepted)
	}
}

// admit checks a request before its body is read, and returns 200 if it passes.
func (e *endpoint) admit(reply http.Header, r *http.Request) (status int, why string) {
	switch {
	case r.Header["Origin"] != nil && !isLoopbackOrigin(r.Header.Get("Origin")):
		return http.StatusForbidden, "only a loopback Origin is allowed"
	case !e.isAuthorized(r.Header.Get("Authorization")):
		reply.Set("WWW-Authenticate", "Bearer")
		return http.StatusUnauthorized, "bearer token is missing or wrong"
	case r.URL.Path != "/mcp":
		return http.StatusNotFound, "the server is at /mcp"
	case r.Method != http.MethodPost:
		reply.Set("Allow", http.MethodPost)
		return http.StatusMethodNotAllowed, "only POST is allowed"
	}
	return http.StatusOK, ""
}

func isLoopbackOrigin(origin string) bool {
	u, err := url.Parse(origin)
	if err != nil || !isHTTP(u) {
		return false
	}
	addr, err := netip.ParseAddr(u.Hostname())
	isLoopbackAddress := err == nil && addr.IsLoopback()
	return isLoopbackAddress || strings.EqualFold(u.Hostname(), "localhost")
}

func (e *endpoint) isAuthorized(authorization string) bool {
	scheme, token, _ := strings.Cut(authorization, " ")
	token = strings.TrimSpace(token)
	given := sha256.Sum256([]byte(token))
	return subtle.ConstantTimeCompare(given[:], e.token[:]) == 1 && token != "" && strings.EqualFold(scheme, "Bearer")
}

// serve answers one request. The service keeps no state for a legacy session.
// Its unguessable ID only keeps one client's request ids apart from another's,
// so that a notification can cancel the right call.
func (e *endpoint) serve(ctx context.Context, out *response, h http.Header, m *jsonrpc.Message) {
	r := newRequest(m, nil)
	acceptsAnything := h["Accept"] == nil || h.Get("Accept") == "*/*"
	if acceptsAnything || strings.Contains(strings.Join(h["Accept"], ","), typeEvents) {
		r.notify = out.event
	}
	if v := h.Get(headerVersion); v != "" && !isLegacyVersion(v) && m.Method != "initialize" {
		r.modern = true
	}
	switch session := h.Get(headerSession); {
	case r.modern:
		if name := e.mismatch(h, r); name != "" {
			err := refuse(codeHeaderMismatch, "header %s does not match the body", name)
			out.finish(http.StatusBadRequest, jsonrpc.Reply(m, nil, err))
			return
		}
	case m.Method == "initialize":
		out.w.Header().Set(headerSession, rand.Text())
	case session != "":
		var done func()
		ctx, done = e.pending.Add(ctx, session, m)
		defer done()
	}
	result, err := e.service.handle(ctx, r)
	status := http.StatusOK
	switch {
	case !r.modern || err == nil:
	case hasCode(err, jsonrpc.CodeMethodNotFound):
		status = http.StatusNotFound
	default:
		status = http.StatusBadRequest
	}
	out.finish(status, jsonrpc.Reply(m, result, err))
}

// mismatch returns the name of a header that fails to repeat what a modern
// request says, or "".
func (e *endpoint) mismatch(h http.Header, r *request) string {
	switch {
	case r.version == "": // checkMeta refuses the body
		return ""
	case !headerSays(h, headerVersion, r.version):
		return headerVersion
	case r.version != modernVersion: // that version's other headers are unknown
		return ""
	case !headerSays(h, headerMethod, r.Method):
		return headerMethod
	case r.Method != "tools/call":
		return ""
	}
	name := memberText(r.Params, "name")
	if !headerSays(h, headerName, name) {
		return headerName
	}
	var params map[string][]string
	if tool := e.service.tool(name); tool != nil {
		params, _ = mirroredParams(tool.InputSchema) // clients drop a tool with a faulty annotation
	}
	for header, path := range params {
		text, given := argumentText(jsonrpc.Member(r.Params, "arguments"), path)
		differs := given && !headerSays(h, header, text)
		unexpected := !given && h[header] != nil
		if differs || unexpected {
			return header
		}
	}
	return ""
}

const (
	maxHeld         = 256 << 20   // bytes charged to all the HTTP requests in hand
	requestCharge   = 64 << 10    // for each, besides its body
	transferTimeout = time.Minute // for a client to send a body, or to take a message
)

var errBusy = errors.New("server has too many requests in hand; try again later")

// A meteredBody is a request's body. It adds the bytes read from it to a total
// that all requests share, and fails with errBusy if that passes maxHeld.
type meteredBody struct {
	r       io.Reader
	held    *atomic.Int64
	charged int64
}

// readAll returns the body, or an error with its HTTP status.
func (b *meteredBody) readAll(w http.ResponseWriter, declared int64) (data []byte, status int, err error) {
	if declared > jsonrpc.MaxSize {
		return nil, http.StatusRequestEntityTooLarge, jsonrpc.ErrTooLarge
	}
	if err := b.charge(requestCharge); err != nil {
		return nil, http.StatusServiceUnavailable, err
	}
	// net/http lifts the deadline at the end of the body. A writer that does
	// not support deadlines has no connection that could stall.
	_ = http.NewResponseController(w).SetReadDeadline(time.Now().Add(transferTimeout))
	data, err = io.ReadAll(io.LimitReader(b, jsonrpc.MaxSize+1))
	switch {
	case len(data) > jsonrpc.MaxSize:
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
	total := b.held.Add(int64(n))
	if total > maxHeld {
		return errBusy
	}
	return nil
}

func (b *meteredBody) release() { b.held.Add(-b.charged) }

// A response is plain JSON, or an event stream if progress is sent before the reply.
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
