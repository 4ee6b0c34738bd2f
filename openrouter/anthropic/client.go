// Package anthropic is a client for Anthropic and for any other endpoint
// that speaks its Messages API.
//
// It asks for one turn at a time, in the terms of package [chat]. It runs no
// tools and reads no environment variables.
package anthropic

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"strings"
	"time"

	"github.com/aldrinleal/garrascript/openrouter/chat"
	"github.com/aldrinleal/garrascript/openrouter/internal/exchange"
)

// DefaultBaseURL is Anthropic's endpoint.
const DefaultBaseURL = "https://api.anthropic.com"

const (
	currentVersion  = "2026-10-21"
	samplingVersion = "2023-06-01" // the last to take temperature, top_p and top_k
)

// A Client is a [chat.Model] behind one endpoint. It is safe for concurrent use.
type Client struct {
	BaseURL string // with or without /v1; "" is DefaultBaseURL
	Key     string // "" sends no key
	// Version is the anthropic-version header. "" is 2026-10-21, or 2023-06-01
	// for a request with a temperature, top_p or top_k, which only that takes.
	Version   string
	HTTP      *http.Client // nil is http.DefaultClient
	UserAgent string
	RetryWait time.Duration // before the first retry, doubling after; 0 is half a second
}

// Complete implements [chat.Model], with the retries and limits of package
// openrouter's client.
//
// If the model refuses the temperature, the format, or a token limit that
// req did not set, on.Retry is told so and the request is made without.
func (c *Client) Complete(ctx context.Context, req *chat.Request, on chat.Listener) (*chat.Turn, error) {
	r := newRequest(req)
	for amendments := 0; ; amendments++ {
		endpoint, body, err := c.prepare(r)
		if err != nil {
			return nil, err
		}
		accepted := false
		turn, err := endpoint.Complete(ctx, body, on, func(reply *exchange.Reply) (*chat.Turn, error) {
			accepted = true
			return decode(reply, req.Messages)
		})
		var refusal *chat.Error
		if accepted || !errors.As(err, &refusal) || refusal.Status != http.StatusBadRequest {
			return turn, err
		}
		change := r.amend(refusal.Msg)
		if change == "" || amendments == maxAmendments {
			refusal.Hint = cmp.Or(refusal.Hint, r.hint(refusal.Msg))
			return nil, refusal
		}
		if refusal.Msg += " (" + change + ")"; on.Retry != nil {
			on.Retry(refusal, 0)
		}
	}
}

// Body returns the JSON that Complete first sends for req.
func (c *Client) Body(req *chat.Request) ([]byte, error) {
	_, body, err := c.prepare(newRequest(req))
	return body, err
}

func (c *Client) prepare(r *request) (*exchange.Endpoint, []byte, error) {
	u, urlErr := exchange.ParseURL(cmp.Or(c.BaseURL, DefaultBaseURL), "/messages")
	e := encode(r)
	if err := cmp.Or(urlErr, e.Err); err != nil {
		return nil, nil, &chat.Error{Kind: chat.Unsendable, Msg: err.Error()}
	}
	if !strings.HasSuffix(u.Path, "/v1/messages") {
		u = u.JoinPath("../v1/messages")
	}
	header := http.Header{"Anthropic-Version": {cmp.Or(c.Version, e.version)}}
	if c.Key != "" {
		header.Set("X-Api-Key", c.Key)
	}
	return &exchange.Endpoint{URL: u, Header: header, UserAgent: c.UserAgent, Key: c.Key, HTTP: c.HTTP, RetryWait: c.RetryWait}, e.Buf, nil
}
