package mcp

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/aldrinleal/garrascript/internal/jsonscan"
	"github.com/aldrinleal/garrascript/internal/sse"
	"github.com/aldrinleal/garrascript/internal/web"
	"github.com/aldrinleal/garrascript/mcp/internal/jsonrpc"
)

const (
	typeJSON   = "application/json"
	typeEvents = "text/event-stream"

	maxErrorBody = 64 << 10
	minSecret    = 6 // bytes; anything shorter would be found in ordinary words
)

// A remote makes the requests of both HTTP transports.
type remote struct {
	url    *url.URL
	header http.Header // as configured
	client *http.Client
	shared bool // the client's connections belong to the caller
}

func newRemote(s ServerConfig, o Options) (*remote, error) {
	u, err := url.Parse(s.URL)
	if err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https" {
		return nil, errors.New("url is not a valid http:// or https:// address")
	}
	r := &remote{url: u, header: http.Header{"User-Agent": {"grsc"}}, shared: o.HTTP != nil}
	for name, value := range s.Headers {
		r.header.Set(name, strings.TrimSpace(value))
	}
	r.client = web.NewClient(func(name string) string { return getenv(o.Environ, name) })
	if r.shared {
		r.client.Transport, r.client.Jar, r.client.Timeout = o.HTTP.Transport, o.HTTP.Jar, o.HTTP.Timeout
	}
	return r, nil
}

func (r *remote) close() {
	if !r.shared {
		r.client.CloseIdleConnections()
	}
}

// do makes a request and returns the response if it is a success.
func (r *remote) do(ctx context.Context, method string, u *url.URL, h http.Header, body []byte) (*http.Response, error) {
	req, err := http.NewRequestWithContext(ctx, method, u.String(), bytes.NewReader(body))
	if err != nil {
		return nil, withoutURL(err)
	}
	req.Host = cmp.Or(r.header.Get("Host"), req.Host)
	req.Header = r.header.Clone()
	maps.Copy(req.Header, h)
	if body != nil {
		req.Header.Set("Content-Type", typeJSON)
	}
	resp, err := r.client.Do(req)
	switch {
	case err != nil && ctx.Err() != nil:
		return nil, context.Cause(ctx)
	case err != nil:
		return nil, unreachable("cannot reach %s: %w", u.Host, withoutURL(err))
	case resp.StatusCode/100 != 2:
		defer resp.Body.Close()
		return nil, r.statusError(resp, h.Get(headerSession) != "")
	}
	return resp, nil
}

func withoutURL(err error) error {
	if e := (*url.Error)(nil); errors.As(err, &e) {
		return e.Err
	}
	return err
}

func (r *remote) statusError(resp *http.Response, inSession bool) error {
	e := &statusError{code: resp.StatusCode}
	body, _ := io.ReadAll(io.LimitReader(resp.Body, maxErrorBody)) // the status says enough without it
	if batch, err := jsonrpc.Decode(body); err == nil && batch[0].Error != nil {
		e.causes, e.detail = []error{batch[0].Error}, batch[0].Error.Error()
	}
	switch code := e.code; {
	case code/100 == 3:
		e.detail = "redirect not followed, as it changes the origin or the method; configure the final url"
	case code == http.StatusUnauthorized && r.header.Get("Authorization") == "" && r.url.User == nil:
		e.causes, e.detail = append(e.causes, ErrNeedsLogin), ErrNeedsLogin.Error()
	case code == http.StatusBadGateway || code == http.StatusServiceUnavailable:
		e.causes = append(e.causes, ErrUnreachable)
	case inSession && code == http.StatusNotFound,
		inSession && code == http.StatusBadRequest && bytes.Contains(bytes.ToLower(body), []byte("session")):
		e.causes = append(e.causes, errExpired)
	}
	return e
}

// redact hides the configured values that msg may have got from a server.
func (r *remote) redact(msg string) string {
	password, _ := r.url.User.Password()
	secrets := []string{r.url.User.Username(), password, r.url.Path, r.url.EscapedPath(), r.url.RawQuery}
	for _, values := range r.url.Query() {
		secrets = append(secrets, values...)
	}
	for _, values := range r.header {
		_, credentials, _ := strings.Cut(values[0], " ")
		secrets = append(secrets, values[0], credentials)
	}
	slices.SortFunc(secrets, func(a, b string) int { return len(b) - len(a) })
	for _, secret := range secrets {
		if len(secret) >= minSecret {
			msg = strings.ReplaceAll(msg, secret, "***")
		}
	}
	return msg
}

func isEventStream(resp *http.Response) bool {
	return strings.HasPrefix(strings.ToLower(resp.Header.Get("Content-Type")), typeEvents)
}

// nextMessage returns a copy of the data of the next event that can hold a
// message. The last one may lack its blank line.
func nextMessage(events *sse.Reader) ([]byte, error) {
	for {
		e, err := events.Next()
		isMessage := len(e.Data) > 0 && (len(e.Type) == 0 || string(e.Type) == "message")
		if isMessage && (err == nil || jsonscan.Valid(e.Data)) {
			return bytes.Clone(e.Data), nil
		}
		if err != nil {
			return nil, err
		}
	}
}
