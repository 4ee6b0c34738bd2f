package fake

import (
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/aldrinleal/garrascript/internal/casefile"
)

// A messagesRequest is a request in Anthropic's Messages format.
type messagesRequest struct {
	Model     string `json:"model"`
	MaxTokens int    `json:"max_tokens"`
	Stream    bool   `json:"stream"`
	System    blocks `json:"system"`
	Messages  []struct {
		Role    string `json:"role"`
		Content blocks `json:"content"`
	} `json:"messages"`
	Tools []struct {
		Name   string `json:"name"`
		Schema schema `json:"input_schema"`
	} `json:"tools"`
}

// Content is a string or an array of blocks.
type blocks []block

type block struct {
	Type      string          `json:"type"`
	Text      string          `json:"text"`
	Thinking  *string         `json:"thinking"`
	Signature string          `json:"signature"`
	Data      string          `json:"data"`
	ID        string          `json:"id"`
	Name      string          `json:"name"`
	Input     json.RawMessage `json:"input"`
	CallID    string          `json:"tool_use_id"`
	Content   blocks          `json:"content"`
	Source    struct {
		Type      string `json:"type"`
		MediaType string `json:"media_type"`
		Data      string `json:"data"`
	} `json:"source"`
}

func (b *blocks) UnmarshalJSON(data []byte) error {
	if data[0] == '[' {
		return json.Unmarshal(data, (*[]block)(b))
	}
	*b = blocks{{Type: "text"}}
	return json.Unmarshal(data, &(*b)[0].Text)
}

// readMessages returns the request in the terms of the other format,
// whose rules then apply as well.
func readMessages(header http.Header, body []byte) (*request, error) {
	var in messagesRequest
	switch err := unmarshal(body, &in); {
	case err != nil:
		return nil, err
	case header.Get("Anthropic-Version") == "":
		return nil, errors.New("there is no anthropic-version header")
	case in.MaxTokens < 1:
		return nil, errors.New("max_tokens is required")
	}
	req := &request{Model: in.Model, Stream: in.Stream}
	for _, t := range in.Tools {
		out := tool{Type: "function"}
		out.Function.Name, out.Function.Parameters = t.Name, t.Schema
		req.Tools = append(req.Tools, out)
	}
	if err := req.addBlocks("system", in.System); err != nil {
		return nil, err
	}
	for i, m := range in.Messages {
		if m.Role != []string{"user", "assistant"}[i%2] || len(m.Content) == 0 {
			return nil, fmt.Errorf("message %d, from the %s, is empty or out of turn", i+1, m.Role)
		}
		if err := req.addBlocks(m.Role, m.Content); err != nil {
			return nil, err
		}
	}
	return req, nil
}

// addBlocks adds a message for each leading tool result, and one for the rest.
func (req *request) addBlocks(role string, content blocks) error {
	for ; role == "user" && len(content) > 0 && content[0].Type == "tool_result"; content = content[1:] {
		if err := req.add(message{Role: "tool", ToolCallID: content[0].CallID}, content[0].Content); err != nil {
			return err
		}
	}
	if len(content) == 0 {
		return nil
	}
	return req.add(message{Role: role}, content)
}

func (req *request) add(m message, content blocks) error {
	var texts []string
	for _, b := range content {
		if b.Type != "text" {
			if err := m.take(b); err != nil {
				return err
			}
			continue
		}
		if strings.TrimSpace(b.Text) == "" {
			return fmt.Errorf("a text block from the %s is blank", m.Role)
		}
		texts = append(texts, b.Text)
	}
	m.Content.text = strings.Join(texts, "\n")
	req.Messages = append(req.Messages, m)
	return nil
}

// take adds a block other than text to m.
func (m *message) take(b block) error {
	isModel := m.Role == "assistant"
	switch {
	case isModel && b.Type == "thinking":
		if b.Thinking == nil || b.Signature != sign(*b.Thinking) {
			return errors.New("a thinking block was changed")
		}
		m.thinking = append(m.thinking, casefile.Field{Name: b.Type, Value: *b.Thinking})
	case isModel && b.Type == "redacted_thinking":
		m.thinking = append(m.thinking, casefile.Field{Name: b.Type, Value: b.Data})
	case isModel && b.Type == "tool_use" && strings.HasPrefix(string(b.Input), "{"):
		call := toolCall{ID: b.ID}
		call.Function.Name, call.Function.Arguments = b.Name, string(b.Input)
		m.ToolCalls = append(m.ToolCalls, call)
	case !isModel && b.Source.Type == "base64" && slices.Contains([]string{"image", "document"}, b.Type):
		url := "data:" + b.Source.MediaType + ";base64," + b.Source.Data
		p := part{Type: map[string]string{"image": "image_url", "document": "file"}[b.Type]}
		p.ImageURL.URL, p.File.URL, p.File.Name = url, url, b.Type
		a, err := p.attachment()
		m.Content.attachments = append(m.Content.attachments, a)
		return err
	default:
		return fmt.Errorf("a block of type %q from the %s is unknown, incomplete or out of place", b.Type, m.Role)
	}
	return nil
}

// sign returns the signature of a thinking block.
func sign(thinking string) string {
	return fmt.Sprintf("%.8x", sha256.Sum256([]byte(thinking)))
}
