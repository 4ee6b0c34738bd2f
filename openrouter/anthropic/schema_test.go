package anthropic

import (
	"encoding/json"
	"slices"
	"testing"

	"github.com/aldrinleal/garrascript/internal/dev/corpus"
	"github.com/aldrinleal/garrascript/openrouter/internal/exchange"
)

func TestBoundsThatAreEnforced(t *testing.T) {
	for in, want := range map[string]string{
		`{"type":"string","format":"uri","pattern":"^a$"}`:      `{"type":"string","format":"uri","description":"{pattern: \"^a$\"}"}`,
		`{"type":"string","format":"e164","maxLength":9}`:       `{"type":"string","description":"{maxLength: 9, format: \"e164\"}"}`,
		`{"type":"array","items":{"const":1},"minItems":1}`:     `{"type":"array","items":{"const":1},"minItems":1}`,
		`{"type":"array","items":{"const":1},"minItems":2}`:     `{"type":"array","items":{"const":1},"description":"{minItems: 2}"}`,
		`{"type":["string","null"],"enum":["a",null],"x-a":""}`: `{"enum":["a",null]}`,
	} {
		if got := enforceable.Rewrite(exchange.Literal(in)).AppendJSON(nil); string(got) != want {
			t.Errorf("%s\n got %s\nwant %s", in, got, want)
		}
	}
}

func TestGeneratedSchemasAreEnforced(t *testing.T) {
	// The API has no way to say any value, free keys or recursion.
	beyond := []string{"any", "dict", "dict_enum", "dict_int", "dict_pattern", "record", "recursive"}
	type generated struct {
		Name, Generator string
		Schema          json.RawMessage
	}
	for _, g := range corpus.Lines[generated](t, "schemas.jsonl") {
		out := enforceable.Rewrite(exchange.Literal(string(g.Schema)))
		if isBeyond := slices.Contains(beyond, g.Name); isBeyond != (out == nil) {
			t.Errorf("%s of %s became %s", g.Name, g.Generator, out.AppendJSON(nil))
		}
	}
}
