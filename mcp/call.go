package mcp

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"

	"github.com/aldrinleal/garrascript/internal/jsonscan"
	"github.com/aldrinleal/garrascript/mcp/internal/jsonrpc"
)

const maxRounds = 10 // of one call, when the server keeps asking for input

// Call runs a tool, which may come from an earlier connection. The arguments
// are a JSON object, or empty for none, and reach the server as written.
//
// If ctx ends, the call is cancelled and the error is the cause. An error that
// is [ErrUnreachable] means that the server is gone. Any other concerns this
// call alone, such as a refusal, an oversized reply, or a wait beyond
// Server.Timeout, five minutes by default.
func (c *Client) Call(ctx context.Context, tool Tool, arguments json.RawMessage) (*Result, error) {
	if arguments = bytes.TrimSpace(arguments); len(arguments) == 0 {
		arguments = json.RawMessage("{}")
	}
	if arguments[0] != '{' || !jsonscan.Valid(arguments) {
		return nil, fmt.Errorf("arguments are not a JSON object of at most %d levels", jsonscan.MaxDepth)
	}
	limited, cancel := withTimeout(ctx, c.callTimeout())
	defer cancel()
	c.called.Store(true)
	result, err := c.call(limited, tool, arguments)
	if err != nil {
		return nil, c.explain(ctx, err, errors.Is(err, ErrUnreachable))
	}
	return result, nil
}

// call repeats the request for as long as the server asks for input.
func (c *Client) call(ctx context.Context, tool Tool, arguments json.RawMessage) (*Result, error) {
	base := jsonrpc.Object{}.Text("name", tool.Name).Raw("arguments", arguments)
	params := base
	for range maxRounds {
		raw, err := c.round(ctx, &tool, arguments, params)
		if err != nil {
			return nil, err
		}
		r, err := decodeResult(raw)
		switch {
		case err != nil:
			return nil, err
		case r.kind == "" || r.kind == "complete":
			return &r.Result, nil
		case r.kind != "input_required":
			return nil, fmt.Errorf("result is of the unknown type %.40q", r.kind)
		}
		responses, err := decline(r.inputRequests)
		if err != nil {
			return nil, err
		}
		params = base.Raw("inputResponses", responses).Raw("requestState", r.requestState)
	}
	return nil, fmt.Errorf("tool still asks for input after the limit of %d rounds", maxRounds)
}

// round makes one request. If the server finds that its headers do not fit
// the arguments, it updates tool and tries again.
func (c *Client) round(ctx context.Context, tool *Tool, arguments json.RawMessage, params jsonrpc.Object) (json.RawMessage, error) {
	if !c.mirrorsArguments() {
		return c.request(ctx, "tools/call", params, nil)
	}
	post := func() (_ json.RawMessage, err error) {
		var h http.Header
		if h, err = callHeader(*tool, arguments); err != nil {
			return nil, err
		}
		return c.request(ctx, "tools/call", params, h)
	}
	result, err := post()
	if !hasCode(err, codeHeaderMismatch) {
		return result, err
	}
	list, listErr := c.list(ctx, nil, nil)
	if listErr != nil {
		return nil, listErr
	}
	i := slices.IndexFunc(list.Tools, func(t Tool) bool { return t.Name == tool.Name })
	if i < 0 {
		return nil, err
	}
	*tool = list.Tools[i]
	return post()
}

// decline answers a server's requests for input, with nobody there to ask.
func decline(requests json.RawMessage) (responses json.RawMessage, _ error) {
	var asked map[string]struct{ Method string }
	if requests != nil && json.Unmarshal(requests, &asked) != nil {
		return nil, errors.New("malformed request for input")
	}
	if len(asked) == 0 {
		return nil, nil
	}
	answers := make(map[string]json.RawMessage, len(asked))
	for key, request := range asked {
		switch request.Method {
		case "elicitation/create":
			answers[key] = json.RawMessage(`{"action":"decline"}`)
		case "roots/list":
			answers[key] = json.RawMessage(`{"roots":[]}`)
		default:
			return nil, fmt.Errorf("tool needs %.60q, which this client does not offer", request.Method)
		}
	}
	return json.Marshal(answers)
}
