// Package openrouter is a client for OpenRouter and for any other endpoint
// that speaks OpenAI's chat completions.
//
// It asks for one turn at a time, in the terms of package [chat], and evens
// out the ways in which servers differ. It runs no tools and reads no
// environment variables.
package openrouter

import (
	"cmp"
	"context"
	"net/http"
	"net/url"
	"time"

	"github.com/aldrinleal/garrascript/openrouter/chat"
	"github.com/aldrinleal/garrascript/openrouter/internal/exchange"
)

// DefaultBaseURL is OpenRouter's endpoint.
const DefaultBaseURL = "https://openrouter.ai/api/v1"

// A Client is a [chat.Model] behind one endpoint. It is safe for concurrent
// use. The host of BaseURL decides which optional fields a request has.
type Client struct {
	BaseURL   string       // "" is DefaultBaseURL
	Key       string       // "" sends no Authorization header
	HTTP      *http.Client // nil is http.DefaultClient
	UserAgent string
	RetryWait time.Duration // before the first retry, doubling after; 0 is half a second
}

// Complete implements [chat.Model].
//
// A failure that may pass is tried four times in all, unless on.Text has
// been called or the server asks for a wait of more than two minutes. Five
// silent minutes, or a reply of more than 64 MiB, fail at once.
func (c *Client) Complete(ctx context.Context, req *chat.Request, on chat.Listener) (*chat.Turn, error) {
	u, body, err := c.prepare(req)
	if err != nil {
		return nil, err
	}
	header := http.Header{"Content-Type": {"application/json"}}
	if c.Key != "" {
		header.Set("Authorization", "Bearer "+c.Key)
	}
	if c.UserAgent != "" {
		header.Set("User-Agent", c.UserAgent)
	}
	endpoint := exchange.Endpoint{URL: u, Header: header, Key: c.Key, HTTP: c.HTTP, RetryWait: c.RetryWait}
	return endpoint.Complete(ctx, body, on, func(reply *exchange.Reply) (*chat.Turn, error) {
		return decode(reply, req.Messages)
	})
}

// Body returns the JSON that Complete sends for req.
func (c *Client) Body(req *chat.Request) ([]byte, error) {
	_, body, err := c.prepare(req)
	return body, err
}

func (c *Client) prepare(req *chat.Request) (u *url.URL, body []byte, err error) {
	u, err = exchange.ParseURL(cmp.Or(c.BaseURL, DefaultBaseURL), "/chat/completions")
	if err == nil {
		body, err = encode(req, dialectOf(u.Hostname()))
	}
	if err != nil {
		return nil, nil, &chat.Error{Kind: chat.Rejected, Msg: err.Error()}
	}
	return u, body, nil
}
