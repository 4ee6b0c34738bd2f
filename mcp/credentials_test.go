package mcp

import (
	"slices"
	"testing"
)

func TestCredentials(t *testing.T) {
	for _, c := range []struct {
		url, header, value string
		want               []string
	}{
		{"http://127.0.0.1/a@b?region=production#token=x", "X-Region", "production", nil},
		{"", "authorization", " Bearer  abc ", []string{"Bearer  abc", "abc"}},
		{"", "Proxy-Authorization", "Basic abc", []string{"Basic abc", "abc"}},
		{"", "Cookie", "id=abc; b=c", []string{"id=abc; b=c"}},
		{"", "X-Api-Key", "abc", []string{"abc"}},
		{"", "X-Signature", "", nil},
		{"http://a%40b:c%2fd+@127.0.0.1/mcp", "", "", []string{"a%40b", "a@b", "c%2fd+", "c/d+"}},
		{"http://127.0.0.1?api%5Fkey=a%2Fb+c&sig=%zz&oauth=d&v=2", "", "", []string{"%zz", "a%2Fb+c", "a/b c", "d"}},
	} {
		s := ServerConfig{URL: c.url, Headers: map[string]string{c.header: c.value}}
		if got := s.Credentials(); !slices.Equal(got, c.want) {
			t.Errorf("%+v: got %q", c, got)
		}
	}
}
