package mcp

import (
	"net/url"
	"slices"
	"strings"

	"github.com/aldrinleal/garrascript/internal/secret"
)

// Credentials returns the secrets in an expanded entry's headers and URL,
// sorted. They are the URL's user and password, the Cookie header, and each
// header or query parameter whose name speaks of a key, token, secret,
// password, credential, authorization or signature. A header's value is also
// given without its scheme, and a part of the URL both as written and unescaped.
func (s ServerConfig) Credentials() []string {
	var found []string
	for name, value := range s.Headers {
		value = strings.TrimSpace(value)
		if strings.EqualFold(name, "Cookie") {
			found = append(found, value)
		} else if isCredentialName(name) {
			_, token, _ := strings.Cut(value, " ")
			found = append(found, value, strings.TrimSpace(token))
		}
	}

	// The URL is cut by hand, because url.Parse does not keep the user's spelling.
	address, _, _ := strings.Cut(s.URL, "#")
	address, query, _ := strings.Cut(address, "?")
	_, address, _ = strings.Cut(address, "://")
	authority, _, _ := strings.Cut(address, "/")
	if at := strings.LastIndex(authority, "@"); at >= 0 {
		user, password, _ := strings.Cut(authority[:at], ":")
		found = append(found, user, unescape(user, url.PathUnescape), password, unescape(password, url.PathUnescape))
	}
	for parameter := range strings.SplitSeq(query, "&") {
		name, value, _ := strings.Cut(parameter, "=")
		if isCredentialName(unescape(name, url.QueryUnescape)) {
			found = append(found, value, unescape(value, url.QueryUnescape))
		}
	}

	found = slices.DeleteFunc(found, func(value string) bool { return value == "" })
	slices.Sort(found)
	return slices.Compact(found)
}

func isCredentialName(name string) bool {
	name = strings.ToLower(name)
	return secret.IsSecretName(name) || strings.Contains(name, "auth") || strings.Contains(name, "sig")
}

// unescape returns text decoded, or as it is if its escapes are not valid.
func unescape(text string, decode func(string) (string, error)) string {
	plain, err := decode(text)
	if err != nil {
		return text
	}
	return plain
}
