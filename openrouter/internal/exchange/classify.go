package exchange

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/aldrinleal/garrascript/openrouter/chat"
)

const toolsOrReasoning = "function tools with reasoning_effort are not supported"

// A complaint is a provider's account of an error, in any known shape.
type complaint struct {
	Message  loose
	Detail   loose
	Code     loose
	Type     loose
	Metadata struct {
		Raw       loose // the upstream provider's own error
		Reason    loose
		Reasons   []string
		ErrorType loose `json:"error_type"`
	}
	Details struct {
		ErrorCode loose `json:"error_code"`
	}
	Availability struct {
		Retryable  *bool
		RetryAfter loose `json:"retry_after"`
	}
}

// loose is the text of a JSON string, or any other value as it is written.
type loose string

func (l *loose) UnmarshalJSON(data []byte) error {
	if json.Unmarshal(data, (*string)(l)) != nil {
		*l = loose(data)
	}
	return nil
}

// parseComplaint reads what it can of body. Decoding errors are passed over,
// as a field of an odd type must not hide the others.
func parseComplaint(body []byte) complaint {
	body = bytes.TrimSpace(bytes.TrimPrefix(body, []byte(bom)))
	var list []json.RawMessage
	if json.Unmarshal(body, &list) == nil && len(list) > 0 {
		body = list[0]
	}
	var outer struct {
		complaint
		Error loose
	}
	_ = json.Unmarshal(body, &outer)
	c := outer.complaint
	if json.Unmarshal([]byte(outer.Error), new(struct{})) == nil {
		_ = json.Unmarshal([]byte(outer.Error), &c)
	} else {
		c.Message = cmp.Or(c.Message, outer.Error)
	}
	if c.Message = cmp.Or(c.Message, c.Detail); c.Message == "" {
		c.Message = loose(describe(body))
	}
	return c
}

// describe stands in for a body that holds no message.
func describe(body []byte) string {
	if !bytes.HasPrefix(body, []byte("<")) {
		return string(body)
	}
	page := "an HTML page"
	_, rest, _ := bytes.Cut(body, []byte("<title>"))
	if title, _, ok := bytes.Cut(rest, []byte("</title>")); ok {
		page += ` titled "` + string(bytes.TrimSpace(title)) + `"`
	}
	return page + "; check the base URL and any proxy"
}

// cause joins all that c says in words.
func (c *complaint) cause() string {
	parts := []string{
		string(c.Message),
		string(parseComplaint([]byte(c.Metadata.Raw)).Message),
		strings.Join(c.Metadata.Reasons, ", "),
	}
	return strings.Join(slices.Compact(slices.DeleteFunc(parts, func(s string) bool { return s == "" })), ": ")
}

// Reported is the error for a JSON object, within a successful response,
// that either has an "error" member or is an error itself.
func Reported(object []byte) error {
	c := parseComplaint(object)
	status, err := strconv.Atoi(string(c.Code))
	if err == nil && 400 <= status && status < 600 {
		return c.failure(status)
	}
	f := c.failure(0)
	if f.what = "answered with an error"; c.Code != "" {
		f.cause += " (code " + string(c.Code) + ")"
	}
	return f
}

// refused is the error for a response whose status is not a success.
func refused(status int, header http.Header, body []byte) error {
	c := parseComplaint(body)
	f := c.failure(status)
	f.cause = cmp.Or(f.cause, http.StatusText(status))
	f.after = cmp.Or(f.after, retryAfter(header))
	if should, err := strconv.ParseBool(header.Get("X-Should-Retry")); err == nil && c.Availability.Retryable == nil {
		f.retry = should
	}
	return f
}

// failure classifies c. The status is 0 if there is none.
func (c *complaint) failure(status int) *failure {
	f := &failure{status: status, what: fmt.Sprint("answered ", status), cause: c.cause()}
	f.kind = c.kind(status, f.cause)
	if strings.Contains(strings.ToLower(f.cause), toolsOrReasoning) {
		f.hint = "set `reasoning: none`, as this model takes tools only with reasoning off"
	}
	f.retry = f.kind == chat.RateLimited ||
		f.kind == chat.Unavailable && status != http.StatusNotImplemented && status != http.StatusHTTPVersionNotSupported
	if c.Availability.Retryable != nil {
		f.retry = *c.Availability.Retryable
	}
	f.after = duration(string(c.Availability.RetryAfter), time.Second)
	return f
}

func (c *complaint) kind(status int, cause string) chat.Kind {
	codes := string(c.Code + " " + c.Type + " " + c.Metadata.ErrorType + " " + c.Metadata.Reason + " " + c.Details.ErrorCode)
	text := strings.ToLower(codes + " " + cause)
	says := func(phrases ...string) bool {
		return slices.ContainsFunc(phrases, func(p string) bool { return strings.Contains(text, p) })
	}
	switch {
	case says("no endpoints found that support tool use", "does not support tools",
		"tool choice requires --enable-auto-tool-choice", toolsOrReasoning):
		return chat.NoTools
	case says("in_flight_budget_exhausted"):
		return chat.RateLimited
	case status == 402, says("insufficient_quota", "spend_limit_reached", "free-models-per-day", "insufficient balance", "credit balance is too low"):
		return chat.NoCredit
	case status == 429:
		return chat.RateLimited
	case status == 408, status == 409, status >= 500:
		return chat.Unavailable
	case status == 401, says("invalid_api_key", "authentication_error", "api key not valid"):
		return chat.BadKey
	case says("can handle the requested parameters"):
		return chat.Rejected
	case status == 404 && says("model", "no endpoints found"), says("model_not_found", "is not a valid model", "deploymentnotfound"):
		return chat.NoModel
	case status != 0:
		return chat.Rejected
	case says("rate_limit", "rate limit"):
		return chat.RateLimited
	case says("server_error", "api_error", "overloaded", "timeout", "unavailable"), strings.TrimSpace(codes) == "":
		return chat.Unavailable
	}
	return chat.Rejected
}

// retryAfter returns the wait that a response asks for, or 0.
func retryAfter(header http.Header) time.Duration {
	value := header.Get("Retry-After")
	wait := duration(value, time.Second)
	if date, err := http.ParseTime(value); err == nil {
		wait = max(time.Until(date), 0)
	}
	return cmp.Or(duration(header.Get("Retry-After-Ms"), time.Millisecond), wait)
}

// duration reads a positive number of units; anything else is 0.
func duration(number string, unit time.Duration) time.Duration {
	if n, err := strconv.ParseFloat(number, 64); err == nil && n > 0 {
		return time.Duration(min(n*float64(unit), 1<<62))
	}
	return 0
}
