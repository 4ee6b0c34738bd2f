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
	"errors"
	"net/http"
	"time"

	"github.com/aldrinleal/garrascript/openrouter/chat"
	"github.com/aldrinleal/garrascript/openrouter/internal/exchange"
)

// DefaultBaseURL is OpenRouter's endpoint.
const DefaultBaseURL = "https://openrouter.ai/api/v1"

const completions = "/chat/completions"

// A Client is a [chat.Model] behind one endpoint. It is safe for concurrent
// use.
type Client struct {
	BaseURL    string       // "" is DefaultBaseURL, unless Dialect is set
	Key        string       // "" sends no key
	Dialect    Dialect      // "" goes by the host of BaseURL
	APIVersion string       // Azure's api-version; "" is that of BaseURL, if any
	HTTP       *http.Client // nil is http.DefaultClient
	UserAgent  string
	RetryWait  time.Duration // before the first retry, doubling after; 0 is half a second
}

// Complete implements [chat.Model].
//
// A failure that may pass is tried four times in all, unless on.Text has
// been called or the server asks for a wait of more than two minutes. Five
// silent minutes, or a reply of more than 64 MiB, fail at once.
func (c *Client) Complete(ctx context.Context, req *chat.Request, on chat.Listener) (*chat.Turn, error) {
	endpoint, body, err := c.prepare(req)
	if err != nil {
		return nil, err
	}
	return endpoint.Complete(ctx, body, on, func(reply *exchange.Reply) (*chat.Turn, error) {
		return decode(reply, req.Messages)
	})
}

// Body returns the JSON that Complete sends for req.
func (c *Client) Body(req *chat.Request) ([]byte, error) {
	_, body, err := c.prepare(req)
	return body, err
}

func (c *Client) prepare(req *chat.Request) (*exchange.Endpoint, []byte, error) {
	u, err := exchange.ParseURL(cmp.Or(c.BaseURL, DefaultBaseURL), completions)
	if c.BaseURL == "" && c.Dialect != "" {
		err = errors.New("a client with a dialect needs a base URL")
	}
	if err != nil {
		return nil, nil, &chat.Error{Kind: chat.Unsendable, Msg: err.Error()}
	}
	d := dialectOf(c.Dialect, u.Hostname())
	body, err := encode(req, d)
	if err != nil {
		return nil, nil, &chat.Error{Kind: chat.Unsendable, Msg: err.Error()}
	}
	if d.name == Azure {
		routeAzure(u, req.Model, c.APIVersion)
	}
	header := http.Header{}
	switch {
	case c.Key == "":
	case d.name == Azure && !isJWT(c.Key):
		header.Set("Api-Key", c.Key)
	default:
		header.Set("Authorization", "Bearer "+c.Key)
	}
	return &exchange.Endpoint{URL: u, Header: header, UserAgent: c.UserAgent, Key: c.Key, HTTP: c.HTTP, RetryWait: c.RetryWait}, body, nil
}
