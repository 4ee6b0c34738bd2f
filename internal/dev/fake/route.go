package fake

import (
	"fmt"
	"net/http"
	"path"
	"strings"

	"github.com/aldrinleal/garrascript/internal/casefile"
)

const usualPath = basePath + "/chat/completions"

// A format is the wire format that a path serves.
type format int

const (
	chatCompletions format = iota
	messagesFormat
)

func route(r *http.Request) (format, error) {
	isDeployment, _ := path.Match("/openai/deployments/*/chat/completions", r.URL.EscapedPath()) // the pattern is valid
	switch p := r.URL.Path; {
	case r.Method == http.MethodConnect || r.URL.IsAbs():
		return 0, fmt.Errorf("an attempt to reach %s through the proxy", r.Host)
	case r.Method != http.MethodPost:
	case p == "/v1/messages":
		return messagesFormat, nil
	case p == usualPath, p == "/v1/chat/completions", p == "/openai/v1/chat/completions",
		isDeployment && r.URL.Query().Get("api-version") != "":
		return chatCompletions, nil
	}
	return 0, fmt.Errorf("no such endpoint: %s %s", r.Method, r.URL.RequestURI())
}

// unusualHeaders returns the path and the credentials, where they are not
// OpenRouter's. A request with no key at all shows an empty Authorization.
func unusualHeaders(r *http.Request) []casefile.Field {
	var fields []casefile.Field
	if uri := r.URL.RequestURI(); uri != usualPath {
		fields = append(fields, casefile.Field{Name: ":path", Value: uri})
	}
	hasKey := false
	for _, name := range []string{"anthropic-version", "api-key", "x-api-key"} {
		for _, value := range r.Header.Values(name) {
			fields = append(fields, casefile.Field{Name: name, Value: value})
			hasKey = hasKey || strings.HasSuffix(name, "key")
		}
	}
	auth := r.Header.Get("Authorization")
	isUsual := auth == "Bearer "+Key && len(fields) == 0
	if !isUsual && (auth != "" || !hasKey) {
		fields = append(fields, casefile.Field{Name: "Authorization", Value: auth})
	}
	return fields
}
