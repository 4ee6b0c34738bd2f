package provider

import (
	"testing"

	"github.com/aldrinleal/garrascript/internal/environ"
	"github.com/aldrinleal/garrascript/internal/status"
)

func TestKeyIsNeededForOpenRouterAlone(t *testing.T) {
	for variable, want := range map[string]status.Code{
		"OPENROUTER_API_KEY=":                       status.Missing,
		"OPENROUTER_API_KEY=two\nlines":             status.Missing,
		"OPENROUTER_API_KEY=key\r\n":                0,
		"OPENROUTER_BASE_URL=http://127.0.0.1:1/v1": 0,
	} {
		env := environ.Env{Real: environ.Real{variable}}
		e, err := known[0].Find(env)
		if err != nil {
			t.Fatal(err)
		}
		var got status.Code
		if err := e.LoadKey(); err != nil {
			got = status.Of(err).Code
		}
		if got != want {
			t.Errorf("%q: status %d, want %d", variable, got, want)
		}
	}
}

func TestOllamaURL(t *testing.T) {
	for host, want := range map[string]string{
		"box":                  "http://box:11434/v1",
		"box:1":                "http://box:1/v1",
		":1":                   "http://127.0.0.1:1/v1",
		"0.0.0.0":              "http://127.0.0.1:11434/v1",
		"::1":                  "http://[::1]:11434/v1",
		"https://box":          "https://box/v1",
		"http://box:1/llm/v1/": "http://box:1/llm/v1",
	} {
		if got := ollamaURL(host); got != want {
			t.Errorf("%s: got %s, want %s", host, got, want)
		}
	}
}
