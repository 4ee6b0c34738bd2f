package mcptools

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/aldrinleal/garrascript/internal/files"
	"github.com/aldrinleal/garrascript/internal/jsonschema"
	"github.com/aldrinleal/garrascript/internal/run"
	"github.com/aldrinleal/garrascript/mcp"
	"github.com/aldrinleal/garrascript/openrouter/chat"
)

// adapt returns one of the server's tools as a run calls it.
func (s *server) adapt(name string, tool mcp.Tool) run.Tool {
	return run.Tool{
		Tool:     chat.Tool{Name: name, Description: tool.Description, Schema: jsonschema.Mend(tool.InputSchema)},
		FullName: s.Name + joiner + tool.Name,
		ReadOnly: tool.ReadOnly,
		Call: func(ctx context.Context, arguments string) (run.Result, error) {
			if err := run.CheckObject(arguments); err != nil {
				return run.Failf("%v", err), nil
			}
			return s.call(ctx, tool, json.RawMessage(arguments))
		},
	}
}

func (s *server) call(ctx context.Context, tool mcp.Tool, arguments json.RawMessage) (run.Result, error) {
	s.want()
	client, err := s.client.await(ctx)
	if err != nil {
		return run.Result{}, s.failure(err)
	}
	result, err := client.Call(ctx, tool, arguments)
	switch {
	case errors.Is(err, mcp.ErrUnreachable), errors.Is(err, mcp.ErrNeedsLogin):
		return run.Result{}, s.failure(err)
	case err != nil:
		return run.Failf("%v", err), nil
	}
	return convert(result), nil
}

// convert keeps text and images, which it tells by their bytes, and names what a model cannot take.
func convert(from *mcp.Result) run.Result {
	to := run.Result{Failed: from.IsError}
	var lines []string
	for _, c := range from.Content {
		kind := files.Identify(c.Data) // providers refuse an image whose label is wrong
		attachment := chat.Attachment{MediaType: kind, Data: c.Data}
		switch {
		case c.Type == "resource_link":
			lines = append(lines, fmt.Sprintf("[link %s: %s]", c.Name, c.URI))
		case len(c.Data) == 0:
			lines = append(lines, c.Text)
		case attachment.Kind() == chat.Image:
			to.Media = append(to.Media, attachment)
			lines = append(lines, "[an image, attached below]")
		case kind == files.UTF8:
			lines = append(lines, strings.TrimPrefix(string(c.Data), "\uFEFF"))
		default:
			if kind == files.Binary && c.MIMEType != "" {
				kind += " labelled " + c.MIMEType
			}
			lines = append(lines, fmt.Sprintf("[%d bytes of %s, left out]", len(c.Data), strings.TrimSpace(kind+" "+c.URI)))
		}
	}
	to.Text = strings.Join(lines, "\n")
	if to.Text == "" {
		to.Text = string(from.Structured)
	}
	return to
}
