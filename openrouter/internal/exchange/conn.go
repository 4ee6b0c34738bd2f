package exchange

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"io"
	"net/http"
	"net/url"
	"time"

	"github.com/aldrinleal/garrascript/openrouter/chat"
)

const (
	maxSilence   = 5 * time.Minute
	maxEpilogue  = 5 * time.Second // of silence after the finish reason, when only usage is still to come
	maxRedirects = 10
	maxExcerpt   = 64 << 10 // of a body that is read only to explain a failure

	// A connection can be used again only once its body has ended, which is
	// usually just after the last event.
	drainWait  = 5 * time.Millisecond // the caller waits this long for that
	drainLimit = time.Second          // and the connection this long
)

// A conn is one request's use of a connection. It ends with the caller's
// context or after a long silence; time spent between reads is not silence.
type conn struct {
	ctx     context.Context
	cancel  context.CancelCauseFunc
	detach  func() bool // from the caller's context
	silence *time.Timer

	body     io.ReadCloser
	reply    *Reply
	ended    bool // body has no more to give
	reusable bool // the reply was whole
}

func watch(parent context.Context) *conn {
	ctx, cancel := context.WithCancelCause(context.WithoutCancel(parent))
	return &conn{
		ctx:    ctx,
		cancel: cancel,
		detach: context.AfterFunc(parent, func() { cancel(context.Cause(parent)) }),
		silence: time.AfterFunc(maxSilence, func() {
			cancel(&failure{kind: chat.Unavailable, what: "sent nothing for five minutes"})
		}),
	}
}

func (c *conn) do(client *http.Client, req *http.Request) (*http.Response, error) {
	resp, err := client.Do(req)
	c.silence.Stop()
	switch {
	case err == nil:
		c.body = resp.Body
		return resp, nil
	case c.ctx.Err() != nil:
		return nil, context.Cause(c.ctx)
	}
	// A response comes with an error only when a redirect was refused.
	return nil, unreachable(err, resp == nil && !isTLSMistake(err))
}

func (c *conn) Read(p []byte) (int, error) {
	if c.reply != nil && c.reply.Finished {
		c.silence.Reset(maxEpilogue)
	} else {
		c.silence.Reset(maxSilence)
	}
	n, err := c.body.Read(p)
	c.silence.Stop()
	c.ended = err != nil
	if err != nil && c.ctx.Err() != nil {
		err = context.Cause(c.ctx)
	}
	return n, err
}

func (c *conn) close() {
	c.detach()
	c.silence.Stop()
	if c.ended || !c.reusable {
		c.release()
		return
	}
	go func() {
		c.silence.Reset(drainLimit)
		io.CopyN(io.Discard, c.body, maxExcerpt) // a failure only costs the connection
		c.silence.Stop()
		c.release()
	}()
	select {
	case <-c.ctx.Done():
	case <-time.After(drainWait):
	}
}

func (c *conn) release() {
	if c.body != nil {
		c.body.Close()
	}
	c.cancel(nil)
}

// stayHome is the redirect policy of a client that has none, as net/http
// would carry a key in any header but Authorization to another host.
func stayHome(req *http.Request, via []*http.Request) error {
	if home := via[0].URL; req.URL.Scheme != home.Scheme || req.URL.Host != home.Host || len(via) >= maxRedirects {
		return errors.New("it redirects to another host, or too often; check the base URL")
	}
	return nil
}

// readExcerpt returns as much of the start of a body as can be had.
func readExcerpt(r io.Reader) []byte {
	excerpt, _ := io.ReadAll(io.LimitReader(r, maxExcerpt))
	return excerpt
}

// unreachable is the failure to get any response.
func unreachable(err error, retry bool) error {
	if withURL := (*url.Error)(nil); errors.As(err, &withURL) {
		err = withURL.Err
	}
	return &failure{kind: chat.Unavailable, what: "cannot be reached", cause: err.Error(), err: err, retry: retry}
}

// isTLSMistake reports whether err is a bad certificate, or TLS spoken to a
// port that does not speak it. Neither passes with time.
func isTLSMistake(err error) bool {
	return errors.As(err, new(*tls.CertificateVerificationError)) ||
		errors.As(err, new(x509.UnknownAuthorityError)) ||
		errors.As(err, new(x509.CertificateInvalidError)) ||
		errors.As(err, new(x509.HostnameError)) ||
		errors.As(err, new(x509.SystemRootsError)) ||
		errors.As(err, new(tls.RecordHeaderError)) ||
		errors.Is(err, http.ErrSchemeMismatch)
}
