// Package anthropic is a client for Anthropic and for any other endpoint
// that speaks its Messages API.
//
// It asks for one turn at a time, in the terms of package [chat]. It runs no
// tools and reads no environment variables.
package anthropic

import (
	"cmp"
	"context"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/aldrinleal/garrascript/openrouter/chat"
	"github.com/aldrinleal/garrascript/openrouter/internal/exchange"
)

// DefaultBaseURL is Anthropic's endpoint.
const DefaultBaseURL = "https://api.anthropic.com"

const (
	formatName = "anthropic-messages" // in [chat.Opaque]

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

// Complete implements [chat.Model], with the retries, limits and redirect policy
// of package openrouter's client.
//
// If the model refuses the temperature, the format, or a token limit that
// req did not set, on.Retry is told so and the request is made without.
func (c *Client) Complete(ctx context.Context, req *chat.Request, on chat.Listener) (*chat.Turn, error) {
	return c.endpoint(req).Complete(ctx, req, on)
}

// Body returns the JSON that Complete first sends for req.
func (c *Client) Body(req *chat.Request) ([]byte, error) { return c.endpoint(req).Body(req) }

// endpoint returns the endpoint for req alone, as it holds that request's token limit.
func (c *Client) endpoint(req *chat.Request) *exchange.Endpoint {
	r := &request{client: c, limit: answerTokens + req.Reasoning.MaxTokens}
	return &exchange.Endpoint{
		Format:    exchange.Format{Name: formatName, Path: "/messages", Encode: r.encode, NewDecoder: newDecoder, Amend: r.amend},
		BaseURL:   cmp.Or(c.BaseURL, DefaultBaseURL),
		Key:       c.Key,
		HTTP:      c.HTTP,
		UserAgent: c.UserAgent,
		RetryWait: c.RetryWait,
	}
}

const (
	// answerTokens is the default limit on top of any budget for thinking. The
	// API demands a limit, and every current model allows this one.
	answerTokens = 32000
	minBudget    = 1024 // the smallest budget for thinking that the API takes
)

// A request is the state of one call to Complete.
type request struct {
	client *Client
	limit  int // the token limit that is sent unless the caller sets one
}

func (r *request) encode(post *exchange.Post, req *chat.Request) {
	e := encoder{Writer: &post.Writer, version: currentVersion}
	e.request(req, r.limit)
	if !strings.HasSuffix(post.URL.Path, "/v1/messages") {
		post.URL = post.URL.JoinPath("../v1/messages")
	}
	post.Header.Set("Anthropic-Version", cmp.Or(r.client.Version, e.version))
	if r.client.Key != "" {
		post.Header.Set("X-Api-Key", r.client.Key)
	}
}

// amend changes what a refusal objects to and says how, or returns "". A model's
// name does not tell which settings it takes; only its refusal does.
func (r *request) amend(req *chat.Request, refusal *chat.Error) string {
	msg := refusal.Msg
	refusesTemperature := says(msg, "temperature") && says(msg, "deprecated", "not permitted", "not supported", "thinking")
	refusesFormat := says(msg, "output_config.format", "output format", "structured output", "grammar", "too complex")
	allowed := allowedTokens(msg, r.limit)
	switch {
	case req.Temperature != nil && refusesTemperature:
		req.Temperature = nil
		return "going on without the temperature"
	case req.Format != nil && refusesFormat:
		req.Format = nil
		return "going on without the format"
	case req.MaxTokens == 0 && 0 < allowed && allowed < r.limit:
		r.limit = allowed
		return "going on with a limit of " + strconv.Itoa(allowed) + " tokens"
	}
	refusal.Hint = cmp.Or(refusal.Hint, reasoningHint(req.Reasoning, msg))
	return ""
}

// allowedTokens returns the largest token limit that a refusal of limit allows,
// or 0. Such a refusal has "LIMIT > CEILING" or "PROMPT + LIMIT > WINDOW" in it.
func allowedTokens(refusal string, limit int) int {
	before, after, _ := strings.Cut(refusal, " "+strconv.Itoa(limit)+" > ")
	afterNumber := strings.TrimLeft(after, "0123456789")
	allowed, _ := strconv.Atoi(strings.TrimSuffix(after, afterNumber))
	if before, ok := strings.CutSuffix(before, " +"); ok {
		lastWord := before[strings.LastIndexByte(before, ' ')+1:]
		prompt, _ := strconv.Atoi(lastWord)
		allowed -= prompt
	}
	return allowed
}

// reasoningHint returns the way out if refusal objects to the reasoning setting.
func reasoningHint(r chat.Reasoning, refusal string) string {
	aboutSetting := says(refusal, "thinking", "effort") && !says(refusal, "messages.")
	switch {
	case r == chat.Reasoning{} || !aboutSetting:
		return ""
	case says(refusal, "max_tokens"):
		return "set `max_tokens` above the tokens of `reasoning`, which are at least 1024"
	case r.Effort == "none" || r.MaxTokens != 0:
		return "set `reasoning` to an effort such as low, or leave it out"
	}
	return "set `reasoning` to another effort or to a number of tokens, or leave it out"
}

func says(text string, phrases ...string) bool {
	for _, p := range phrases {
		if strings.Contains(text, p) {
			return true
		}
	}
	return false
}
