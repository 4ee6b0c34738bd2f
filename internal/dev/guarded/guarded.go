// Package guarded is an MCP server on loopback that wants a login, together with
// its issuer, for tests. It is as strict as an issuer may be: each refresh ends
// the tokens before it, and a refresh token that comes back ends the whole login.
package guarded

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"slices"
	"strings"
	"sync"

	"github.com/aldrinleal/garrascript/mcp"
)

// The paths that a test may want to intercept.
const (
	MCP       = "/mcp"
	Resource  = "/.well-known/oauth-protected-resource/mcp"
	Metadata  = "/.well-known/oauth-authorization-server"
	Register  = "/register"
	Authorize = "/authorize"
	Token     = "/token"
)

// The one client that is registered beforehand.
const ClientID, ClientSecret = "a client", "s3cret:/+ of the client"

// A Server offers the tool whoami, whose result is the latest access token.
type Server struct {
	*httptest.Server
	tools http.Handler

	mu              sync.Mutex
	options         Options
	intercepts      map[string]Intercept
	asked           url.Values // the latest request for authorization
	access, refresh string
	scope           string
	grants          []string
}

// Options say how a server behaves.
type Options struct {
	Lifetime   float64 // what it says of its tokens, in seconds; it never lets one expire
	OpenList   bool    // anyone may list the tools
	CallsScope string  // the scope that a call needs, if any
}

// An Intercept answers in the place of the server, which is next.
type Intercept func(w http.ResponseWriter, r *http.Request, next http.Handler)

// Start starts a server, which the caller must close.
func Start(o Options) *Server {
	s := &Server{options: o, intercepts: make(map[string]Intercept)}
	whoami := mcp.ServedTool{
		Tool: mcp.Tool{Name: "whoami", InputSchema: []byte(`{"type":"object"}`)},
		Call: func(context.Context, json.RawMessage, func(string)) *mcp.Result {
			access, _ := s.Tokens()
			return &mcp.Result{Content: []mcp.Content{{Type: "text", Text: "you are " + access}}}
		},
	}
	s.tools = (&mcp.Service{Name: "guarded", Tools: []mcp.ServedTool{whoami}}).Handler("inner")
	s.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		s.mu.Lock()
		intercept := s.intercepts[r.URL.Path]
		s.mu.Unlock()
		if intercept != nil {
			intercept(w, r, http.HandlerFunc(s.serve))
		} else {
			s.serve(w, r)
		}
	}))
	return s
}

// Intercept has f answer the requests for a path, or with nil the server again.
func (s *Server) Intercept(path string, f Intercept) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.intercepts[path] = f
}

// Answer returns an Intercept that always gives this response.
func Answer(status int, body string) Intercept {
	return func(w http.ResponseWriter, _ *http.Request, _ http.Handler) {
		w.WriteHeader(status)
		fmt.Fprint(w, body)
	}
}

// Tokens returns the tokens that are valid.
func (s *Server) Tokens() (access, refresh string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.access, s.refresh
}

// Revoke ends the access token, and with both the refresh token too.
func (s *Server) Revoke(both bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.access = ""
	if both {
		s.refresh = ""
	}
}

// Grants returns the grant type of each token request, with "!" if it was refused.
func (s *Server) Grants() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return strings.Join(s.grants, " ")
}

// Asked returns the query of the latest request for authorization.
func (s *Server) Asked() url.Values {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.asked
}

func (s *Server) serve(w http.ResponseWriter, r *http.Request) {
	if r.URL.Path == MCP {
		if s.admits(w, r) {
			r.Header.Set("Authorization", "Bearer inner")
			s.tools.ServeHTTP(w, r)
		}
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	switch r.URL.Path {
	case Resource:
		fmt.Fprintf(w, `{"resource":%q,"authorization_servers":[%q],"scopes_supported":["read"]}`, s.URL+MCP, s.URL)
	case Metadata:
		fmt.Fprintf(w, `{"issuer":%q,"authorization_endpoint":%q,"token_endpoint":%q,"registration_endpoint":%q,
			"code_challenge_methods_supported":["S256"],"authorization_response_iss_parameter_supported":true}`,
			s.URL, s.URL+Authorize, s.URL+Token, s.URL+Register)
	case Register:
		w.WriteHeader(http.StatusCreated)
		fmt.Fprint(w, `{"client_id":"registered"}`)
	case Authorize:
		s.asked = r.URL.Query()
		answer := url.Values{"code": {"the code"}, "state": s.asked["state"], "iss": {s.URL}}
		http.Redirect(w, r, s.asked.Get("redirect_uri")+"?"+answer.Encode(), http.StatusFound)
	case Token:
		s.grant(w, r)
	default:
		http.NotFound(w, r)
	}
}

// admits reports whether a request may reach the tools, and otherwise refuses it.
func (s *Server) admits(w http.ResponseWriter, r *http.Request) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	isCall := r.Header.Get("Mcp-Method") == "tools/call"
	needed := s.options.CallsScope
	switch {
	case s.options.OpenList && !isCall:
		return true
	case s.access == "" || r.Header.Get("Authorization") != "Bearer "+s.access:
		w.Header().Set("Www-Authenticate", fmt.Sprintf(`Bearer resource_metadata=%q`, s.URL+Resource))
		w.WriteHeader(http.StatusUnauthorized)
	case isCall && needed != "" && !slices.Contains(strings.Fields(s.scope), needed):
		w.Header().Set("Www-Authenticate", fmt.Sprintf(`Bearer error="insufficient_scope", scope=%q`, needed))
		w.WriteHeader(http.StatusForbidden)
	default:
		return true
	}
	return false
}

func (s *Server) grant(w http.ResponseWriter, r *http.Request) {
	kind := r.PostFormValue("grant_type")
	if problem := s.checkGrant(r, kind); problem != "" {
		s.grants = append(s.grants, kind+"!")
		w.WriteHeader(http.StatusBadRequest)
		fmt.Fprintf(w, `{"error":%q}`, problem)
		return
	}
	s.grants = append(s.grants, kind)
	switch kind {
	case "authorization_code":
		s.scope = s.asked.Get("scope")
	case "client_credentials":
		s.scope = r.PostFormValue("scope")
	}
	s.access, s.refresh = "access-"+rand.Text(), "refresh-"+rand.Text()
	fmt.Fprintf(w, `{"token_type":"bearer","access_token":%q,"refresh_token":%q,"expires_in":%v}`, s.access, s.refresh, s.options.Lifetime)
}

// checkGrant returns the OAuth error for a token request, or "".
func (s *Server) checkGrant(r *http.Request, kind string) string {
	id, secret, _ := r.BasicAuth()
	isPublic := r.PostFormValue("client_id") == "registered" && kind != "client_credentials"
	isKnown := id == url.QueryEscape(ClientID) && secret == url.QueryEscape(ClientSecret)
	digest := sha256.Sum256([]byte(r.PostFormValue("code_verifier")))
	provesCode := r.PostFormValue("code") == "the code" && r.PostFormValue("redirect_uri") == s.asked.Get("redirect_uri") &&
		base64.RawURLEncoding.EncodeToString(digest[:]) == s.asked.Get("code_challenge")
	switch {
	case !isPublic && !isKnown:
		return "invalid_client"
	case r.PostFormValue("resource") != s.URL+MCP:
		return "invalid_target"
	case kind == "authorization_code" && !provesCode:
		return "invalid_grant"
	case kind == "refresh_token" && r.PostFormValue("refresh_token") != s.refresh:
		s.access, s.refresh = "", ""
		return "invalid_grant"
	}
	return ""
}
