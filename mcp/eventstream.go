package mcp

import (
	"context"
	"errors"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/aldrinleal/garrascript/internal/sse"
	"github.com/aldrinleal/garrascript/internal/web"
	"github.com/aldrinleal/garrascript/mcp/internal/jsonrpc"
)

var (
	errNoEndpoint      = errors.New(`server opened no event stream with an endpoint; try "type": "http"`)
	errForeignEndpoint = errors.New("server names an endpoint on another origin, which is refused")
)

// An eventStream link is the HTTP+SSE transport: all that the server says
// comes on one stream, whose first event tells where to post.
type eventStream struct {
	*channel
	endpoint *url.URL
}

func (l *eventStream) open(ctx context.Context, conn *jsonrpc.Conn) (err error) {
	unlink := context.AfterFunc(ctx, l.end)
	defer func() {
		if !unlink() {
			err = context.Cause(ctx)
		}
		if err != nil {
			l.shut()
		}
	}()
	resp, err := l.do(l.life, http.MethodGet, l.url, http.Header{"Accept": {typeEvents}}, nil)
	if err != nil {
		return err
	}
	events := sse.NewReader(resp.Body, jsonrpc.MaxSize)
	if l.endpoint, err = readEndpoint(resp, events); err != nil {
		resp.Body.Close()
		return err
	}
	l.readers.Go(func() {
		defer resp.Body.Close()
		conn.Fail(lost(l.read(conn, resp.Body, events)))
	})
	return nil
}

func readEndpoint(resp *http.Response, events *sse.Reader) (*url.URL, error) {
	for isEventStream(resp) {
		e, err := events.Next()
		if err != nil {
			break
		}
		if string(e.Type) != "endpoint" {
			continue
		}
		base := resp.Request.URL
		endpoint, err := base.Parse(strings.TrimSpace(string(e.Data)))
		if err != nil {
			break
		}
		if !web.SameOrigin(endpoint, base) {
			return nil, errForeignEndpoint
		}
		endpoint.User = base.User
		return endpoint, nil
	}
	return nil, errNoEndpoint
}

// read passes on the stream's messages and returns why it has ended.
func (l *eventStream) read(conn *jsonrpc.Conn, body io.Reader, events *sse.Reader) error {
	for {
		switch data, err := nextMessage(events); err {
		case nil:
			_ = conn.Receive(l.life, data) // what is no message concerns no call
		case sse.ErrTooLarge:
			conn.ReceiveTooLarge(nil)
			// To a new reader, the rest of the line is an unknown field.
			events = sse.NewReader(body, jsonrpc.MaxSize)
		default:
			return err
		}
	}
}

func (l *eventStream) send(ctx context.Context, m *jsonrpc.Message) error {
	_, release, err := l.fetch(ctx, http.MethodPost, l.endpoint, nil, m.Encode())
	if hasStatus(err, http.StatusNotFound) {
		return unreachable("server has ended the session: %w", err)
	}
	if err == nil {
		release(true)
	}
	return err
}

func (l *eventStream) close(time.Duration) { l.shut() }
