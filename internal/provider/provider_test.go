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
		e, err := Find(env)
		if err != nil {
			t.Fatal(err)
		}
		var got status.Code
		if err := e.LoadKey(env); err != nil {
			got = status.Of(err).Code
		}
		if got != want {
			t.Errorf("%q: status %d, want %d", variable, got, want)
		}
	}
}
