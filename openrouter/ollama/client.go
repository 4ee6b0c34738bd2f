// Package ollama is a client for Ollama's own chat API. Unlike the server's
// OpenAI endpoints, that can be told to refuse input which does not fit the
// context, and not to discard a part of it.
//
// It asks for one turn at a time, in the terms of package [chat]. It runs no
// tools and reads no environment variables.
package ollama

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"path"
	"strings"
	"time"

	"github.com/aldrinleal/garrascript/openrouter/chat"
	"github.com/aldrinleal/garrascript/openrouter/internal/exchange"
)

// DefaultBaseURL is where Ollama listens unless it is told otherwise.
const DefaultBaseURL = "http://127.0.0.1:11434"

const (
	formatName = "ollama-chat" // in [chat.Opaque]
	chatPath   = "/api/chat"
)

// A Client is a [chat.Model] behind one endpoint. It is safe for concurrent use.
type Client struct {
	BaseURL   string       // with or without /api or /v1; "" is DefaultBaseURL
	Key       string       // "" sends no key
	HTTP      *http.Client // nil is http.DefaultClient
	UserAgent string
	RetryWait time.Duration // before the first retry, doubling after; 0 is half a second

	memory exchange.Memory
}

// Complete implements [chat.Model], with the retries, limits and redirect policy
// of package openrouter's client.
//
// Input that does not fit fails as [chat.TooLong]. The context's size is the
// option num_ctx, and the members of "options" in req.Extra join the client's own.
func (c *Client) Complete(ctx context.Context, req *chat.Request, on chat.Listener) (*chat.Turn, error) {
	turn, err := c.endpoint().Complete(ctx, req, on)
	if failure := new(chat.Error); errors.As(err, &failure) {
		failure.Hint = cmp.Or(hint(req, failure), failure.Hint)
	}
	return turn, err
}

// Body returns the JSON that Complete first sends for req.
func (c *Client) Body(req *chat.Request) ([]byte, error) { return c.endpoint().Body(req) }

func (c *Client) endpoint() *exchange.Endpoint {
	return &exchange.Endpoint{
		Format:    exchange.Format{Name: formatName, Path: chatPath, JSONLines: true, Encode: c.encode, NewDecoder: newDecoder},
		BaseURL:   cmp.Or(c.BaseURL, DefaultBaseURL),
		Key:       c.Key,
		HTTP:      c.HTTP,
		UserAgent: c.UserAgent,
		RetryWait: c.RetryWait,
		Memory:    &c.memory,
	}
}

func (c *Client) encode(post *exchange.Post, req *chat.Request) {
	e := encoder{Writer: &post.Writer}
	e.request(req)
	if last := path.Base(strings.TrimSuffix(post.URL.Path, chatPath)); last == "api" || last == "v1" {
		post.URL = post.URL.JoinPath("../../..", chatPath)
	}
	post.Authorize(c.Key)
}

// hint returns the way out of a failure, where Ollama has one of its own.
func hint(req *chat.Request, failure *chat.Error) string {
	switch {
	case failure.Kind == chat.TooLong && failure.Status != http.StatusRequestEntityTooLarge:
		return fmt.Sprintf("give less input, or raise num_ctx as far as the model allows: `extra: {options: {num_ctx: %d}}` "+
			"in the script, or --extra='{options: {num_ctx: %[1]d}}'", largerContext(req))
	case strings.Contains(failure.Msg, "image: unknown format"): // a GIF, for some versions and models
		return "convert the image to PNG or JPEG"
	case failure.Kind == chat.NoModel:
		return "`ollama list` shows the models that are there, and `ollama pull` fetches another"
	case failure.Status == http.StatusNotFound:
		return "check the endpoint; if it has only OpenAI's format, choose that, as with OLLAMA_API=openai"
	case strings.Contains(failure.Msg, "does not support thinking"):
		return "leave `reasoning` out, or set it to none"
	}
	return ""
}

// largerContext returns a size of context that is likely to hold req and an
// answer, and is more than req has asked for.
func largerContext(req *chat.Request) int {
	const tokenBytes, answerTokens = 3, 2048
	e := encoder{Writer: new(exchange.Writer)}
	asked := exchange.LeadingNumber(e.settings(req).Get("options").Get("num_ctx").Text())
	bytes := 0
	for _, m := range req.Messages {
		bytes += m.Text.Len()
	}
	for _, t := range req.Tools {
		bytes += len(t.Description) + len(t.Schema)
	}
	size := 8192 // twice the smallest default
	for size < 1<<30 && (size <= asked || size < bytes/tokenBytes+answerTokens) {
		size *= 2
	}
	return size
}
