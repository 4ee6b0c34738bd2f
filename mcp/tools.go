package mcp

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"time"

	"github.com/aldrinleal/garrascript/internal/jsonscan"
	"github.com/aldrinleal/garrascript/mcp/internal/jsonrpc"
)

const maxPages = 1000

// A Tool is something that a server offers to do.
type Tool struct {
	Name        string          `json:"name"`
	Description string          `json:"description,omitempty"`
	InputSchema json.RawMessage `json:"inputSchema,omitempty"` // as sent
	ReadOnly    bool            `json:"readOnly,omitempty"`    // by the server's own account
}

func (t *Tool) encode() json.RawMessage {
	o := jsonrpc.Object{}.Text("name", t.Name)
	if t.Description != "" {
		o = o.Text("description", t.Description)
	}
	if t.ReadOnly {
		o = o.Raw("annotations", []byte(`{"readOnlyHint":true}`))
	}
	if len(t.InputSchema) == 0 {
		return o.Raw("inputSchema", []byte(`{"type":"object"}`)).JSON()
	}
	return o.Raw("inputSchema", t.InputSchema).JSON()
}

// A ToolList is all the usable tools of a server, in its order.
type ToolList struct {
	Tools []Tool
	TTL   *time.Duration // how long the list stays fresh; nil if the server's era cannot say
}

// Tools lists the server's tools, within the time that Connect is allowed.
// It leaves out those that cannot be called, and any repeat of a name.
func (c *Client) Tools(ctx context.Context) (*ToolList, error) {
	limited, cancel := withTimeout(ctx, c.timing.startup)
	defer cancel()
	first := c.firstPage
	if c.listed.Swap(true) {
		first = nil
	}
	list, err := c.list(limited, first, c.options.Warn)
	if err != nil {
		return nil, c.explain(ctx, fmt.Errorf("cannot list tools: %w", err), true)
	}
	return list, nil
}

// list reads all pages, starting from result if the first is at hand.
func (c *Client) list(ctx context.Context, result json.RawMessage, warn func(string)) (_ *ToolList, err error) {
	list := new(ToolList)
	if c.era == eraModern {
		list.TTL = new(time.Duration)
	}
	if !c.hasTools {
		return list, nil
	}
	var params jsonrpc.Object
	names, cursors, size := map[string]bool{}, map[string]bool{}, 0
	for n := range maxPages {
		if n > 0 || result == nil {
			if result, err = c.request(ctx, "tools/list", params, nil); err != nil {
				return nil, err
			}
		}
		if size += len(result); size > jsonrpc.MaxSize {
			return nil, errors.New("the list is larger than the limit of 64 MiB")
		}
		p, err := decodePage(result)
		if err != nil {
			return nil, err
		}
		if list.TTL != nil && (n == 0 || p.ttl < *list.TTL) {
			*list.TTL = p.ttl
		}
		for _, t := range p.tools {
			if err := c.check(t, names); err == nil {
				list.Tools, names[t.Name] = append(list.Tools, t.Tool), true
			} else if warn != nil {
				warn(fmt.Sprintf("tool %.128q is left out: %v", t.Name, err))
			}
		}
		cursor := string(p.cursor)
		if cursor == "" || cursor == `""` && c.era != eraModern || cursors[cursor] {
			return list, nil
		}
		params, cursors[cursor] = jsonrpc.Object{}.Raw("cursor", p.cursor), true
	}
	return nil, fmt.Errorf("the list is longer than the limit of %d pages", maxPages)
}

// check returns why t cannot be offered beside the tools with these names.
func (c *Client) check(t listedTool, names map[string]bool) error {
	switch {
	case t.Name == "":
		return errors.New("it has no name")
	case names[t.Name]:
		return errors.New("an earlier tool has the same name")
	case t.taskOnly:
		return errors.New("it runs only as a task")
	case c.mirrorsArguments():
		_, err := mirroredParams(t.InputSchema)
		return err
	}
	return nil
}

type page struct {
	tools  []listedTool
	cursor json.RawMessage // nil on the last page
	ttl    time.Duration
}

type listedTool struct {
	Tool
	taskOnly bool
}

func decodePage(result json.RawMessage) (p page, err error) {
	s := jsonscan.New(result)
	for key := range s.Object() {
		if s.Null() {
			continue
		}
		switch string(key) {
		case "tools":
			for range s.Array() {
				p.tools = append(p.tools, decodeTool(&s))
			}
		case "nextCursor":
			p.cursor = s.Raw()
		case "ttlMs":
			var ms float64
			_ = json.Unmarshal(s.Raw(), &ms) // anything else is 0
			p.ttl = time.Duration(min(max(ms, 0), math.MaxInt32)) * time.Millisecond
		}
	}
	if err := s.End(); err != nil {
		return page{}, fmt.Errorf("malformed result: %w", err)
	}
	return p, nil
}

// decodeTool passes over members of the wrong type, so that one odd tool
// does not cost the list.
func decodeTool(s *jsonscan.Scanner) (t listedTool) {
	if s.Peek() != '{' {
		return t
	}
	for key := range s.Object() {
		if s.Null() {
			continue
		}
		switch string(key) {
		case "name":
			t.Name = jsonrpc.Text(s)
		case "description":
			t.Description = jsonrpc.Text(s)
		case "inputSchema":
			t.InputSchema = s.Raw()
		case "annotations":
			t.ReadOnly = string(jsonrpc.Member(s.Raw(), "readOnlyHint")) == "true"
		case "execution":
			t.taskOnly = string(jsonrpc.Member(s.Raw(), "taskSupport")) == `"required"`
		}
	}
	return t
}
