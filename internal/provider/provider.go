// Package provider finds the endpoint, key and default model of a run in its
// variables, and makes the client for them.
package provider

import (
	"cmp"
	"net/http"
	"net/url"
	"strings"

	"github.com/aldrinleal/garrascript/internal/environ"
	"github.com/aldrinleal/garrascript/internal/input"
	"github.com/aldrinleal/garrascript/internal/status"
	"github.com/aldrinleal/garrascript/openrouter"
)

// The provider's variables, and the model for those who name none.
const (
	KeyVar       = "OPENROUTER_API_KEY"
	BaseURLVar   = "OPENROUTER_BASE_URL"
	ModelVar     = "OPENROUTER_MODEL"
	DefaultModel = "z-ai/glm-5.2"
)

// An Endpoint is where a run's requests go.
type Endpoint struct {
	BaseURL string // empty for OpenRouter itself
	Model   string // for a run that names none
	Key     string
}

// Find reads the endpoint from env. The key is left to LoadKey, as a dry run
// needs none.
func Find(env environ.Env) (*Endpoint, error) {
	base := strings.TrimSpace(env.Get(BaseURLVar))
	if u, err := url.Parse(base); base != "" && (err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https") {
		return nil, status.Missing.Errorf("%s is not an http or https URL", BaseURLVar).
			WithHint("it looks like http://localhost:8080/v1")
	}
	return &Endpoint{BaseURL: base, Model: cmp.Or(strings.Trim(env.Get(ModelVar), ",[] \t\r\n"), DefaultModel)}, nil
}

// LoadKey sets e.Key, which only an endpoint of the user's choice can do without.
func (e *Endpoint) LoadKey(env environ.Env) error {
	v := env.Either(KeyVar, KeyVar+"_FILE")
	if v.Name != KeyVar {
		text, err := input.File(v.Value, input.MaxEnvFile)
		if err != nil {
			// The value is left out, as it may be the key itself.
			return status.Missing.Errorf("%s", strings.Replace(err.Error(), v.Value, "the file that "+v.Name+" names", 1))
		}
		if strings.TrimSpace(text) == "" {
			return status.Missing.Errorf("%s: %s is empty", v.Name, v.Value)
		}
		v.Value = text
	}
	e.Key = strings.TrimSpace(v.Value)
	switch {
	case strings.ContainsFunc(e.Key, func(r rune) bool { return r < ' ' || r > '~' }):
		return status.Missing.Errorf("%s gives more than a key: it has several lines, or characters that are not ASCII", v.Name)
	case e.Key == "" && e.BaseURL == "":
		return status.Missing.Errorf("%s is not set", KeyVar).
			WithHint("make a key at https://openrouter.ai/keys, or set %s to another endpoint", BaseURLVar)
	}
	return nil
}

// Client returns the client that talks to e.
func (e *Endpoint) Client(h *http.Client, userAgent string) *openrouter.Client {
	return &openrouter.Client{BaseURL: e.BaseURL, Key: e.Key, HTTP: h, UserAgent: userAgent}
}

// IsKey reports whether the named variable holds a provider's key.
func IsKey(name string) bool {
	switch strings.ToUpper(name) {
	case KeyVar, "OPENAI_API_KEY", "ANTHROPIC_API_KEY", "AZURE_OPENAI_API_KEY":
		return true
	}
	return false
}

// IsKeyFile reports whether the named variable names a file that holds a key.
func IsKeyFile(name string) bool {
	key, ok := strings.CutSuffix(strings.ToUpper(name), "_FILE")
	return ok && IsKey(key)
}

// IsEndpoint reports whether the named variable says where requests go.
func IsEndpoint(name string) bool { return name == BaseURLVar }

// A Route is where the key goes, and which file is sent as the key.
type Route struct{ baseURL, keyFile string }

// RouteOf returns the route that env gives.
func RouteOf(env environ.Env) Route {
	route := Route{baseURL: env.Get(BaseURLVar)}
	if v := env.Either(KeyVar, KeyVar+"_FILE"); v.Name != KeyVar {
		route.keyFile = v.Value
	}
	return route
}

// Reveals reports whether a variable holds e's key, or names its file.
func (e *Endpoint) Reveals(name, value string) bool {
	return strings.TrimSuffix(strings.ToUpper(name), "_FILE") == KeyVar || e.Redact(value) != value
}

// Redact returns text without e's key.
func (e *Endpoint) Redact(text string) string {
	if len(e.Key) < 8 { // a local server's stand-in, and an ordinary word
		return text
	}
	return strings.ReplaceAll(text, e.Key, "[redacted]")
}
