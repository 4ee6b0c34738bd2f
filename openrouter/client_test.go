package openrouter

import (
	"errors"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httptrace"
	"strings"
	"testing"
	"time"

	"github.com/aldrinleal/garrascript/openrouter/chat"
)

func TestRequestOnTheWire(t *testing.T) {
	seen := make(chan string, 1)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		seen <- fmt.Sprintln(r.Method, r.RequestURI, r.Header["Authorization"], r.UserAgent(), string(body))
		io.WriteString(w, done)
	}))
	defer server.Close()
	toServer := roundTripper(func(r *http.Request) (*http.Response, error) {
		r = r.Clone(r.Context())
		r.URL.Scheme, r.URL.Host = "http", server.Listener.Addr().String()
		return server.Client().Transport.RoundTrip(r)
	})
	for _, tt := range []struct{ base, key, want string }{
		{"", "k", "/api/v1/chat/completions [Bearer k]"},
		{server.URL, "", "/chat/completions []"},
		{server.URL + "/v1//?api-version=1", "", "/v1/chat/completions?api-version=1 []"},
		{server.URL + "/a%2Fb/chat/completions/", "", "/a%2Fb/chat/completions []"},
		{server.URL + "/chat/completions", "", "/chat/completions []"},
	} {
		c := &Client{BaseURL: tt.base, Key: tt.key, UserAgent: "ua", HTTP: &http.Client{Transport: toServer}}
		if _, err := c.Complete(t.Context(), hello(), chat.Listener{}); err != nil {
			t.Fatal(err)
		}
		body, _ := c.Body(hello())
		if got, want := <-seen, fmt.Sprintln("POST", tt.want, "ua", string(body)); got != want {
			t.Errorf("got  %swant %s", got, want)
		}
	}
}

func TestConnectionIsKeptWhenTheBodyEndsLate(t *testing.T) {
	returned := make(chan struct{})
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		io.WriteString(w, done)
		w.(http.Flusher).Flush()
		<-returned
	}))
	defer server.Close()
	kept := make(chan error, 1)
	ctx := httptrace.WithClientTrace(t.Context(), &httptrace.ClientTrace{PutIdleConn: func(err error) { kept <- err }})
	_, err := (&Client{BaseURL: server.URL, HTTP: server.Client()}).Complete(ctx, hello(), chat.Listener{})
	close(returned)
	select {
	case keptErr := <-kept:
		err = errors.Join(err, keptErr)
	case <-time.After(10 * time.Second):
		t.Error("the connection was dropped")
	}
	if err != nil {
		t.Error(err)
	}
}

func TestConnectionFailures(t *testing.T) {
	hangUp := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }))
	defer hangUp.Close()
	echo := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { http.Error(w, r.RequestURI, 404) }))
	defer echo.Close()
	untrusted := httptest.NewUnstartedServer(nil)
	untrusted.Config.ErrorLog = log.New(io.Discard, "", 0)
	untrusted.StartTLS()
	defer untrusted.Close()
	for _, tt := range []struct {
		base, key, want string
		retries         int
	}{
		{hangUp.URL, "", "cannot be reached", 3},
		{untrusted.URL, "", "certificate", 0},
		{echo.URL, "", "/chat/completions?[redacted]", 0},
		{echo.URL, "secret\n", "control character", 0},
		{"http://127.0.0.1:port", "", "base URL is not valid", 0},
	} {
		base := strings.Replace(tt.base, "//", "//me:secret@", 1) + "?key=secret"
		retries := 0
		c := &Client{BaseURL: base, Key: tt.key, RetryWait: 1}
		_, err := c.Complete(t.Context(), hello(), chat.Listener{Retry: func(error, time.Duration) { retries++ }})
		if msg := fmt.Sprint(err, errors.Unwrap(err)); !strings.Contains(msg, tt.want) || strings.Contains(msg, "secret") || retries != tt.retries {
			t.Errorf("%s: got %q after %d retries", tt.base, msg, retries)
		}
	}
}
