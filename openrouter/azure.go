package openrouter

import (
	"net/url"
	"strings"
)

// routeAzure turns u, any URL of a resource that ends in completions, into
// that of a deployment. A dated API version asks for the deployment's own
// path; otherwise all share one, and the body's model tells them apart.
func routeAzure(u *url.URL, deployment, version string) {
	query := u.Query()
	if version != "" {
		query.Set("api-version", version)
		u.RawQuery = query.Encode()
	}
	root, _, _ := strings.Cut(strings.TrimSuffix(u.EscapedPath(), completions), "/openai/deployments/")
	root = strings.TrimSuffix(strings.TrimSuffix(root, "/openai/v1"), "/openai")
	route := "/openai/v1"
	if v := query.Get("api-version"); v != "" && v != "v1" && v != "preview" {
		route = "/openai/deployments/" + url.PathEscape(deployment)
	}
	u.RawPath = root + route + completions
	u.Path, _ = url.PathUnescape(u.RawPath) // every part was escaped above
}

// isJWT tells an Entra token from an API key.
func isJWT(key string) bool { return strings.HasPrefix(key, "eyJ") && strings.Count(key, ".") == 2 }
