package mcp

import (
	"context"
	"io"
	"net/http"
	"net/url"
	"sync"
	"time"
)

const drainTimeout = time.Second

// A channel owns the responses that an HTTP link reads in the background.
type channel struct {
	*remote
	life    context.Context
	end     context.CancelFunc
	readers sync.WaitGroup
}

func newChannel(r *remote) *channel {
	life, end := context.WithCancel(context.Background())
	return &channel{remote: r, life: life, end: end}
}

// fetch is like do, for a response that obeys ctx only until it is released.
// With drain, release reads the rest in the background, which saves the next
// request a new connection.
func (c *channel) fetch(ctx context.Context, method string, u *url.URL, h http.Header, body []byte) (_ *http.Response, release func(drain bool), _ error) {
	own, cancel := context.WithCancel(c.life)
	unlink := context.AfterFunc(ctx, cancel)
	resp, err := c.do(own, method, u, h, body)
	if err != nil {
		unlink()
		cancel()
		return nil, nil, err
	}
	finish := func() { resp.Body.Close(); cancel() }
	return resp, func(drain bool) {
		if unlink(); !drain || resp.ContentLength == 0 {
			finish()
			return
		}
		c.readers.Go(func() {
			defer finish()
			defer time.AfterFunc(drainTimeout, cancel).Stop()
			_, _ = io.CopyN(io.Discard, resp.Body, maxErrorBody)
		})
	}, nil
}

// shut ends all responses and waits for their readers.
func (c *channel) shut() {
	c.end()
	c.readers.Wait()
}
