package mcp

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"crypto/subtle"
	"errors"
	"net/http"
	"net/netip"
	"net/url"
	"strings"
	"sync/atomic"

	"github.com/aldrinleal/garrascript/mcp/internal/jsonrpc"
)

// Handler serves streamable HTTP at the path /mcp, to requests that bear the
// token and name no Origin but a loopback one.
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
		e.pending.Notice(r.Header.Get(headerSession), m)
		w.WriteHeader(http.StatusAccepted)
	}
}

// admit judges a request before its body is read.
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
	if err != nil || u.Scheme != "http" && u.Scheme != "https" {
		return false
	}
	addr, err := netip.ParseAddr(u.Hostname())
	return err == nil && addr.IsLoopback() || strings.EqualFold(u.Hostname(), "localhost")
}

func (e *endpoint) isAuthorized(authorization string) bool {
	scheme, token, _ := strings.Cut(authorization, " ")
	token = strings.TrimSpace(token)
	given := sha256.Sum256([]byte(token))
	return subtle.ConstantTimeCompare(given[:], e.token[:]) == 1 && token != "" && strings.EqualFold(scheme, "Bearer")
}

// serve answers one request. A session is no more than an unguessable name
// for a legacy client, which keeps its ids apart from those of others; without
// one, no notification can cancel a call.
func (e *endpoint) serve(ctx context.Context, out *response, h http.Header, m *jsonrpc.Message) {
	r := newRequest(m, nil)
	if strings.Contains(strings.Join(h["Accept"], ","), typeEvents) || h["Accept"] == nil || h.Get("Accept") == "*/*" {
		r.notify = out.event
	}
	if v := h.Get(headerVersion); v != "" && !isLegacyVersion(v) && m.Method != "initialize" {
		r.modern = true
	}
	switch session := h.Get(headerSession); {
	case r.modern:
		if name := e.mismatch(h, r); name != "" {
			out.finish(http.StatusBadRequest, jsonrpc.Reply(m, nil, refuse(codeHeaderMismatch, "header %s does not match the body", name)))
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
	case r.version == "": // the fault is in the body
		return ""
	case !headerSays(h, headerVersion, r.version):
		return headerVersion
	case r.version != modernVersion: // its other headers are unknown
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
		text, ok := argumentText(jsonrpc.Member(r.Params, "arguments"), path)
		if ok && !headerSays(h, header, text) || !ok && h[header] != nil {
			return header
		}
	}
	return ""
}
