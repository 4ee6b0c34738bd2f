// Package exchange sends one request to a model and follows its reply. It
// holds what every wire format needs: retries, limits on time and size, the
// meaning of errors, and the way text reaches a listener. It neither writes
// requests nor reads a format's own events.
package exchange

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/url"
	"strings"
	"time"
	"unicode"

	"github.com/aldrinleal/garrascript/openrouter/chat"
)

const (
	maxAttempts      = 4
	maxExcuses       = 16 // a request may be refused for its own size, while others pass
	defaultRetryWait = 500 * time.Millisecond
	maxRetryAfter    = 2 * time.Minute
)

// An Endpoint is where requests go.
type Endpoint struct {
	URL       *url.URL
	Header    http.Header // those of the wire format
	UserAgent string
	Key       string        // as it stands in Header; kept out of errors
	HTTP      *http.Client  // nil is http.DefaultClient
	RetryWait time.Duration // before the second attempt; 0 is the default
}

// A Decode function reads one attempt's reply by calling [Reply.Read].
// The turn that it returns is then given its text and usage.
type Decode func(*Reply) (*chat.Turn, error)

// ParseURL parses a base URL and makes its path end in suffix, once.
// Its error does not repeat the URL, which may hold a secret.
func ParseURL(base, suffix string) (*url.URL, error) {
	u, err := url.Parse(strings.TrimSpace(base))
	if err != nil || u.Hostname() == "" || u.Scheme != "http" && u.Scheme != "https" {
		return nil, errors.New("the base URL is not valid: it must look like https://host/path or http://host:port/path")
	}
	if u.Path == "" {
		u.Path = "/"
	}
	if strings.HasSuffix(strings.TrimRight(u.Path, "/"), suffix) {
		u = u.JoinPath(strings.Repeat("../", strings.Count(suffix, "/")))
	}
	return u.JoinPath(suffix), nil
}

// Complete posts body, again if that may help, and returns the decoded turn.
// It keeps the promises of [chat.Model].
func (e *Endpoint) Complete(ctx context.Context, body []byte, on chat.Listener, decode Decode) (*chat.Turn, error) {
	if strings.ContainsFunc(e.Key, unicode.IsControl) {
		return nil, &chat.Error{Kind: chat.BadKey, Msg: "the API key holds a line break or another control character; set it again without one"}
	}
	backoff := cmp.Or(max(e.RetryWait, 0), defaultRetryWait)
	for attempt, excuses := 1, 0; ctx.Err() == nil; {
		done, err := admit(ctx, on)
		if err != nil {
			return nil, err
		}
		reply := &Reply{on: on}
		turn, err := e.attempt(ctx, body, reply, decode)
		excused := done(outcome(err)) && excuses < maxExcuses
		switch {
		case reply.listenerErr != nil:
			return nil, reply.listenerErr
		case err == nil:
			return turn, nil
		case ctx.Err() != nil:
			return nil, context.Cause(ctx)
		}
		if reply.Usage != nil && on.Wasted != nil {
			if err := on.Wasted(reply.Usage); err != nil {
				return nil, err
			}
		}
		f := asFailure(err)
		switch {
		case !f.retry || reply.told:
			return nil, e.report(f, "")
		case f.after > maxRetryAfter:
			return nil, e.report(f, fmt.Sprintf(" (it asks for a wait of %v, beyond the limit of two minutes)", f.after.Round(time.Second)))
		case excused:
			excuses++
			continue
		case attempt == maxAttempts:
			return nil, e.report(f, fmt.Sprintf(" (tried %d times)", attempt+excuses))
		}
		attempt++
		wait := max(f.after, backoff*3/4) + rand.N(backoff/2+1)
		backoff *= 2
		if on.Retry != nil {
			on.Retry(e.report(f, ""), wait)
		}
		select {
		case <-time.After(wait):
		case <-ctx.Done():
		}
	}
	return nil, context.Cause(ctx)
}

func admit(ctx context.Context, on chat.Listener) (done func(chat.Attempt) bool, err error) {
	if on.Admit == nil {
		return func(chat.Attempt) bool { return false }, nil
	}
	return on.Admit(ctx)
}

func outcome(err error) chat.Attempt {
	if err == nil {
		return chat.Attempt{Succeeded: true}
	}
	if f := asFailure(err); f.kind == chat.RateLimited && f.retry && f.after <= maxRetryAfter {
		return chat.Attempt{RateLimited: true, RetryAfter: f.after}
	}
	return chat.Attempt{}
}

func (e *Endpoint) attempt(ctx context.Context, body []byte, reply *Reply, decode Decode) (*chat.Turn, error) {
	conn := watch(ctx)
	defer conn.close()
	req, err := http.NewRequestWithContext(conn.ctx, http.MethodPost, e.URL.String(), bytes.NewReader(body))
	if err != nil {
		return nil, unreachable(err, false)
	}
	req.Header = e.Header.Clone()
	req.Header.Set("Content-Type", "application/json")
	if e.UserAgent != "" {
		req.Header.Set("User-Agent", e.UserAgent)
	}
	client := *cmp.Or(e.HTTP, http.DefaultClient)
	if client.CheckRedirect == nil {
		client.CheckRedirect = stayHome
	}
	resp, err := conn.do(&client, req)
	if err != nil {
		return nil, err
	}
	if resp.StatusCode/100 != 2 {
		return nil, refused(resp.StatusCode, resp.Header, readExcerpt(conn))
	}
	reply.src, conn.reply = conn, reply
	turn, err := decode(reply)
	if err != nil {
		return nil, err
	}
	conn.reusable = true
	turn.Message.Role = chat.Assistant
	turn.Message.Text, turn.Usage = reply.end(), reply.Usage
	return turn, nil
}
